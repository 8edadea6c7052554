package changes

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubemirage/kubemirage/internal/document"
	"github.com/kubemirage/kubemirage/internal/document/format"
	"github.com/kubemirage/kubemirage/internal/offline"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

// contentOf is a served object without its name and status. It is nil for nil.
func contentOf(e *offline.Evaluation) *document.Value {
	if e == nil {
		return nil
	}
	var metadata, members []document.Member
	add := func(to *[]document.Member, key string, value *document.Value) {
		if value != nil && !value.IsEmpty() && (value.Kind() != document.Map || len(value.Members()) > 0) {
			*to = append(*to, document.Member{Key: key, Value: value})
		}
	}
	add(&metadata, "labels", document.FromData(e.Result.Labels, nil))
	add(&metadata, "annotations", document.FromData(e.Result.Annotations(), nil))
	add(&members, "metadata", document.NewMap(metadata))
	add(&members, "type", document.NewString(string(e.Result.Type)))
	switch object := e.Result.Object(metav1.ObjectMeta{}).(type) {
	case *virtual.VirtualConfigMap:
		add(&members, "data", document.FromData(object.Data, object.BinaryData))
	case *virtual.VirtualSecret:
		add(&members, "data", document.FromSecretData(object.Data))
	case *virtual.VirtualResource:
		data, err := format.ParseJSON(object.Data.Raw)
		if err != nil {
			// A schema's defaults can make it too deep to read back.
			data = document.NewString(string(object.Data.Raw))
		}
		add(&members, "data", data)
	}
	return document.NewMap(members)
}

// differ writes differences with paths in place of context, so that a change reads the same in
// namespaces that differ elsewhere. A nil value is an absent one.
type differ struct{ lines []string }

func (d *differ) values(path document.Pointer, old, next *document.Value) {
	areAll := func(kind document.Kind) bool {
		return (old == nil || old.Kind() == kind && !old.IsBinary()) && (next == nil || next.Kind() == kind && !next.IsBinary())
	}
	bothExist := old != nil && next != nil
	switch {
	case isSame(old, next):
	case areAll(document.Map) && (len(path) == 0 || len(keysOf(old, next)) > 0):
		for _, key := range keysOf(old, next) {
			d.values(below(path, key), child(old, key), child(next, key))
		}
	case areAll(document.List) && bothExist && len(old.Items()) == len(next.Items()):
		for i, item := range old.Items() {
			d.values(below(path, strconv.Itoa(i)), item, next.Items()[i])
		}
	case areAll(document.List) && bothExist:
		d.block(path, itemLines(old), itemLines(next))
	case areAll(document.String) && bothExist && d.files(path, old.Text(), next.Text()):
	case areAll(document.String) && (hasLines(old) || hasLines(next)):
		d.block(path, textLines(old, bothExist), textLines(next, bothExist))
	default:
		if old != nil {
			d.field('-', path, formatValue(old))
		}
		if next != nil {
			d.field('+', path, formatValue(next))
		}
	}
}

// files compares a key whose name has a format as two documents, and reports whether that showed anything.
func (d *differ) files(path document.Pointer, old, next string) bool {
	if len(path) != 2 || path[0] != "data" || format.ForName(path[1]) == format.Text {
		return false
	}
	a, errA := format.ForName(path[1]).Parse(old, document.MaxBytes)
	b, errB := format.ForName(path[1]).Parse(next, document.MaxBytes)
	if errA != nil || errB != nil || a == nil || b == nil || a.IsScalar() || b.IsScalar() {
		return false
	}
	count := len(d.lines)
	d.values(path, a, b)
	return len(d.lines) > count
}

func (d *differ) field(sign rune, path document.Pointer, text string) {
	d.lines = append(d.lines, fmt.Sprintf("%c %s: %s\n", sign, formatPath(path), text))
}

func (d *differ) block(path document.Pointer, old, next []string) {
	d.lines = append(d.lines, "  "+formatPath(path)+":\n")
	for _, step := range difflib.NewMatcher(old, next).GetOpCodes() {
		if step.Tag == 'e' {
			continue
		}
		for _, line := range old[step.I1:step.I2] {
			d.lines = append(d.lines, "-   "+line+"\n")
		}
		for _, line := range next[step.J1:step.J2] {
			d.lines = append(d.lines, "+   "+line+"\n")
		}
	}
}

func hasLines(text *document.Value) bool { return text != nil && strings.Contains(text.Text(), "\n") }

func textLines(text *document.Value, marksEnd bool) (lines []string) {
	if text == nil {
		return nil
	}
	for line := range strings.Lines(text.Text()) {
		line, isEnded := strings.CutSuffix(line, "\n")
		if !isEnded && marksEnd {
			line += " (no newline)"
		}
		lines = append(lines, line)
	}
	return lines
}

func itemLines(list *document.Value) (lines []string) {
	for _, item := range list.Items() {
		lines = append(lines, formatValue(item))
	}
	return lines
}

// isSame compares numbers as they are written, since 1.10 and 1.1 are different versions.
func isSame(a, b *document.Value) bool {
	switch {
	case a == nil || b == nil || a.Kind() != b.Kind():
		return a == b
	case a.Kind() == document.List:
		return slices.EqualFunc(a.Items(), b.Items(), isSame)
	case a.Kind() == document.Map:
		return len(a.Members()) == len(b.Members()) &&
			!slices.ContainsFunc(a.Members(), func(member document.Member) bool { return !isSame(member.Value, b.Get(member.Key)) })
	}
	return a.PlainText() == b.PlainText() && a.IsBinary() == b.IsBinary()
}

func formatValue(value *document.Value) string {
	switch {
	case value.IsBinary():
		return fmt.Sprintf("(binary, %d bytes)", len(value.Text()))
	case value.Kind() == document.String:
		return strconv.Quote(value.Text())
	case value.Kind() == document.Null:
		return "null"
	case value.Kind() == document.List:
		return "[" + strings.Join(itemLines(value), ", ") + "]"
	case value.Kind() == document.Map:
		var members []string
		for _, member := range value.Members() {
			members = append(members, strconv.Quote(member.Key)+": "+formatValue(member.Value))
		}
		return "{" + strings.Join(members, ", ") + "}"
	}
	return value.PlainText()
}

func formatPath(path document.Pointer) string {
	return strings.ReplaceAll(path.String(), "\n", `\n`)
}

func below(path document.Pointer, key string) document.Pointer { return append(slices.Clip(path), key) }

func child(value *document.Value, path ...string) *document.Value {
	for _, key := range path {
		if value != nil {
			value = value.Get(key)
		}
	}
	return value
}

func keysOf(values ...*document.Value) (keys []string) {
	for _, value := range values {
		if value == nil {
			continue
		}
		for _, member := range value.Members() {
			keys = append(keys, member.Key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
