// Package budget bounds the memory that the server holds for tenants. Whatever keeps something for long first asks
// a Ledger for room. docs/limits.md has the rules as users see them.
package budget

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
)

// ErrNoRoom is in every refusal. Stored statuses are recognized by its text.
var ErrNoRoom = errors.New("there is no room for it in the server's memory")

// Limits are in bytes.
type Limits struct{ Server, Namespace int64 }

// Cost is the memory that something takes.
type Cost struct {
	Bytes int64
	// Shared may be held by others too. A namespace pays for each part in full, and the server only once.
	Shared []Part
}

// Part is some memory that has an identity.
type Part struct {
	ID    uint64
	Bytes int64
}

// Total counts the shared parts in full.
func (c Cost) Total() int64 {
	total := c.Bytes
	for _, part := range c.Shared {
		total += part.Bytes
	}
	return total
}

// Ledger counts what is held, by namespace and in all. It is safe for concurrent use.
type Ledger struct {
	limits Limits

	mu         sync.Mutex
	total      int64
	namespaces map[string]int64
	holders    map[uint64]int // by Part.ID
	// waiting numbers the holds that were refused, in the order of their first refusal.
	waiting  map[*Hold]int
	refusals int
	loaded   bool
}

// NewLedger returns an empty ledger.
func NewLedger(limits Limits) *Ledger {
	return &Ledger{limits: limits, namespaces: map[string]int64{}, holders: map[uint64]int{}, waiting: map[*Hold]int{}}
}

// SetLoaded ends the start. Until then nothing counts as new, since it was being served before.
func (l *Ledger) SetLoaded() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.loaded = true
}

// IsLoaded reports whether SetLoaded has been called.
func (l *Ledger) IsLoaded() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.loaded
}

// Usage returns the bytes that are held, their limit, and how many holds wait for room.
func (l *Ledger) Usage() (held, limit int64, waiting int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.total, l.limits.Server, len(l.waiting)
}

// refusal decides whether the ledger may grow to these figures. Large namespaces stop before small ones, and new work before
// changes to what is served, so that whoever fills the ledger leaves room for the others. The empty namespace is the
// administrator's, and what it serves is never refused.
func (l Limits) refusal(namespace string, inNamespace, inAll int64, isNew bool) error {
	isTenant := namespace != ""
	isLarge := isTenant && inNamespace > l.Server/256
	namespaceCeiling, sixteenths := l.Namespace, int64(16)
	switch {
	case !isTenant && !isNew:
		return nil
	case isLarge && isNew:
		sixteenths = 12
	case isLarge:
		sixteenths = 13
	case isNew:
		sixteenths = 15
	}
	if !isNew {
		namespaceCeiling += l.Namespace / 8
	}
	switch {
	case isTenant && inNamespace > namespaceCeiling:
		return fmt.Errorf("%w: the namespace %s may take %s; delete what it does not need, or make that smaller",
			ErrNoRoom, namespace, resource.NewQuantity(l.Namespace, resource.BinarySI))
	case inAll > l.Server/16*sixteenths:
		return fmt.Errorf("%w: all namespaces together have filled its budget; ask an administrator to raise the memory limit", ErrNoRoom)
	}
	return nil
}

// Retry tells the holds for which there is room now to ask again, those that have waited longest first.
func (l *Ledger) Retry() {
	l.mu.Lock()
	waiting := slices.SortedFunc(maps.Keys(l.waiting), func(a, b *Hold) int { return cmp.Compare(l.waiting[a], l.waiting[b]) })
	total, namespaces := l.total, maps.Clone(l.namespaces)
	wanted := make([]int64, len(waiting))
	for i, h := range waiting {
		wanted[i] = h.wanted
	}
	l.mu.Unlock()

	// Asking again can be costly, so the same room is not offered twice.
	for i, h := range waiting {
		if l.limits.refusal(h.namespace, namespaces[h.namespace]+wanted[i], total+wanted[i], true) == nil && h.retry() {
			total += wanted[i]
			namespaces[h.namespace] += wanted[i]
		}
	}
}

// count adds a cost, or with a sign of -1 takes it away.
func (l *Ledger) count(namespace string, cost Cost, sign int) {
	l.total += int64(sign) * cost.Bytes
	for _, part := range cost.Shared {
		before := l.holders[part.ID]
		after := before + sign
		if l.holders[part.ID] = after; after == 0 {
			delete(l.holders, part.ID)
		}
		if before == 0 || after == 0 {
			l.total += int64(sign) * part.Bytes
		}
	}
	if l.namespaces[namespace] += int64(sign) * cost.Total(); l.namespaces[namespace] == 0 {
		delete(l.namespaces, namespace)
	}
}
