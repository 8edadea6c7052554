package format

import "fmt"

// quoted writes text in double quotes, with only the escapes that JSON, YAML
// and TOML all read alike.
func (o *output) quoted(text string) {
	o.add(`"`)
	start := 0
	for offset, r := range text {
		var escape string
		switch {
		case r == '"' || r == '\\':
			escape = `\` + string(r)
		case r == '\n':
			escape = `\n`
		case r == '\r':
			escape = `\r`
		case r == '\t':
			escape = `\t`
		case !isPrintable(r):
			escape = fmt.Sprintf(`\u%04x`, r)
		default:
			continue
		}
		o.add(text[start:offset], escape)
		start = offset + len(string(r))
	}
	o.add(text[start:], `"`)
}

// isPrintable reports whether r may stand unescaped within one line in every
// format. YAML is the strictest, and takes U+2028 and U+2029 for line breaks.
func isPrintable(r rune) bool {
	switch r {
	case '\u2028', '\u2029', '\uFEFF', '\uFFFE', '\uFFFF':
		return false
	}
	return ' ' <= r && r < 0x7f || r >= 0xa0
}
