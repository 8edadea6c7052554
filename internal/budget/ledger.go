// Package budget bounds the memory that the server holds for tenants. Whatever keeps something for long first asks
// a Ledger for room. docs/limits.md has the rules as users see them.
package budget

import (
	"cmp"
	"slices"
	"sync"
)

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

	mu sync.Mutex
	// inLarge sums the namespaces that are large.
	total, inLarge int64
	namespaces     map[string]int64
	holders        map[uint64]int // by Part.ID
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

func (l *Ledger) demandOf(h *Hold) demand {
	return demand{h.namespace, l.namespaces[h.namespace], l.inLarge, l.total, h.isNew, l.loaded}
}

// Retry tells the holds for which there is room now to ask again, those that have waited longest first.
func (l *Ledger) Retry() {
	type candidate struct {
		demand
		retry  func() bool
		wanted int64
		order  int
	}
	var candidates []candidate
	l.mu.Lock()
	for h, order := range l.waiting {
		if d := l.demandOf(h).plus(h.wanted, h.wanted); l.limits.fits(d) {
			candidates = append(candidates, candidate{d, h.retry, h.wanted, order})
		}
	}
	l.mu.Unlock()
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.order, b.order) })

	// Asking again can be costly, so the same room is not offered twice.
	offered, offeredTo := int64(0), map[string]int64{}
	for _, c := range candidates {
		if l.limits.fits(c.plus(offeredTo[c.namespace], offered)) && c.retry() {
			offered += c.wanted
			offeredTo[c.namespace] += c.wanted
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
	before := l.namespaces[namespace]
	after := before + int64(sign)*cost.Total()
	if l.namespaces[namespace] = after; after == 0 {
		delete(l.namespaces, namespace)
	}
	if l.limits.isLarge(namespace, before) {
		l.inLarge -= before
	}
	if l.limits.isLarge(namespace, after) {
		l.inLarge += after
	}
}
