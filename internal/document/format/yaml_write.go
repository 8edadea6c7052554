package format

import (
	"strconv"
	"strings"

	"github.com/kubemirage/kubemirage/internal/document"
)

// yamlWriter writes block-style YAML. The library's emitter is not used because
// it cannot stop at a size limit before it has built a node for every value of
// an expanded alias, and because it chooses some spellings for itself.
type yamlWriter struct{ *output }

// maxImplicitKey is the longest key that YAML allows without a `?`.
const maxImplicitKey = 1024

func writeYAML(out *output, value *document.Value) *document.Error {
	return yamlWriter{out}.value(value, 0, "")
}

// value writes v and its line break. lead is what the line ends with so far:
// ":" after a key, "-" in a list, and "" at the root.
func (w yamlWriter) value(v *document.Value, level int, lead string) *document.Error {
	if err := w.check(v); err != nil {
		return err
	}
	gap := " "
	if lead == "" {
		gap = ""
	}
	tag := ""
	if strings.HasPrefix(v.Spelling().Prefix, "!") {
		tag = v.Spelling().Prefix
		w.add(gap, tag)
		gap = " "
	}
	switch {
	case v.IsScalar():
		w.scalar(v, max(level, 1), gap)
		return nil
	case v.Kind() == document.Map && len(v.Members()) == 0:
		w.add(gap, "{}\n")
		return nil
	case v.Kind() == document.List && len(v.Items()) == 0:
		w.add(gap, "[]\n")
		return nil
	case lead == ":" || tag != "":
		w.add("\n")
		w.indent(level)
	default:
		w.add(gap)
	}
	if v.Kind() == document.Map {
		return w.members(v.Members(), level)
	}
	return w.items(v.Items(), level)
}

func (w yamlWriter) members(members []document.Member, level int) *document.Error {
	for i, member := range members {
		if i > 0 {
			w.indent(level)
		}
		w.key(member, level)
		if err := w.value(member.Value, level+1, ":"); err != nil {
			return prependPath(member.Key, err)
		}
	}
	return nil
}

func (w yamlWriter) items(items []*document.Value, level int) *document.Error {
	for i, item := range items {
		if i > 0 {
			w.indent(level)
		}
		w.add("-")
		if err := w.value(item, level+1, "-"); err != nil {
			return prependPath(strconv.Itoa(i), err)
		}
	}
	return nil
}

func (w yamlWriter) key(member document.Member, level int) {
	start := len(w.bytes)
	if tag := member.KeySpelling.Prefix; strings.HasPrefix(tag, "!") {
		w.add(tag, " ")
	}
	if member.Key == "<<" {
		w.quoted(member.Key)
	} else {
		w.inline(member.Key, member.KeySpelling.Style)
	}
	if len(w.bytes)-start >= maxImplicitKey {
		key := string(w.bytes[start:])
		w.bytes = w.bytes[:start]
		w.add("? ", key, "\n")
		w.indent(level)
	}
	w.add(":")
}

func (w yamlWriter) scalar(v *document.Value, level int, gap string) {
	text, style := v.Text(), v.Spelling().Style
	fromYAML := document.YAMLPlain <= style && style <= document.YAMLFolded
	if fromYAML {
		text = v.Spelling().Text
	}
	if text == "" && style == document.YAMLPlain {
		w.add("\n")
		return
	}
	w.add(gap)
	wantsBlock := style == document.YAMLLiteral || style == document.YAMLFolded || !fromYAML && strings.Contains(text, "\n")
	switch {
	case wantsBlock && fitsBlock(text):
		w.block(text, style, level)
		return
	case !fromYAML && v.Kind() == document.Number:
		w.add(yamlNumber(text))
	case !fromYAML && v.Kind() != document.String, style == document.TOMLDateTime && isPortableDate(text):
		w.add(text)
	default:
		w.inline(text, style)
	}
	w.add("\n")
}

// inline writes text on one line, in the given style if that can hold it.
func (w yamlWriter) inline(text string, style document.Style) {
	wasQuoted := document.YAMLSingleQuoted <= style && style <= document.YAMLFolded
	switch {
	case !wasQuoted && fitsPlain(text) && (style == document.YAMLPlain || readsAsString(text)):
		w.add(text)
	case style == document.YAMLSingleQuoted && fitsOneLine(text):
		w.add("'", strings.ReplaceAll(text, "'", "''"), "'")
	default:
		w.quoted(text)
	}
}

func (w yamlWriter) block(text string, style document.Style, level int) {
	body := strings.TrimRight(text, "\n")
	if style == document.YAMLFolded && !strings.Contains(body, "\n") {
		w.add(">")
	} else {
		w.add("|")
	}
	if finalBreaks := len(text) - len(body); finalBreaks == 0 {
		w.add("-")
	} else if finalBreaks > 1 {
		w.add("+")
	}
	w.add("\n")
	for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
		if len(w.bytes) > w.maxBytes {
			return
		}
		if line != "" {
			w.indent(level)
		}
		w.add(line, "\n")
	}
}
