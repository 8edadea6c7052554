package document

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// FromData returns a ConfigMap's data and binaryData as one map in key order.
// It shares their bytes.
func FromData(data map[string]string, binaryData map[string][]byte) *Value {
	members := make([]Member, 0, len(data)+len(binaryData))
	for key, text := range data {
		members = append(members, Member{Key: key, Value: NewString(text)})
	}
	for key, content := range binaryData {
		if _, taken := data[key]; !taken {
			members = append(members, Member{Key: key, Value: NewBytes(content).AsBinary()})
		}
	}
	return newSortedMap(members)
}

// FromSecretData returns a Secret's decoded data as a map in key order. It
// shares the bytes.
func FromSecretData(data map[string][]byte) *Value {
	members := make([]Member, 0, len(data))
	for key, content := range data {
		members = append(members, Member{Key: key, Value: NewBytes(content)})
	}
	return newSortedMap(members)
}

func newSortedMap(members []Member) *Value {
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.Key, b.Key) })
	return NewMap(members)
}

// FromGo converts nil, bool, string, []byte, int, int64, uint64, float64,
// json.Number, *Value, []any, []string, map[string]any and map[string]string.
// Maps come out in key order. The error is an *Error.
func FromGo(value any) (*Value, error) { return fromGo(value, 0) }

func fromGo(value any, depth int) (*Value, error) {
	switch value := value.(type) {
	case nil:
		return NewNull(), nil
	case *Value:
		return value, nil
	case bool:
		return NewBool(value), nil
	case string:
		return NewString(value), nil
	case []byte:
		return NewBytes(value), nil
	case int, int64, uint64, json.Number:
		return NewNumber(fmt.Sprint(value)), nil
	case float64:
		return NewNumber(floatText(value)), nil
	case []any:
		return listFromGo(value, depth+1)
	case []string:
		return listFromGo(value, depth+1)
	case map[string]any:
		return mapFromGo(value, depth+1)
	case map[string]string:
		return mapFromGo(value, depth+1)
	}
	return nil, &Error{Kind: InvalidResult, Summary: "a value has a type that documents cannot hold", Detail: fmt.Sprintf("%T", value)}
}

func listFromGo[T any](list []T, depth int) (*Value, error) {
	if depth > MaxDepth {
		return nil, TooDeep()
	}
	items := make([]*Value, len(list))
	for i, item := range list {
		var err error
		if items[i], err = fromGo(item, depth); err != nil {
			return nil, err
		}
	}
	return NewList(items), nil
}

func mapFromGo[T any](entries map[string]T, depth int) (*Value, error) {
	if depth > MaxDepth {
		return nil, TooDeep()
	}
	members := make([]Member, 0, len(entries))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		value, err := fromGo(entries[key], depth)
		if err != nil {
			return nil, err
		}
		members = append(members, Member{Key: key, Value: value})
	}
	return NewMap(members), nil
}

func floatText(f float64) string {
	switch magnitude := math.Abs(f); {
	case math.IsNaN(f):
		return NotANumber
	case math.IsInf(f, 1):
		return Infinity
	case math.IsInf(f, -1):
		return NegativeInfinity
	case magnitude != 0 && (magnitude < 1e-6 || magnitude >= 1e21):
		return strconv.FormatFloat(f, 'e', -1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

// Go returns a fresh copy of v as nil, bool, string, int64, float64, []any or
// map[string]any. An integer past int64 becomes the nearest float64, and a
// binary value a string of the same bytes.
func (v *Value) Go() any {
	switch v.kind {
	case Bool:
		return v.text == "true"
	case Number:
		if integer, err := strconv.ParseInt(v.text, 10, 64); err == nil {
			return integer
		}
		// The only possible error is a number out of range, for which the
		// result is the nearest infinity.
		float, _ := strconv.ParseFloat(v.text, 64)
		return float
	case String:
		return v.text
	case List:
		list := make([]any, len(v.Items()))
		for i, item := range v.Items() {
			list[i] = item.Go()
		}
		return list
	case Map:
		entries := make(map[string]any, len(v.Members()))
		for _, member := range v.Members() {
			entries[member.Key] = member.Value.Go()
		}
		return entries
	default:
		return nil
	}
}
