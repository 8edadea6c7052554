package document

import (
	"regexp"
	"strings"
	"unsafe"
)

// Memory is about the bytes that v takes in memory, if it shares nothing. It visits every value.
func (v *Value) Memory() int {
	bytes := int(unsafe.Sizeof(*v)) + TextMemory(v.text)
	if v.rare != nil {
		bytes += int(unsafe.Sizeof(*v.rare)) + len(v.rare.spelled)
	}
	for _, member := range v.Members() {
		bytes += int(unsafe.Sizeof(member)) + TextMemory(member.Key) + member.Value.Memory()
	}
	for _, item := range v.Items() {
		bytes += int(unsafe.Sizeof(item)) + item.Memory()
	}
	return bytes
}

// TextMemory is a string's length, and what the allocator adds to that on average.
func TextMemory(text string) int { return len(text) + min(len(text)/16, 4<<10) + min(len(text), 8) }

// MapMemory is about the bytes that a map of strings takes.
func MapMemory(entries map[string]string) (bytes int) {
	const emptyMap, entry = 300, 64
	if len(entries) > 0 {
		bytes = emptyMap
	}
	for key, value := range entries {
		bytes += entry + TextMemory(key) + TextMemory(value)
	}
	return bytes
}

// Weight bounds how many values v would have if all its strings were parsed as files.
// The time and the memory that a merge takes follow that, and not the bytes.
func (v *Value) Weight() int {
	weight := 1 + TextWeight(v.text)
	for _, member := range v.Members() {
		weight += member.Value.Weight()
	}
	for _, item := range v.Items() {
		weight += item.Weight()
	}
	return weight
}

// TextWeight is Weight for a file. In every format, a value needs one of these marks, or an escape for one.
func TextWeight(text string) (weight int) {
	if len(text) < 64 {
		return len(text) / 16
	}
	for _, mark := range []string{"\n", "\r", ",", ":", "-", "?", "[", "{", ".", `\`} {
		weight += strings.Count(text, mark)
	}
	// A few YAML aliases can stand for as many values as a merge may open.
	const aliases = 50_000
	if strings.Contains(text, "*") && anchor.MatchString(text) {
		weight += aliases
	}
	return weight
}

var anchor = regexp.MustCompile(`&[^&\s]`)
