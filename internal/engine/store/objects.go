package store

import (
	"slices"
	"sort"
)

// Objects is an immutable sequence. That of a whole table borrows each namespace's objects, so that
// a list of a million, or a hundred such lists, cost memory only by the namespace.
type Objects struct {
	stretches [][]Object
	// ends has the number of objects up to the end of each stretch.
	ends []int
}

func (o *Objects) add(stretch []Object) {
	o.stretches, o.ends = append(o.stretches, stretch), append(o.ends, o.Len()+len(stretch))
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
	stretch := o.stretches[at]
	return stretch[len(stretch)-(o.ends[at]-i)]
}

// Slice returns a copy.
func (o Objects) Slice() []Object { return slices.Concat(o.stretches...) }

// lendAll needs only the read lock.
func (t *Table) lendAll() Objects {
	all := Objects{make([][]Object, 0, len(t.sorted)), make([]int, 0, len(t.sorted))}
	for _, b := range t.sorted {
		b.lent.Store(true)
		all.add(b.objects)
	}
	return all
}

// reclaim must come before any change to a bucket's objects.
func (b *bucket) reclaim() {
	if b.lent.Load() {
		b.objects = slices.Clone(b.objects)
		b.lent.Store(false)
	}
}
