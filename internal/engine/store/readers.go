package store

import (
	"iter"
	"math"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/sets"
)

// reader is a list or a watch that is being sent.
//
// A slow client keeps superseded objects in memory, where the history's limit no longer counts them. A tenant could
// pile those up, so a reader of one namespace is aborted when the history drops a change that it has not got past.
// A reader of all namespaces is spared, since any tenant could otherwise end it.
type reader struct {
	namespace string
	abort     func()
	// from is the oldest position whose objects it may hold.
	from atomic.Int64
	// watcher is nil for a list.
	watcher *Watcher
}

const holdsNothing position = math.MaxInt64

func (r *reader) hold(from position) { r.from.Store(int64(from)) }

// readerIndex holds readers by namespace, and those of all under the empty one.
type readerIndex map[string]sets.Set[*reader]

func (x readerIndex) add(r *reader) {
	if x[r.namespace] == nil {
		x[r.namespace] = sets.New[*reader]()
	}
	x[r.namespace].Insert(r)
}

func (t *Table) removeReader(r *reader) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.readers[r.namespace].Delete(r).Len() == 0 {
		delete(t.readers, r.namespace)
	}
}

// of yields the readers that a record concerns, in the time of the shorter of the two lists.
func (x readerIndex) of(r *record) iter.Seq[*reader] {
	var groups []sets.Set[*reader]
	if len(x) < len(r.namespaces) {
		for namespace, group := range x {
			if !r.in(namespace).isEmpty() {
				groups = append(groups, group)
			}
		}
	} else {
		groups = append(groups, x[""])
		for _, namespace := range r.namespaces {
			groups = append(groups, x[namespace.Name])
		}
	}
	return func(yield func(*reader) bool) {
		for _, group := range groups {
			for member := range group {
				if !yield(member) {
					return
				}
			}
		}
	}
}

// added tells the watchers of a record where to find it.
func (x readerIndex) added(r *record, at position) {
	for member := range x.of(r) {
		if member.watcher != nil {
			member.watcher.notify(at)
		}
	}
}

func (x readerIndex) dropped(r *record, at position) {
	for member := range x.of(r) {
		if member.namespace != "" && member.abort != nil && position(member.from.Load()) <= at {
			member.abort()
		}
	}
}
