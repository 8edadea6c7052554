package volume

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubemirage/kubemirage/internal/document"
	"github.com/kubemirage/kubemirage/internal/document/format"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

// maxBytes is for all of an object's files together. It leaves room for the indentation that a format adds to a result.
const maxBytes = 16 * document.MaxBytes

var errTooLarge = fmt.Errorf("the files together would be larger than %d MiB", maxBytes>>20)

// KeyError is the fault of one key. It holds the key apart, for callers that must not show it.
type KeyError struct {
	Key string
	Err error
}

func (e *KeyError) Error() string { return fmt.Sprintf("key %.253q: %v", e.Key, e.Err) }

func (e *KeyError) Unwrap() error { return e.Err }

// Data is a virtual object's data by its top-level keys. Maps and lists are not yet files, which can be far larger.
type Data struct {
	plain  map[string][]byte
	nested map[string]*document.Value
}

// Files returns each top-level key of a virtual object's data as bytes.
func Files(object runtime.Object) (map[string][]byte, error) {
	data, err := DataOf(object)
	if err != nil {
		return nil, err
	}
	return data.Files(data.Keys())
}

// DataOf reads the data of any virtual kind.
func DataOf(object runtime.Object) (Data, error) {
	data := Data{plain: map[string][]byte{}, nested: map[string]*document.Value{}}
	switch object := object.(type) {
	case *virtual.VirtualConfigMap:
		for key, text := range object.Data {
			data.plain[key] = []byte(text)
		}
		maps.Copy(data.plain, object.BinaryData)
	case *virtual.VirtualSecret:
		maps.Copy(data.plain, object.Data)
	case *virtual.VirtualResource:
		parsed, err := format.JSON.Parse(string(object.Data.Raw), maxBytes)
		if parsed == nil {
			return data, err
		}
		for _, member := range parsed.Members() {
			if member.Value.IsScalar() {
				data.plain[member.Key] = []byte(member.Value.PlainText())
			} else {
				data.nested[member.Key] = member.Value
			}
		}
	default:
		return Data{}, fmt.Errorf("the server answered with a %T, which is not a virtual object", object)
	}
	return data, nil
}

// Keys returns all keys, sorted.
func (d Data) Keys() []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(d.plain)), maps.Keys(d.nested))
	slices.Sort(keys)
	return keys
}

// Files spells some of Keys as a VirtualConfigMap would: a map or list in its key's format, or else as JSON.
func (d Data) Files(keys []string) (map[string][]byte, error) {
	files, room := make(map[string][]byte, len(keys)), maxBytes
	for _, key := range keys {
		files[key] = d.plain[key]
		if value, isNested := d.nested[key]; isNested {
			text, err := format.ForName(key).Write(value, room)
			if failure, ok := errors.AsType[*document.Error](err); ok && failure.Kind == document.LimitExceeded {
				return nil, errTooLarge
			}
			if err != nil {
				return nil, &KeyError{key, err}
			}
			files[key] = []byte(text)
		}
		if room -= len(files[key]); room < 0 {
			return nil, errTooLarge
		}
	}
	return files, nil
}
