package store

import (
	"sort"
	"sync/atomic"
	"time"
)

const (
	historyAge = 5 * time.Minute
	// historyBytes counts the content that only the history keeps alive, and its own bookkeeping.
	historyBytes = 32 << 20
	// lastCommitAge is how long the last commit stays whatever its size, so that its watchers can read it.
	lastCommitAge  = 10 * time.Second
	recordBytes    = 384
	runBytes       = 32
	namespaceBytes = 8
)

// position numbers a table's states: position n is the state after n records.
type position int64

// history holds the latest records.
type history struct {
	records []*record
	start   position
	// compacted is the tick of the last record that was dropped.
	compacted    tick
	bytes, limit int
	// all is the bytes of every table's history.
	all *atomic.Int64
}

func (h *history) end() position { return h.start + position(len(h.records)) }

// since returns the records after a position, which must not be before start.
func (h *history) since(at position) []*record { return h.records[at-h.start:] }

// before is the position just ahead of the first commit at or after a tick.
func (h *history) before(at tick) position {
	return h.start + position(sort.Search(len(h.records), func(i int) bool { return h.records[i].tick >= at }))
}

func (h *history) add(r *record) {
	h.records = append(h.records, r)
	h.bytes += r.bytes
	h.all.Add(int64(r.bytes))
}

// isTooLarge takes half of what the other tables hold off the limit, so that all together stay near twice the limit.
func (h *history) isTooLarge() bool {
	others := int(h.all.Load()) - h.bytes
	return h.bytes > max(h.limit-others/2, h.limit/32)
}

// trim drops what is too old or too much.
func (t *Table) trim(now time.Time) {
	h := &t.history
	for len(h.records) > 0 {
		first := h.records[0]
		age := now.Sub(first.tick.start())
		isLast := first.tick == h.records[len(h.records)-1].tick
		if age <= historyAge && (!h.isTooLarge() || isLast && age <= lastCommitAge) {
			return
		}
		t.readers.dropped(first, h.start)
		h.records[0] = nil
		h.records = h.records[1:]
		h.start++
		h.compacted = first.tick
		h.bytes -= first.bytes
		h.all.Add(-int64(first.bytes))
	}
}

// Trim drops old history. Commits do that too, so it matters only to a quiet table.
func (t *Table) Trim() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.trim(time.Now())
}
