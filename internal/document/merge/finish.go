package merge

import (
	"slices"
	"unicode/utf8"

	"github.com/kubemirage/kubemirage/internal/document"
	"github.com/kubemirage/kubemirage/internal/document/format"
)

// Document returns the result so far as a map, with the files that were merged
// written as text again.
func (r *Result) Document() (*document.Value, error) {
	w := fileWriter{room: r.options.MaxBytes, maxBytes: r.options.MaxBytes}
	value, err := w.value(r.root, nil)
	switch {
	case err != nil:
		return nil, r.locate(err)
	case value.Depth() > document.MaxDepth:
		return nil, document.TooDeep()
	case value.Size() > keyAllowance*r.options.MaxBytes:
		return nil, document.TooLarge(r.options.MaxBytes)
	}
	return value, nil
}

// keyAllowance leaves room beside the values, which are all that Kubernetes
// counts towards the size of a ConfigMap or Secret.
const keyAllowance = 2

// Text returns the result as a map of strings: a scalar as it was spelled, and a
// map or list in its key's format. A value is marked binary if it came from
// binaryData or is not UTF-8. What passed through shares its source's bytes.
func (r *Result) Text() (*document.Value, error) {
	merged, err := r.Document()
	if err != nil {
		return nil, err
	}
	members := slices.Clone(merged.Members())
	w := fileWriter{room: r.options.MaxBytes, maxBytes: r.options.MaxBytes}
	for i, member := range members {
		text := member.Value.PlainText()
		if member.Value.IsScalar() {
			w.room -= len(text)
		} else {
			var failure *document.Error
			if text, failure = w.write(r.options.formatOf(member.Key), member.Value); failure != nil {
				return nil, r.locate(blameWithin(r.root.byKey[member.Key], failure, document.Pointer{member.Key}))
			}
		}
		if w.room < 0 {
			return nil, document.TooLarge(r.options.MaxBytes)
		}
		members[i] = document.Member{Key: member.Key, Value: newText(text, member.Value.IsBinary() || !utf8.ValidString(text))}
	}
	return document.NewMap(members), nil
}

// JSON returns the result as one compact JSON object.
func (r *Result) JSON() ([]byte, error) {
	merged, err := r.Document()
	if err != nil {
		return nil, err
	}
	raw, err := format.WriteJSON(merged, r.options.MaxBytes)
	if err != nil {
		return nil, r.locate(blameWithin(r.root, asError(err), nil))
	}
	return raw, nil
}

func newText(text string, binary bool) *document.Value {
	if binary {
		return document.NewString(text).AsBinary()
	}
	return document.NewString(text)
}

// fileWriter writes files that must fit in maxBytes together.
type fileWriter struct{ room, maxBytes int }

func (w *fileWriter) write(f format.Format, content *document.Value) (string, *document.Error) {
	text, err := f.Write(content, w.maxBytes)
	if err != nil {
		return "", asError(err)
	}
	if w.room -= len(text); w.room < 0 {
		return "", document.TooLarge(w.maxBytes)
	}
	return text, nil
}

func (w *fileWriter) value(n *node, path document.Pointer) (*document.Value, *document.Error) {
	room := w.room
	content, err := n.assemble(func(segment string, child *node) (*document.Value, *document.Error) {
		return w.value(child, append(path, segment))
	})
	if err != nil || n.file == nil {
		return content, err
	}
	w.room = room // Files inside this one count as part of it.
	text, err := w.write(n.format, content)
	if err != nil {
		return nil, blameWithin(n, err, path)
	}
	return newText(text, n.binary), nil
}

// blameWithin blames the source of the value that a writer refused. The path of
// err starts at n, which is at path.
func blameWithin(n *node, err *document.Error, path document.Pointer) *document.Error {
	if err.Kind == document.LimitExceeded {
		return blame(err, path)
	}
	for _, segment := range err.Path {
		if !n.isOpen() {
			break
		}
		if member := n.byKey[segment]; member != nil {
			n = member
		} else if index, ok := document.ListIndex(segment, len(n.ordered)); ok {
			n = n.ordered[index]
		}
	}
	return blame(err, path, n.appendOrigins(nil, false)...)
}
