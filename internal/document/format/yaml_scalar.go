package format

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/kubemirage/kubemirage/internal/document"
)

func yamlScalar(node *yaml.Node) *document.Value {
	spelling := yamlSpelling(node)
	kind, text := document.String, node.Value
	switch spelling.Prefix {
	case "":
		if spelling.Style == document.YAMLPlain {
			kind, text = plainScalar(node.Value)
		}
	case "!!null", "!!bool", "!!int", "!!float":
		kind, text = plainScalar(node.Value)
	}
	return document.NewSpelled(kind, text, spelling)
}

func yamlSpelling(node *yaml.Node) document.Spelling {
	spelling := document.Spelling{Style: document.YAMLPlain, Text: node.Value, Prefix: yamlTag(node)}
	switch {
	case node.Style&yaml.SingleQuotedStyle != 0:
		spelling.Style = document.YAMLSingleQuoted
	case node.Style&yaml.DoubleQuotedStyle != 0:
		spelling.Style = document.YAMLDoubleQuoted
	case node.Style&yaml.LiteralStyle != 0:
		spelling.Style = document.YAMLLiteral
	case node.Style&yaml.FoldedStyle != 0:
		spelling.Style = document.YAMLFolded
	}
	return spelling
}

// yamlTag returns the tag that the file gave to node, ready to be written again.
func yamlTag(node *yaml.Node) string {
	if node.Style&yaml.TaggedStyle == 0 {
		return ""
	}
	name := strings.TrimPrefix(strings.TrimPrefix(node.Tag, "!"), "!")
	var escaped []byte
	for _, c := range []byte(name) {
		if isLetter(c) || isDigit(c) || strings.IndexByte("-_./:,@=+", c) >= 0 {
			escaped = append(escaped, c)
		} else {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		}
	}
	handle := node.Tag[:len(node.Tag)-len(name)]
	if handle == "" || name == "" {
		return "!<" + handle + string(escaped) + ">"
	}
	return handle + string(escaped)
}

// plainScalar reads an unquoted scalar by YAML 1.2's core schema, plus the
// older 0644 and 1_000. The library is not asked, as it rounds long integers.
func plainScalar(token string) (document.Kind, string) {
	switch token {
	case "", "~", "null", "Null", "NULL":
		return document.Null, "null"
	case "true", "True", "TRUE":
		return document.Bool, "true"
	case "false", "False", "FALSE":
		return document.Bool, "false"
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return document.Number, document.Infinity
	case "-.inf", "-.Inf", "-.INF":
		return document.Number, document.NegativeInfinity
	case ".nan", ".NaN", ".NAN":
		return document.Number, document.NotANumber
	}
	if first := token[0]; isDigit(first) || first == '-' || first == '+' || first == '.' {
		if number, ok := jsonNumber(token); ok {
			return document.Number, number
		}
	}
	return document.String, token
}

// MayBeBool reports whether v is a word such as an unquoted `on` or `no`, which
// YAML 1.2 reads as a string and YAML 1.1 as a boolean.
func MayBeBool(v *document.Value) bool {
	return v.Spelling().Style == document.YAMLPlain && v.Spelling().Prefix == "" && isYAML11Bool(v.Text())
}

func isYAML11Bool(word string) bool {
	switch word {
	case "y", "Y", "yes", "Yes", "YES", "n", "N", "no", "No", "NO", "on", "On", "ON", "off", "Off", "OFF":
		return true
	}
	return false
}

// readsAsString reports whether every version of YAML takes the unquoted text for a string. It is false for
// all text that starts with a digit, which may be a date or a time such as 12:30.
func readsAsString(text string) bool {
	kind, _ := plainScalar(text)
	return kind == document.String && !isYAML11Bool(text) &&
		(isLetter(text[0]) || text[0] == '/' || text[0] == '$' || text[0] >= 0x80)
}

// fitsPlain reports whether text can stand unquoted on one line of a block.
func fitsPlain(text string) bool {
	if isWord(text) {
		return true
	}
	if text == "" || text == "-" || text == "?" || !fitsOneLine(text) {
		return false
	}
	first, last := text[0], text[len(text)-1]
	if strings.IndexByte(" ,[]{}#&*!|>'\"%@`", first) >= 0 || last == ' ' || last == ':' {
		return false
	}
	for _, start := range []string{"- ", "? ", "---", "..."} {
		if strings.HasPrefix(text, start) {
			return false
		}
	}
	return !strings.Contains(text, ": ") && !strings.Contains(text, " #")
}

// isWord is the quick answer for most keys and values.
func isWord(text string) bool {
	for i := range len(text) {
		if c := text[i]; (c|0x20 < 'a' || c|0x20 > 'z') && !isDigit(c) && (i == 0 || c != '-' && c != '.' && c != '/' && c != '_') {
			return false
		}
	}
	return text != ""
}

func fitsOneLine(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !isPrintable(r) })
}

// fitsBlock reports whether text can follow `|` with no indentation indicator.
func fitsBlock(text string) bool {
	return text != "" && text[0] != ' ' && text[0] != '\t' && text[0] != '\n' &&
		!strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && r != '\t' && !isPrintable(r) })
}

// yamlNumber spells a number from another format. YAML 1.1 reads an exponent
// only after a point, and with a sign.
func yamlNumber(text string) string {
	switch text {
	case document.Infinity:
		return ".inf"
	case document.NegativeInfinity:
		return "-.inf"
	case document.NotANumber:
		return ".nan"
	}
	mantissa, exponent, found := strings.Cut(strings.ToLower(text), "e")
	if !found {
		return text
	}
	if !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	if isDigit(exponent[0]) {
		exponent = "+" + exponent
	}
	return mantissa + "e" + exponent
}
