package store

import (
	"sort"
	"time"
)

const (
	historyAge = 5 * time.Minute
	// historyBytes counts the content that only the history keeps alive, and its own bookkeeping.
	historyBytes   = 32 << 20
	recordBytes    = 256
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
}

// trim drops what is too old or too much. The last commit stays whatever its size, so that its watchers can read it.
func (h *history) trim(now time.Time) {
	oldest := tickAt(now.Add(-historyAge))
	for len(h.records) > 0 {
		first := h.records[0]
		if first.tick >= oldest && (h.bytes <= h.limit || first.tick == h.records[len(h.records)-1].tick) {
			return
		}
		h.records[0] = nil
		h.records = h.records[1:]
		h.start++
		h.compacted = first.tick
		h.bytes -= first.bytes
	}
}

// Trim drops old history. Commits do that too, so it matters only to a quiet table.
func (t *Table) Trim() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.history.trim(time.Now())
}
