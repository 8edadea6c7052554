package format

import (
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/kubemirage/kubemirage/internal/document"
)

const invalidTOML = "not valid TOML"

// tomlEntry is what a key holds while a file is read, since later lines can
// still add to a table. The library's parser knows the syntax; its decoder,
// which knows what may be added where, loses order and spelling.
type tomlEntry struct {
	role  tomlRole
	depth int

	value    *document.Value
	keys     []string
	children map[string]*tomlEntry
	tables   []*tomlEntry
}

type tomlRole uint8

const (
	tomlValue tomlRole = iota
	// tomlImplicit is a table that so far was only part of a longer header.
	tomlImplicit
	tomlExplicit
	tomlDotted
	tomlTableArray
)

type tomlReader struct {
	text   string
	parser unstable.Parser
}

func parseTOML(text string) (*document.Value, *document.Error) {
	r := &tomlReader{text: text}
	r.parser.Reset([]byte(text))
	root := &tomlEntry{role: tomlExplicit, depth: 1}
	table := root
	for r.parser.NextExpression() {
		var err *document.Error
		if expression := r.parser.Expression(); expression.Kind == unstable.KeyValue {
			err = r.assign(table, expression)
		} else {
			table, err = r.header(root, expression)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := r.parser.Error(); err != nil {
		return nil, r.syntaxError(err)
	}
	if len(root.keys) == 0 {
		return nil, nil
	}
	return root.build(), nil
}

func (r *tomlReader) syntaxError(err error) *document.Error {
	syntax, ok := errors.AsType[*unstable.ParserError](err)
	if !ok {
		return malformed(0, invalidTOML, err.Error())
	}
	// Highlight is a slice of the input, unless it is empty at the end.
	offset := max(cap(r.parser.Data())-cap(syntax.Highlight), 0)
	line := min(lineAt(r.text, offset), lastLine(r.text))
	if strings.Contains(syntax.Message, "nested more than") {
		return onLine(line, document.TooDeep())
	}
	return malformed(line, invalidTOML, syntax.Message)
}

func (r *tomlReader) line(node *unstable.Node) int { return lineAt(r.text, int(node.Raw.Offset)) }

// header returns the table that a [table] or [[array]] line opens.
func (r *tomlReader) header(table *tomlEntry, header *unstable.Node) (*tomlEntry, *document.Error) {
	for keys := header.Key(); keys.Next(); {
		key := keys.Node()
		opensArray := keys.IsLast() && header.Kind == unstable.ArrayTable
		role := tomlImplicit
		if opensArray {
			role = tomlTableArray
		}
		entry, _ := table.child(string(key.Data), role)
		switch {
		case opensArray && entry.role == tomlTableArray:
			entry.tables = append(entry.tables, &tomlEntry{role: tomlExplicit, depth: entry.depth + 1})
		case keys.IsLast() && !opensArray && entry.role == tomlImplicit:
			entry.role = tomlExplicit
		case keys.IsLast() || entry.role == tomlValue:
			return nil, duplicateKey(r.line(key), string(key.Data))
		}
		if table = entry; entry.role == tomlTableArray {
			table = entry.tables[len(entry.tables)-1]
		}
		if table.depth > document.MaxDepth {
			return nil, onLine(r.line(key), document.TooDeep())
		}
	}
	return table, nil
}

func (r *tomlReader) assign(table *tomlEntry, pair *unstable.Node) *document.Error {
	for keys := pair.Key(); keys.Next(); {
		key := keys.Node()
		if table.depth > document.MaxDepth {
			return onLine(r.line(key), document.TooDeep())
		}
		entry, isNew := table.child(string(key.Data), tomlDotted)
		if entry.role != tomlDotted || keys.IsLast() && !isNew {
			return duplicateKey(r.line(key), string(key.Data))
		}
		table = entry
	}
	value, err := r.value(pair.Value(), table.depth)
	if err != nil && err.Line == 0 {
		err.Line = r.line(pair)
	}
	table.role, table.value = tomlValue, value
	return err
}

func (r *tomlReader) value(node *unstable.Node, depth int) (*document.Value, *document.Error) {
	if node.Kind != unstable.Array && node.Kind != unstable.InlineTable {
		return r.scalar(node)
	}
	if depth > document.MaxDepth {
		return nil, document.TooDeep()
	}
	inline := document.Spelling{Style: document.TOMLInline}
	if node.Kind == unstable.InlineTable {
		table := &tomlEntry{role: tomlExplicit, depth: depth}
		for pairs := node.Children(); pairs.Next(); {
			if err := r.assign(table, pairs.Node()); err != nil {
				return nil, err
			}
		}
		return table.build().Spelled(inline), nil
	}
	var items []*document.Value
	for elements := node.Children(); elements.Next(); {
		item, err := r.value(elements.Node(), depth+1)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return document.NewList(items).Spelled(inline), nil
}

func (r *tomlReader) scalar(node *unstable.Node) (*document.Value, *document.Error) {
	token := r.text[node.Raw.Offset : node.Raw.Offset+node.Raw.Length]
	spelling := document.Spelling{Style: document.TOMLLiteral, Text: token}
	switch node.Kind {
	case unstable.String:
		return document.NewSpelled(document.String, string(node.Data), spelling), nil
	case unstable.Bool:
		return document.NewSpelled(document.Bool, token, spelling), nil
	case unstable.Integer, unstable.Float:
		if number, ok := tomlNumber(token); ok {
			return document.NewSpelled(document.Number, number, spelling), nil
		}
	default:
		if isTOMLDateTime(token) {
			spelling.Style = document.TOMLDateTime
			return document.NewSpelled(document.String, token, spelling), nil
		}
	}
	return nil, malformed(r.line(node), invalidTOML, "a number, date or time is malformed")
}

func tomlNumber(token string) (string, bool) {
	switch unsigned := strings.TrimLeft(token, "+-"); {
	case token == "-inf":
		return document.NegativeInfinity, true
	case unsigned == "inf":
		return document.Infinity, true
	case unsigned == "nan":
		return document.NotANumber, true
	}
	return jsonNumber(token)
}

func isTOMLDateTime(token string) bool {
	var decoded map[string]any
	return toml.Unmarshal([]byte("v="+token), &decoded) == nil
}

// child returns the entry for key, which it creates with role if need be.
func (e *tomlEntry) child(key string, role tomlRole) (entry *tomlEntry, isNew bool) {
	if entry, found := e.children[key]; found {
		return entry, false
	}
	if e.children == nil {
		e.children = map[string]*tomlEntry{}
	}
	entry = &tomlEntry{role: role, depth: e.depth + 1}
	e.keys, e.children[key] = append(e.keys, key), entry
	return entry, true
}

func (e *tomlEntry) build() *document.Value {
	if e.role == tomlValue {
		return e.value
	}
	if e.role == tomlTableArray {
		items := make([]*document.Value, len(e.tables))
		for i, table := range e.tables {
			items[i] = table.build()
		}
		return document.NewList(items)
	}
	members := make([]document.Member, len(e.keys))
	for i, key := range e.keys {
		members[i] = document.Member{Key: key, Value: e.children[key].build()}
	}
	if e.role == tomlDotted {
		return document.NewMap(members).Spelled(document.Spelling{Style: document.TOMLDotted})
	}
	return document.NewMap(members)
}
