// Package store holds what is served of each virtual kind, with enough history to page and to watch.
// docs/consistency.md describes what clients can rely on.
package store

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// CaughtUp reports whether the table has been given every change to a namespace (to all, if it is
// empty) that happened before a moment.
type CaughtUp func(namespace string, moment time.Time) bool

// Table holds the objects of one virtual kind. It is safe for concurrent use.
type Table struct {
	tag      uint64
	caughtUp CaughtUp

	mu          sync.RWMutex
	buckets     map[string]*bucket
	sorted      []*bucket
	digest      uint64
	tick        tick // every later commit has a later tick
	commitTimer *time.Timer
	history     history
	watchers    map[string]sets.Set[*Watcher] // by namespace; the empty one for all
	closed      bool

	// stagedMu is taken after mu.
	stagedMu sync.Mutex
	staged   []Batch
}

// bucket holds one namespace's objects, sorted by name. It is never empty.
type bucket struct {
	namespace string
	objects   []Object
	digest    uint64
	// shared means that a list may be reading objects.
	shared atomic.Bool
}

// NewTable returns an empty table.
func NewTable(caughtUp CaughtUp) *Table {
	return &Table{
		tag:      rand.Uint64(), // it tells tables apart, and guards nothing
		caughtUp: caughtUp,
		buckets:  map[string]*bucket{},
		tick:     max(1, tickAt(time.Now())-1),
		history:  history{limit: historyBytes},
		watchers: map[string]sets.Set[*Watcher]{},
	}
}

// Get returns one object, if it is served.
func (t *Table) Get(namespace, name string) (Object, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if b := t.buckets[namespace]; b != nil {
		if i, found := searchObjects(b.objects, name); found {
			return b.objects[i], true
		}
	}
	return Object{}, false
}

// Watchers counts the open watches.
func (t *Table) Watchers() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	count := 0
	for _, watchers := range t.watchers {
		count += len(watchers)
	}
	return count
}

// Close ends every watch, for a kind that is no longer served.
func (t *Table) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	t.takeStaged()
	for _, watchers := range t.watchers {
		for w := range watchers {
			w.wake()
		}
	}
}

// put stores or, given the zero Object, removes one object. It returns false if that changes nothing.
func (t *Table) put(namespace, name string, next Object) (change, bool) {
	b := t.buckets[namespace]
	if b == nil {
		if next.entry == nil {
			return change{}, false
		}
		b = &bucket{namespace: namespace}
		t.buckets[namespace] = b
		t.sorted = slices.Insert(t.sorted, t.searchBuckets(namespace), b)
	}

	c := change{after: next}
	i, found := searchObjects(b.objects, name)
	if found {
		c.before = b.objects[i]
	}
	if c.before.sameContent(next) {
		return change{}, false
	}
	b.unshare()
	switch {
	case next.entry == nil:
		b.objects = slices.Delete(b.objects, i, i+1)
	case found:
		b.objects[i] = next
	default:
		b.objects = slices.Insert(b.objects, i, next)
	}

	delta := c.delta()
	b.digest += delta
	t.digest += delta
	if len(b.objects) == 0 {
		delete(t.buckets, namespace)
		at := t.searchBuckets(namespace)
		t.sorted = slices.Delete(t.sorted, at, at+1)
	}
	return c, true
}

// digestOf sums the objects of one namespace, or of all.
func (t *Table) digestOf(namespace string) uint64 {
	if namespace == "" {
		return t.digest
	}
	if b := t.buckets[namespace]; b != nil {
		return b.digest
	}
	return 0
}

func (t *Table) searchBuckets(namespace string) int {
	i, _ := slices.BinarySearchFunc(t.sorted, namespace, func(b *bucket, namespace string) int {
		return strings.Compare(b.namespace, namespace)
	})
	return i
}

func searchObjects(objects []Object, name string) (int, bool) {
	return slices.BinarySearchFunc(objects, name, func(o Object, name string) int {
		return strings.Compare(o.name, name)
	})
}
