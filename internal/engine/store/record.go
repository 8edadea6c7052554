package store

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"strings"

	"github.com/kubemirage/kubemirage/internal/model/input"
)

// change is what happened to one object. At most one side is the zero Object.
type change struct {
	before, after Object
}

func (c change) namespace() *input.Namespace { return cmp.Or(c.after.Namespace, c.before.Namespace) }

func (c change) delta() uint64 { return c.after.hash() - c.before.hash() }

// record is one change to the object of one name, in any number of namespaces. It is immutable once
// it is in the history, and each watcher expands it as it reads.
type record struct {
	tick       tick
	name       string
	namespaces []*input.Namespace // sorted
	// runs cover the namespaces in order. Usually there is one, so each namespace costs only its pointer.
	runs  []run
	delta uint64
	bytes int
}

// run is a range of consecutive namespaces that had the same change. end is the index after its last.
type run struct {
	before, after *entry
	// oldNamespace is set if the namespace was deleted and created again between before and after.
	oldNamespace *input.Namespace
	end          int
}

// add must be given namespaces in order.
func (r *record) add(c change) {
	next := run{before: c.before.entry, after: c.after.entry, end: len(r.namespaces)}
	if next.before != nil && c.before.Namespace.UID != c.namespace().UID {
		next.oldNamespace = c.before.Namespace
	}
	if len(r.runs) == 0 || r.runs[len(r.runs)-1] != next {
		r.runs = append(r.runs, next)
	}
	r.runs[len(r.runs)-1].end++
	r.namespaces = append(r.namespaces, c.namespace())
}

// span is a part of a record's changes.
type span struct {
	record   *record
	from, to int
}

// in returns the changes to one namespace, or to all.
func (r *record) in(namespace string) span {
	if namespace == "" {
		return span{r, 0, len(r.namespaces)}
	}
	i, found := slices.BinarySearchFunc(r.namespaces, namespace, func(n *input.Namespace, name string) int {
		return strings.Compare(n.Name, name)
	})
	if !found {
		return span{}
	}
	return span{r, i, i + 1}
}

func (s span) isEmpty() bool { return s.from == s.to }

// take removes the first change.
func (s *span) take() (c change) {
	runs, namespace := s.record.runs, s.record.namespaces[s.from]
	run := runs[sort.Search(len(runs), func(i int) bool { return runs[i].end > s.from })]
	s.from++
	if run.before != nil {
		c.before = Object{cmp.Or(run.oldNamespace, namespace), run.before}
	}
	if run.after != nil {
		c.after = Object{namespace, run.after}
	}
	return c
}

func (s span) all() iter.Seq[change] {
	return func(yield func(change) bool) {
		for left := s; !left.isEmpty(); {
			if !yield(left.take()) {
				return
			}
		}
	}
}

// deltaIn is what the record added to the digest of one namespace, or of all.
func (r *record) deltaIn(namespace string) uint64 {
	if namespace == "" {
		return r.delta
	}
	if changes := r.in(namespace); !changes.isEmpty() {
		return changes.take().delta()
	}
	return 0
}
