package store

import (
	"slices"
	"sort"
)

// Objects is an immutable sequence. A list of a whole table shares each namespace's slice instead of copying
// it, so its memory grows with the namespaces and not with the objects.
type Objects struct {
	chunks [][]Object
	// ends has the number of objects up to the end of each chunk.
	ends []int
}

func (o *Objects) add(chunk []Object) {
	o.chunks, o.ends = append(o.chunks, chunk), append(o.ends, o.Len()+len(chunk))
}

// Len counts the objects.
func (o Objects) Len() int {
	if len(o.ends) == 0 {
		return 0
	}
	return o.ends[len(o.ends)-1]
}

// At panics if there is no such object.
func (o Objects) At(i int) Object {
	at := sort.SearchInts(o.ends, i+1)
	chunk := o.chunks[at]
	return chunk[len(chunk)-(o.ends[at]-i)]
}

// Slice returns a copy.
func (o Objects) Slice() []Object { return slices.Concat(o.chunks...) }

// shareAll returns all objects without copying them. It needs only the read lock.
func (t *Table) shareAll() Objects {
	all := Objects{make([][]Object, 0, len(t.sorted)), make([]int, 0, len(t.sorted))}
	for _, b := range t.sorted {
		b.shared.Store(true)
		all.add(b.objects)
	}
	return all
}

// unshare copies a bucket's objects if a list may be reading them. Call it before any change to them.
func (b *bucket) unshare() {
	if b.shared.Load() {
		b.objects = slices.Clone(b.objects)
		b.shared.Store(false)
	}
}
