// Package document is the value model that sources, files and results share:
// ordered maps, lists, and scalars that remember how they were spelled.
//
// A Value never changes once made, so it can be shared between goroutines and
// between documents. Slices and maps given to a constructor, and those that a
// method returns, must not be modified.
package document

import (
	"strconv"
	"unsafe"
)

// Kind is the type of a Value.
type Kind uint8

// The kinds are those of JSON.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Map
)

func (k Kind) String() string {
	return [...]string{"null", "boolean", "number", "string", "list", "map"}[k]
}

// Value is a scalar, a list or a map.
type Value struct {
	kind     Kind
	binary   bool
	depth    int32
	size     int
	text     string
	spelling Spelling
	members  []Member
	items    []*Value
}

// Member is one entry of a map.
type Member struct {
	Key string
	// KeySpelling is how a file wrote the key. YAML's `on` and `"on"` are one
	// key here, but not to every reader of the result.
	KeySpelling Spelling
	Value       *Value
}

// maxSize keeps Size from overflowing where lists repeat shared values.
const maxSize = 1 << 30

// NewNull returns null.
func NewNull() *Value { return newScalar(Null, "null") }

// NewBool returns true or false.
func NewBool(b bool) *Value { return newScalar(Bool, strconv.FormatBool(b)) }

// NewNumber returns the number that text spells: a JSON number of any
// precision, or one of Infinity, NegativeInfinity and NotANumber.
func NewNumber(text string) *Value { return newScalar(Number, text) }

// NewString returns a string.
func NewString(s string) *Value { return newScalar(String, s) }

// NewBytes returns a string that shares b, which need not be UTF-8.
func NewBytes(b []byte) *Value {
	return NewString(unsafe.String(unsafe.SliceData(b), len(b))) // Neither side ever writes to b.
}

func newScalar(kind Kind, text string) *Value {
	return &Value{kind: kind, text: text, size: len(text) + 1}
}

// NewList returns a list of items.
func NewList(items []*Value) *Value {
	v := &Value{kind: List, items: items, depth: 1, size: 2}
	for _, item := range items {
		v.addChild(item, 0)
	}
	return v
}

// NewMap returns a map that keeps the order of members, whose keys must differ.
func NewMap(members []Member) *Value {
	v := &Value{kind: Map, members: members, depth: 1, size: 1}
	for _, member := range members {
		v.addChild(member.Value, len(member.KeySpelling.Prefix)+len(member.Key))
	}
	return v
}

func (v *Value) addChild(child *Value, keyLength int) {
	v.depth = max(v.depth, child.depth+1)
	v.size = min(v.size+child.size+keyLength, maxSize)
}

// AsBinary returns the string v marked as belonging in a ConfigMap's binaryData.
func (v *Value) AsBinary() *Value {
	marked := *v
	marked.binary = true
	return &marked
}

// Kind returns the type of v.
func (v *Value) Kind() Kind { return v.kind }

// IsScalar reports whether v is neither a list nor a map.
func (v *Value) IsScalar() bool { return v.kind < List }

// IsBinary reports whether v belongs in a ConfigMap's binaryData.
func (v *Value) IsBinary() bool { return v.binary }

// Text returns what a scalar means: a string's content, or any other scalar as
// JSON writes it.
func (v *Value) Text() string { return v.text }

// Bytes returns Text without copying it.
func (v *Value) Bytes() []byte {
	if v.text == "" {
		return []byte{}
	}
	return unsafe.Slice(unsafe.StringData(v.text), len(v.text)) // Callers only read.
}

// Items returns a list's items, and nil for any other kind.
func (v *Value) Items() []*Value { return v.items }

// Members returns a map's entries in order, and nil for any other kind.
func (v *Value) Members() []Member { return v.members }

// Get returns a map's value for key, or nil. It takes linear time.
func (v *Value) Get(key string) *Value {
	for i := range v.members {
		if v.members[i].Key == key {
			return v.members[i].Value
		}
	}
	return nil
}

// Depth returns how many maps and lists are nested in v, itself included.
func (v *Value) Depth() int { return int(v.depth) }

// Size returns about the fewest bytes that v takes when written out. A value
// that appears twice, as with a YAML alias, counts twice.
func (v *Value) Size() int { return v.size }
