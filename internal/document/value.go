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

// Value is a scalar, a list or a map. It is kept small, since a file of 1 MiB can have half a million.
type Value struct {
	text string
	// rare is nil for most scalars.
	rare *rare
	size int32
	// depth stops growing once it is well past MaxDepth.
	depth uint8
	kind  Kind
	style Style
	flags flags
}

// rare is what few values have.
type rare struct {
	members         []Member
	items           []*Value
	spelled, prefix string
}

type flags uint8

const (
	binaryFlag flags = 1 << iota
	// spelledAsTextFlag says that Spelling.Text equals text.
	spelledAsTextFlag
)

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
	return &Value{kind: kind, text: text, size: int32(min(len(text)+1, maxSize))}
}

// NewList returns a list of items.
func NewList(items []*Value) *Value {
	v := &Value{kind: List, rare: &rare{items: items}, depth: 1, size: 2}
	for _, item := range items {
		v.addChild(item, 0)
	}
	return v
}

// NewMap returns a map that keeps the order of members, whose keys must differ.
func NewMap(members []Member) *Value {
	v := &Value{kind: Map, rare: &rare{members: members}, depth: 1, size: 1}
	for _, member := range members {
		v.addChild(member.Value, len(member.KeySpelling.Prefix)+len(member.Key))
	}
	return v
}

func (v *Value) addChild(child *Value, keyLength int) {
	v.depth = max(v.depth, min(child.depth, 2*MaxDepth)+1)
	v.size = int32(min(v.Size()+child.Size()+keyLength, maxSize))
}

// AsBinary returns the string v marked as belonging in a ConfigMap's binaryData.
func (v *Value) AsBinary() *Value {
	marked := *v
	marked.flags |= binaryFlag
	return &marked
}

// Kind returns the type of v.
func (v *Value) Kind() Kind { return v.kind }

// IsScalar reports whether v is neither a list nor a map.
func (v *Value) IsScalar() bool { return v.kind < List }

// IsBinary reports whether v belongs in a ConfigMap's binaryData.
func (v *Value) IsBinary() bool { return v.flags&binaryFlag != 0 }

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
func (v *Value) Items() []*Value {
	if v.rare == nil {
		return nil
	}
	return v.rare.items
}

// Members returns a map's entries in order, and nil for any other kind.
func (v *Value) Members() []Member {
	if v.rare == nil {
		return nil
	}
	return v.rare.members
}

// Get returns a map's value for key, or nil. It takes linear time.
func (v *Value) Get(key string) *Value {
	for _, member := range v.Members() {
		if member.Key == key {
			return member.Value
		}
	}
	return nil
}

// Depth returns how many maps and lists are nested in v, itself included.
func (v *Value) Depth() int { return int(v.depth) }

// Size returns about the fewest bytes that v takes when written out. A value
// that appears twice, as with a YAML alias, counts twice.
func (v *Value) Size() int { return int(v.size) }
