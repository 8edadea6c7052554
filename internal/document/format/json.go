package format

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/kubemirage/kubemirage/internal/document"
)

const invalidJSON = "not valid JSON"

// ParseJSON reads an object or an inline document, keeping the order of its
// keys and the spelling of its numbers.
func ParseJSON(raw []byte) (*document.Value, error) {
	// Escapes are not kept: they are the API server's choice, and not the author's.
	value, err := jsonReader{text: string(raw) + "\n"}.parse()
	if err != nil {
		return nil, err
	}
	if value == nil {
		return document.NewNull(), nil
	}
	return value, nil
}

// WriteJSON returns value as compact JSON of at most maxBytes, with binary
// values in base64, as the Kubernetes API has them.
func WriteJSON(value *document.Value, maxBytes int) ([]byte, error) {
	text, err := write(value, maxBytes, func(out *output, value *document.Value) *document.Error {
		return jsonWriter{output: out, base64Binary: true}.value(value, 0)
	})
	return []byte(text), err
}

func parseJSONFile(text string) (*document.Value, *document.Error) {
	return jsonReader{text: text, keepEscapes: true}.parse()
}

type jsonReader struct {
	text        string
	keepEscapes bool
}

func (r jsonReader) parse() (*document.Value, *document.Error) {
	if hasContent, err := r.prescan(); err != nil || !hasContent {
		return nil, err
	}
	root, err := hujson.Parse([]byte(r.text))
	if err != nil {
		var line int
		if _, scanErr := fmt.Sscanf(err.Error(), "hujson: line %d,", &line); scanErr == nil {
			err = errors.Unwrap(err)
		}
		return nil, malformed(min(line, lastLine(r.text)), invalidJSON, err.Error())
	}
	return r.value(&root)
}

// prescan reports whether the text holds more than comments. It also refuses deep nesting, because hujson
// recurses without a limit.
func (r jsonReader) prescan() (hasContent bool, err *document.Error) {
	depth := 0
	for i := 0; i < len(r.text); i++ {
		switch rest := r.text[i:]; rest[0] {
		case ' ', '\t', '\r', '\n':
			continue
		case '/':
			length := commentLength(rest)
			if length == 0 {
				return true, nil // The library stops here too, with an error.
			}
			i += length - 1
			continue
		case '"':
			for i++; i < len(r.text) && r.text[i] != '"'; i++ {
				if r.text[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			if depth++; depth > document.MaxDepth {
				return true, onLine(lineAt(r.text, i), document.TooDeep())
			}
		case '}', ']':
			depth--
		}
		hasContent = true
	}
	return hasContent, nil
}

// commentLength returns 0 unless text starts with a whole comment.
func commentLength(text string) int {
	for _, marks := range [][2]string{{"//", "\n"}, {"/*", "*/"}} {
		if rest, ok := strings.CutPrefix(text, marks[0]); ok {
			if _, after, closed := strings.Cut(rest, marks[1]); closed {
				return len(text) - len(after)
			}
		}
	}
	return 0
}

func (r jsonReader) value(node *hujson.Value) (*document.Value, *document.Error) {
	switch content := node.Value.(type) {
	case *hujson.Object:
		return r.object(content)
	case *hujson.Array:
		items := make([]*document.Value, len(content.Elements))
		for i := range content.Elements {
			var err *document.Error
			if items[i], err = r.value(&content.Elements[i]); err != nil {
				return nil, err
			}
		}
		return document.NewList(items), nil
	}
	switch token := r.text[node.StartOffset:node.EndOffset]; token[0] {
	case 'n':
		return document.NewNull(), nil
	case 't', 'f':
		return document.NewBool(token == "true"), nil
	case '"':
		text, spelling := r.unquote(node)
		return document.NewSpelled(document.String, text, spelling), nil
	default:
		return document.NewNumber(token), nil
	}
}

func (r jsonReader) object(object *hujson.Object) (*document.Value, *document.Error) {
	members := mapBuilder{members: make([]document.Member, 0, len(object.Members))}
	for i := range object.Members {
		member := &object.Members[i]
		key, spelling := r.unquote(&member.Name)
		value, err := r.value(&member.Value)
		if err != nil {
			return nil, err
		}
		if !members.add(document.Member{Key: key, KeySpelling: spelling, Value: value}) {
			return nil, duplicateKey(lineAt(r.text, member.Name.StartOffset), key)
		}
	}
	return document.NewMap(members.members), nil
}

func (r jsonReader) unquote(node *hujson.Value) (text string, spelling document.Spelling) {
	token := r.text[node.StartOffset:node.EndOffset]
	if r.keepEscapes {
		spelling = document.Spelling{Style: document.JSONLiteral, Text: token}
	}
	if !strings.Contains(token, `\`) {
		return token[1 : len(token)-1], spelling
	}
	return hujson.Literal(token).String(), spelling
}

func writeJSONFile(out *output, value *document.Value) *document.Error {
	err := jsonWriter{output: out, indented: true}.value(value, 0)
	out.add("\n")
	return err
}

type jsonWriter struct {
	*output
	indented     bool
	base64Binary bool
}

func (w jsonWriter) value(v *document.Value, level int) *document.Error {
	if w.base64Binary && v.IsBinary() {
		v = document.NewString(base64.StdEncoding.EncodeToString(v.Bytes()))
	}
	if err := w.checkUntagged(v); err != nil {
		return err
	}
	switch {
	case v.Kind() == document.Map:
		return w.object(v.Members(), level)
	case v.Kind() == document.List:
		return w.array(v.Items(), level)
	case v.Kind() == document.String:
		w.text(v.Text(), v.Spelling())
	case !v.IsFinite():
		return unwritable("JSON cannot hold an infinite number or NaN; quote it")
	default:
		w.add(v.Text())
	}
	return nil
}

func (w jsonWriter) object(members []document.Member, level int) *document.Error {
	w.add("{")
	for i, member := range members {
		w.separate(i, level+1)
		w.text(member.Key, member.KeySpelling)
		w.add(":")
		if w.indented {
			w.add(" ")
		}
		if err := w.value(member.Value, level+1); err != nil {
			return prependPath(member.Key, err)
		}
	}
	if len(members) > 0 {
		w.separate(0, level)
	}
	w.add("}")
	return nil
}

func (w jsonWriter) array(items []*document.Value, level int) *document.Error {
	w.add("[")
	for i, item := range items {
		w.separate(i, level+1)
		if err := w.value(item, level+1); err != nil {
			return prependPath(strconv.Itoa(i), err)
		}
	}
	if len(items) > 0 {
		w.separate(0, level)
	}
	w.add("]")
	return nil
}

// separate writes what comes before the element at position.
func (w jsonWriter) separate(position, level int) {
	if position > 0 {
		w.add(",")
	}
	if w.indented {
		w.add("\n")
		w.indent(level)
	}
}

func (w jsonWriter) text(text string, spelling document.Spelling) {
	if spelling.Style == document.JSONLiteral {
		w.add(spelling.Text)
	} else {
		w.quoted(text)
	}
}
