// Package store holds what is served of each virtual kind, with enough history to page and to watch.
// docs/consistency.md describes what clients can rely on.
package store

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

// CaughtUp reports whether the table has been given every change to a namespace (to all, if it is
// empty) that happened before a moment.
type CaughtUp func(namespace string, moment time.Time) bool

// Table holds the objects of one virtual kind. It is safe for concurrent use.
type Table struct {
	tag      uint64
	caughtUp CaughtUp

	mu          sync.RWMutex
	content     content
	digest      uint64
	tick        tick // every later commit has a later tick
	commitTimer *time.Timer
	history     history
	readers     readerIndex
	closed      bool

	// stagedMu is taken after mu.
	stagedMu sync.Mutex
	staged   []Batch
}

// NewTable returns an empty table. The tables of one server share allHistories, which counts their bytes.
func NewTable(caughtUp CaughtUp, allHistories *atomic.Int64) *Table {
	return &Table{
		tag:      rand.Uint64(), // it tells tables apart, and guards nothing
		caughtUp: caughtUp,
		tick:     max(1, tickAt(time.Now())-1),
		history:  history{limit: historyBytes, all: allHistories},
		readers:  readerIndex{},
	}
}

// Get returns one object, if it is served.
func (t *Table) Get(namespace, name string) (Object, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	object := t.content.get(namespace, name)
	return object, object.entry != nil
}

// Watchers counts the open watches.
func (t *Table) Watchers() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return len(t.watchers())
}

func (t *Table) watchers() (all []*Watcher) {
	for _, readers := range t.readers {
		for r := range readers {
			if r.watcher != nil {
				all = append(all, r.watcher)
			}
		}
	}
	return all
}

// Close ends every watch, for a kind that is no longer served.
func (t *Table) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	t.takeStaged()
	t.history.all.Add(-int64(t.history.bytes))
	t.history.all = &atomic.Int64{}
	for _, w := range t.watchers() {
		w.wake()
	}
}

// digestOf sums the objects of one namespace, or of all.
func (t *Table) digestOf(namespace string) (digest uint64) {
	if namespace == "" {
		return t.digest
	}
	for _, object := range t.content.in(namespace) {
		digest += object.hash()
	}
	return digest
}
