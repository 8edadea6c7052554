package format

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubemirage/kubemirage/internal/document"
)

var (
	tomlBareKey  = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
	portableDate = regexp.MustCompile(`^\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d))?$`)
)

// isPortableDate reports whether both YAML and TOML read the unquoted text as a
// date, or as an instant.
func isPortableDate(text string) bool { return portableDate.MatchString(text) && isTOMLDateTime(text) }

// tomlWriter exists because the library's encoder respells every scalar.
type tomlWriter struct{ *output }

func writeTOML(out *output, value *document.Value) *document.Error {
	if value.Kind() != document.Map {
		return unwritable("a TOML file must be a map")
	}
	return tomlWriter{out}.table("", value)
}

// table writes the body of the table called name. TOML requires its values to
// come before its sections.
func (w tomlWriter) table(name string, table *document.Value) *document.Error {
	if err := w.checkUntagged(table); err != nil {
		return err
	}
	for _, member := range table.Members() {
		if !isSection(member.Value) {
			if err := w.pair(tomlKey(member.Key), member.Value); err != nil {
				return prependPath(member.Key, err)
			}
		}
	}
	if name != "" {
		name += "."
	}
	for _, member := range table.Members() {
		if isSection(member.Value) {
			if err := w.section(name+tomlKey(member.Key), member.Value); err != nil {
				return prependPath(member.Key, err)
			}
		}
	}
	return nil
}

// isSection reports whether v is written under [table] or [[array]] headers.
func isSection(v *document.Value) bool {
	if style := v.Spelling().Style; style == document.TOMLInline || style == document.TOMLDotted {
		return false
	}
	isOther := func(item *document.Value) bool { return item.Kind() != document.Map }
	return v.Kind() == document.Map || len(v.Items()) > 0 && !slices.ContainsFunc(v.Items(), isOther)
}

func (w tomlWriter) section(name string, v *document.Value) *document.Error {
	if v.Kind() == document.Map {
		hasValue := func(member document.Member) bool { return !isSection(member.Value) }
		if len(v.Members()) == 0 || slices.ContainsFunc(v.Members(), hasValue) {
			w.header("[", name, "]")
		}
		return w.table(name, v)
	}
	if err := w.checkUntagged(v); err != nil {
		return err
	}
	for i, item := range v.Items() {
		w.header("[[", name, "]]")
		if err := w.table(name, item); err != nil {
			return prependPath(strconv.Itoa(i), err)
		}
	}
	return nil
}

func (w tomlWriter) header(open, name, closing string) {
	if len(w.bytes) > 0 {
		w.add("\n")
	}
	w.add(open, name, closing, "\n")
}

func (w tomlWriter) pair(name string, v *document.Value) *document.Error {
	if style := v.Spelling().Style; len(v.Members()) > 0 && style != document.TOMLInline && v.ApplicationTag() == "" {
		for _, member := range v.Members() {
			if err := w.pair(name+"."+tomlKey(member.Key), member.Value); err != nil {
				return prependPath(member.Key, err)
			}
		}
		return nil
	}
	w.add(name, " = ")
	err := w.inline(v)
	w.add("\n")
	return err
}

func (w tomlWriter) inline(v *document.Value) *document.Error {
	if err := w.checkUntagged(v); err != nil {
		return err
	}
	if v.IsScalar() {
		return w.scalar(v)
	}
	open, closing := "[", "]"
	if v.Kind() == document.Map {
		open, closing = "{", "}"
	}
	w.add(open)
	separator := ""
	for _, member := range v.Members() {
		w.add(separator, tomlKey(member.Key), " = ")
		if err := w.inline(member.Value); err != nil {
			return prependPath(member.Key, err)
		}
		separator = ", "
	}
	for i, item := range v.Items() {
		w.add(separator)
		if err := w.inline(item); err != nil {
			return prependPath(strconv.Itoa(i), err)
		}
		separator = ", "
	}
	w.add(closing)
	return nil
}

func (w tomlWriter) scalar(v *document.Value) *document.Error {
	switch text, spelling := v.Text(), v.Spelling(); {
	case spelling.Style == document.TOMLLiteral || spelling.Style == document.TOMLDateTime:
		w.add(spelling.Text)
	case v.Kind() == document.Null:
		return unwritable("TOML has no null; remove the key or give it a value")
	case spelling.Style == document.YAMLPlain && spelling.Prefix == "" && isPortableDate(text):
		w.add(text)
	case v.Kind() == document.String:
		w.quoted(text)
	case v.Kind() == document.Number && !fitsTOML(text):
		return unwritable("a number is too large for TOML; quote it")
	default:
		w.add(text)
	}
	return nil
}

func fitsTOML(number string) bool {
	if isPlainInteger(strings.TrimPrefix(number, "-")) {
		_, err := strconv.ParseInt(number, 10, 64)
		return err == nil
	}
	_, err := strconv.ParseFloat(number, 64)
	return err == nil
}

func tomlKey(key string) string {
	if tomlBareKey.MatchString(key) {
		return key
	}
	var out output
	out.quoted(key)
	return string(out.bytes)
}
