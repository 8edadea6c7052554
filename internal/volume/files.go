package volume

import (
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubemirage/kubemirage/internal/document"
	"github.com/kubemirage/kubemirage/internal/document/format"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

// maxValueBytes leaves room for the indentation that a format adds to a result.
const maxValueBytes = 16 * document.MaxBytes

// Files returns each top-level key of a virtual object's data as bytes.
func Files(object runtime.Object) (map[string][]byte, error) {
	values := map[string][]byte{}
	switch object := object.(type) {
	case *virtual.VirtualConfigMap:
		for key, text := range object.Data {
			values[key] = []byte(text)
		}
		maps.Copy(values, object.BinaryData)
	case *virtual.VirtualSecret:
		maps.Copy(values, object.Data)
	case *virtual.VirtualResource:
		return documentValues(object.Data.Raw)
	default:
		return nil, fmt.Errorf("the server answered with a %T, which is not a virtual object", object)
	}
	return values, nil
}

// documentValues spells values as a VirtualConfigMap would: a map or list in its key's format, or else as JSON.
func documentValues(raw []byte) (map[string][]byte, error) {
	values := map[string][]byte{}
	data, err := format.JSON.Parse(string(raw), maxValueBytes)
	if data == nil {
		return values, err
	}
	for _, member := range data.Members() {
		text := member.Value.PlainText()
		if !member.Value.IsScalar() {
			if text, err = format.ForName(member.Key).Write(member.Value, maxValueBytes); err != nil {
				return nil, fmt.Errorf("key %q: %w", member.Key, err)
			}
		}
		values[member.Key] = []byte(text)
	}
	return values, nil
}
