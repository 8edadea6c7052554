package document

import (
	"fmt"
	"strconv"
	"strings"
)

// Pointer is a JSON Pointer (RFC 6901) as unescaped segments. The empty Pointer
// is the root.
type Pointer []string

// ParsePointer reads a JSON Pointer. A lone "/" is the root as well, since that
// is what people mean by it.
func ParsePointer(text string) (Pointer, error) {
	if text == "" || text == "/" {
		return nil, nil
	}
	if text[0] != '/' {
		return nil, fmt.Errorf("the pointer %q must start with /", text)
	}
	if strings.Count(text, "~") != strings.Count(text, "~0")+strings.Count(text, "~1") {
		return nil, fmt.Errorf("the pointer %q has a lone ~: write ~0 for ~ and ~1 for /", text)
	}
	pointer := strings.Split(text[1:], "/")
	for i, segment := range pointer {
		pointer[i] = strings.ReplaceAll(strings.ReplaceAll(segment, "~1", "/"), "~0", "~")
	}
	return pointer, nil
}

func (p Pointer) String() string {
	var text strings.Builder
	for _, segment := range p {
		text.WriteByte('/')
		text.WriteString(strings.ReplaceAll(strings.ReplaceAll(segment, "~", "~0"), "/", "~1"))
	}
	return text.String()
}

// ListIndex returns the item that segment names in a list of the given length.
func ListIndex(segment string, length int) (int, bool) {
	index, err := strconv.Atoi(segment)
	return index, err == nil && index >= 0 && index < length && strconv.Itoa(index) == segment
}

// Child returns the member or item that one pointer segment names, or nil.
func (v *Value) Child(segment string) *Value {
	if index, ok := ListIndex(segment, len(v.Items())); ok {
		return v.Items()[index]
	}
	return v.Get(segment)
}
