package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// WatchOptions are a WATCH request's parameters.
type WatchOptions struct {
	Filter
	ResourceVersion string
	// SendInitialEvents defaults to true without a version, and to false with one.
	SendInitialEvents *bool
	Bookmarks         bool
	// Abort, if set, breaks off the response; see reader.
	Abort func()
}

// Watch starts a watch, which the caller must stop. A version that is not in the history is no
// error here: as in kube-apiserver, the watcher's first answer is 410.
func (t *Table) Watch(ctx context.Context, options WatchOptions) (*Watcher, error) {
	version, err := parseVersion(options.ResourceVersion)
	if err != nil {
		return nil, err
	}
	initial := version == 0
	if options.SendInitialEvents != nil {
		initial = *options.SendInitialEvents
	}
	var (
		at      position
		known   bool
		present = &content{}
	)
	if version != 0 {
		at, known, err = t.waitForVersion(ctx, version, options.Namespace)
		if err != nil && (initial || !apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)) {
			return nil, err
		}
	}

	w := &Watcher{table: t, filter: options.Filter, bookmarks: options.Bookmarks, signal: make(chan struct{}, 1)}
	w.reader = &reader{namespace: options.Namespace, abort: options.Abort, watcher: w}
	w.bookmarkBy = time.Now().Add(idleBookmarkInterval)
	t.mu.Lock()
	switch {
	case initial:
		at = t.history.end()
		present = t.content.snapshot(options.Namespace)
		w.tick = t.tick
		w.bookmarkDue = true
		w.initialEventsEnd = options.SendInitialEvents != nil
	case version == 0:
		at = t.history.end()
	case known && !version.isCursor():
		at, known = t.replayStart(version, at, options.Filter)
	}
	if version != 0 && !initial && (!known || at < t.history.start) {
		w.err = expired(version)
	} else {
		t.attach(w, at)
	}
	t.mu.Unlock()

	w.initial = present.byVersion(options.Filter)
	return w, nil
}

// replayStart returns where a watch from an object's version starts, given the position after its commit. All
// events of a commit share that version, so the client may have seen only some. The commit is therefore sent
// again, unless it had just one event.
func (t *Table) replayStart(version Version, after position, filter Filter) (position, bool) {
	if version.tick() <= t.history.compacted {
		return 0, false
	}
	before := t.history.before(version.tick())
	count := 0
	for _, r := range t.history.since(before)[:after-before] {
		for c := range r.in(filter.Namespace).all() {
			count += len(appendEvents(nil, c, filter, version))
			if count > 1 {
				return before, true
			}
		}
	}
	return after, true
}

func (t *Table) attach(w *Watcher, at position) {
	namespace := w.filter.Namespace
	w.digest = t.digestOf(namespace)
	for _, r := range t.history.since(at) {
		w.digest -= r.deltaIn(namespace)
	}
	w.next, w.behind = at, at < t.history.end()
	w.reading = at
	w.reader.hold(at)
	t.readers.add(w.reader)
}

// Stop releases the watcher. It may be called more than once, and while Next waits.
func (w *Watcher) Stop() {
	w.stopped.Store(true)
	w.wake()
	w.table.removeReader(w.reader)
}

// initialObjects are sent in the order of their versions, so that a client that is cut off halfway can go on from the last.
type initialObjects struct {
	own     []Object
	spreads []spreadRest
}

func (c *content) byVersion(filter Filter) *initialObjects {
	initial := &initialObjects{}
	for _, b := range c.buckets {
		for _, object := range b.objects {
			if filter.matches(object) {
				initial.own = append(initial.own, object)
			}
		}
	}
	for _, s := range c.spreads {
		if filter.Name == "" || filter.Name == s.name {
			initial.spreads = append(initial.spreads, spreadRest{s.entry, s.audience.namespaces})
		}
	}
	slices.SortStableFunc(initial.own, func(a, b Object) int { return cmp.Compare(a.Version, b.Version) })
	slices.SortStableFunc(initial.spreads, func(a, b spreadRest) int { return cmp.Compare(a.Version, b.Version) })
	return initial
}

// take returns the zero Object at the end.
func (i *initialObjects) take() (object Object) {
	switch {
	case len(i.spreads) > 0 && (len(i.own) == 0 || i.spreads[0].Version < i.own[0].Version):
		s := &i.spreads[0]
		if object, s.namespaces = (Object{s.namespaces[0], s.entry}), s.namespaces[1:]; len(s.namespaces) == 0 {
			i.spreads = i.spreads[1:]
		}
	case len(i.own) > 0:
		object, i.own = i.own[0], i.own[1:]
	}
	return object
}
