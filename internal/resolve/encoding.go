package resolve

import (
	"bytes"
	"cmp"
	"encoding/json"
	"iter"
	"math/bits"
	"slices"
	"strings"
	"sync"
	"unique"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/kubemirage/kubemirage/internal/document"
)

// minSharedBytes is the size from which a value is held once for all results that have it, or most of it.
const minSharedBytes = 1 << 10

// encoder writes JSON in pieces, with each large value in a piece of its own.
type encoder struct {
	buffer *bytes.Buffer
	json   *json.Encoder
	pieces []string
	// shared keeps the pieces that other results may have too available to those.
	shared []unique.Handle[string]
}

var buffers = sync.Pool{New: func() any { return &bytes.Buffer{} }}

func newEncoder() *encoder {
	buffer := buffers.Get().(*bytes.Buffer)
	return &encoder{buffer: buffer, json: json.NewEncoder(buffer)}
}

func (e *encoder) close() { buffers.Put(e.buffer) }

func (e *encoder) raw(text string) { e.buffer.WriteString(text) }

func (e *encoder) value(value any) {
	_ = e.json.Encode(value) // It is given only what always encodes.
	e.buffer.Truncate(e.buffer.Len() - len("\n"))
}

// object writes members whose values are strings, unless there are none. lead and trail stand around it.
func (e *encoder) object(lead string, members []document.Member, asBase64 bool, trail string) {
	if len(members) == 0 {
		return
	}
	separator := lead + "{"
	for _, member := range members {
		e.raw(separator)
		separator = ","
		e.value(member.Key)
		e.raw(":")
		isLarge := len(member.Value.Text()) >= minSharedBytes
		if isLarge {
			e.cut()
		}
		if asBase64 {
			e.value(member.Value.Bytes())
		} else {
			e.value(member.Value.Text())
		}
		if isLarge {
			e.cut()
		}
	}
	e.raw("}" + trail)
}

// cut ends a piece, or several if it is long.
func (e *encoder) cut() {
	text := e.buffer.Bytes()
	switch {
	case len(text) >= minSharedBytes:
		for chunk := range chunks(text) {
			handle := unique.Make(unsafe.String(unsafe.SliceData(chunk), len(chunk))) // Make copies what it keeps.
			e.pieces, e.shared = append(e.pieces, handle.Value()), append(e.shared, handle)
		}
	case len(text) > 0:
		e.pieces = append(e.pieces, string(text))
	}
	e.buffer.Reset()
}

// chunks splits the JSON of a file after some of its lines. A line's own content decides, and not its place, so files
// that differ in a few lines have most chunks in common. A chunk averages 1 KiB, or up to a sixteenth of a large file.
func chunks(text []byte) iter.Seq[[]byte] {
	average := max(minSharedBytes, 1<<bits.Len(uint(len(text)))/32)
	return func(yield func([]byte) bool) {
		start, end := 0, 0
		for line := range bytes.SplitAfterSeq(text, []byte(`\n`)) {
			end += len(line)
			isCut := end-start >= average/2 && int(xxhash.Sum64(line)%uint64(average/2)) < len(line)
			if end > start && (isCut || end == len(text)) {
				if !yield(text[start:end]) {
					return
				}
				start = end
			}
		}
	}
}

// take returns the pieces since the last call.
func (e *encoder) take() (pieces []string) {
	e.cut()
	pieces, e.pieces = slices.Clip(e.pieces), nil
	return pieces
}

// keyLayout is what JSON loses of a map of texts, and a chain needs: for each key in sorted order, its
// place in the merge's order, doubled, plus one if it is binary. It is nil if the keys were sorted and none is binary.
type keyLayout []uint32

// sortKeys returns the members in the order of JSON.
func sortKeys(members []document.Member) ([]document.Member, keyLayout) {
	isPlain := !slices.ContainsFunc(members, isBinary) &&
		slices.IsSortedFunc(members, func(a, b document.Member) int { return strings.Compare(a.Key, b.Key) })
	if isPlain {
		return members, nil
	}
	layout := make(keyLayout, len(members))
	for i, member := range members {
		layout[i] = uint32(2*i) + uint32(flag(isBinary(member)))
	}
	slices.SortFunc(layout, func(a, b uint32) int { return cmp.Compare(members[a/2].Key, members[b/2].Key) })
	sorted := make([]document.Member, len(members))
	for i, place := range layout {
		sorted[i] = members[place/2]
	}
	return sorted, layout
}

// restore undoes sortKeys.
func (layout keyLayout) restore(sorted *document.Value) *document.Value {
	if layout == nil {
		return sorted
	}
	members := make([]document.Member, len(layout))
	for i, member := range sorted.Members() {
		if layout[i]%2 == 1 {
			member.Value = member.Value.AsBinary()
		}
		members[layout[i]/2] = member
	}
	return document.NewMap(members)
}

func isBinary(member document.Member) bool { return member.Value.IsBinary() }
