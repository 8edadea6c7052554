package store

import (
	"context"
	"io"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/watch"
)

const (
	// idleBookmarkInterval keeps the cursor of a quiet watch recent.
	idleBookmarkInterval = time.Minute
	// filteredBookmarkDelay is how soon a bookmark follows changes that the watch's selector left out. Without
	// it, the client's cursor could stay at a short-lived state that no other replica had.
	filteredBookmarkDelay = 500 * time.Millisecond
)

// Event is one step of a watch. A bookmark has no object.
type Event struct {
	Type             watch.EventType
	Object           Object
	Version          Version
	InitialEventsEnd bool
	// More says that the next event is ready.
	More bool
}

// Watcher reads a table's history at its own pace, and has no queue. If it stops reading, it keeps only its
// current record in memory, and gets 410 once the history has dropped the next one.
type Watcher struct {
	table     *Table
	filter    Filter
	bookmarks bool
	signal    chan struct{}
	reader    *reader
	stopped   atomic.Bool

	// Commits write these under the table's write lock, and Next under its read lock.
	next   position // the first unread record; valid only while behind is true
	behind bool

	// Only Next uses these.
	initial          *initialObjects
	ahead            Event    // the next one, if it has a type
	reading          position // of the record being read
	changes          span     // what is left of the record being read
	events           []Event  // what is left of the change being read
	tick             tick
	digest           uint64 // the watched namespaces' digest once the current record is applied
	bookmarkDue      bool
	bookmarkBy       time.Time // when one is due even without an event
	initialEventsEnd bool
	err              error
}

// Next waits for the next event. It must not be called concurrently. It returns io.EOF once the
// watcher is stopped or the kind is gone, and a 410 status error if events were lost.
func (w *Watcher) Next(ctx context.Context) (Event, error) {
	event := w.ahead
	for event.Type == "" {
		if event = w.poll(); w.err != nil {
			return Event{}, w.err
		}
		if event.Type == "" {
			w.reader.hold(holdsNothing)
			if err := w.wait(ctx); err != nil {
				return Event{}, err
			}
		}
	}
	w.reader.hold(w.reading)
	w.ahead = w.poll()
	event.More = w.ahead.Type != ""
	if event.Type == watch.Bookmark && !event.More {
		// The record that a quiet watch read last may be minutes old.
		w.reader.hold(holdsNothing)
	}
	return event, nil
}

// poll returns an event with no type if none is ready.
func (w *Watcher) poll() Event {
	for w.err == nil {
		switch {
		case w.initial != nil:
			if object := w.initial.take(); object.entry == nil {
				w.initial = nil
			} else if w.filter.matches(object) {
				return Event{Type: watch.Added, Object: object, Version: object.Version}
			}
		case len(w.events) > 0:
			event := w.events[0]
			w.events = w.events[1:]
			w.bookmarkDue = true
			return event
		case !w.changes.isEmpty():
			w.events = appendEvents(nil, w.changes.take(), w.filter, objectVersion(w.tick, w.table.tag))
		case w.nextRecord():
		case w.bookmarkDue:
			event := Event{Type: watch.Bookmark, Version: cursorVersion(w.tick, w.digest), InitialEventsEnd: w.initialEventsEnd}
			w.bookmarkDue, w.initialEventsEnd, w.bookmarkBy = false, false, time.Now().Add(idleBookmarkInterval)
			if w.bookmarks {
				return event
			}
		default:
			return Event{}
		}
	}
	return Event{}
}

// nextRecord moves to the next record. It returns false if there is none, or if the record belongs
// to a new commit and a bookmark must close the last one first.
func (w *Watcher) nextRecord() bool {
	t := w.table
	t.mu.RLock()
	defer t.mu.RUnlock()
	w.changes, w.events = span{}, nil
	switch {
	case w.stopped.Load() || t.closed:
		w.err = io.EOF
		return true
	case !w.behind:
		return false
	case w.next < t.history.start:
		w.err = expired(cursorVersion(w.tick, w.digest))
		return true
	}
	r := t.history.since(w.next)[0]
	if w.bookmarkDue && r.tick != w.tick {
		return false
	}
	w.tick, w.reading = r.tick, w.next
	w.digest += r.deltaIn(w.filter.Namespace)
	if soon := time.Now().Add(filteredBookmarkDelay); soon.Before(w.bookmarkBy) {
		w.bookmarkBy = soon
	}
	if w.filter.Name == "" || w.filter.Name == r.name {
		w.changes = r.in(w.filter.Namespace)
	}
	// Skip other namespaces' records now, so that this watch survives if the history drops them.
	w.behind = false
	for i, later := range t.history.since(w.next + 1) {
		if !later.in(w.filter.Namespace).isEmpty() {
			w.next, w.behind = w.next+1+position(i), true
			break
		}
	}
	return true
}

func (w *Watcher) wait(ctx context.Context) error {
	idle := time.NewTimer(time.Until(w.bookmarkBy))
	defer idle.Stop()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-w.signal:
	case <-idle.C:
		w.table.mu.RLock()
		defer w.table.mu.RUnlock()
		if !w.behind {
			w.tick, w.bookmarkDue = w.table.tick, true
		}
	}
	return nil
}

func (w *Watcher) notify(at position) {
	if !w.behind {
		w.next, w.behind = at, true
		w.wake()
	}
}

func (w *Watcher) wake() {
	select {
	case w.signal <- struct{}{}:
	default:
	}
}

// appendEvents adds what a change looks like through a filter. An object that leaves is sent with
// its old content and the new version, and one that is replaced by another UID leaves and enters.
func appendEvents(events []Event, c change, filter Filter, version Version) []Event {
	was, is := filter.matches(c.before), filter.matches(c.after)
	if was && is && c.before.sameIdentity(c.after) {
		return append(events, Event{Type: watch.Modified, Object: c.after, Version: version})
	}
	if was {
		events = append(events, Event{Type: watch.Deleted, Object: c.before.withVersion(version), Version: version})
	}
	if is {
		events = append(events, Event{Type: watch.Added, Object: c.after, Version: version})
	}
	return events
}
