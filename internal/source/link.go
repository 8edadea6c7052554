package source

import (
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// briefGap is the longest pause between two watches that is not an outage.
	briefGap = 250 * time.Millisecond
	// replayTime is allowed for a watch to deliver what it missed.
	replayTime = 500 * time.Millisecond
	// maxSettling bounds the wait for the other streams, so that one that stays down does not
	// keep, say, a withdrawn share in force.
	maxSettling = 10 * time.Second
	// maxUnsettled does the same for a stream that keeps coming and going.
	maxUnsettled = 3 * maxSettling
)

// LinkState says how far the inputs that every definition needs can be trusted.
type LinkState struct {
	// Loaded is true from the moment that each has been listed once.
	Loaded bool
	// Current is true while each is being watched and has made up for any outage.
	Current bool
	// Settling is true around an outage, while some may be ahead of others. Resolving then could
	// give a state that never existed, such as a new definition without its source.
	Settling bool
	// Since is when they last became current.
	Since time.Time
	// Down names the resources that are not being watched, with commas.
	Down string
}

// link tracks the connection of a set of streams. A nil link tracks nothing.
type link struct {
	mu        sync.Mutex
	downSince map[*Stream]time.Time // zero after an error, which is never a brief gap
	loaded    bool
	// stirred is when a stream last came or went, and unsettled when that began.
	stirred, unsettled time.Time
	since              time.Time
}

func (l *link) isCurrent() bool {
	return l.loaded && len(l.downSince) == 0 && !time.Now().Before(l.since)
}

// noteStir must come before the change that it is for.
func (l *link) noteStir() {
	now := time.Now()
	if l.isCurrent() || now.Sub(l.stirred) >= maxSettling {
		l.unsettled = now
	}
	l.stirred = now
}

func newLink() *link { return &link{downSince: map[*Stream]time.Time{}} }

// track must be called for every stream before any of them runs.
func (l *link) track(s *Stream) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s.link = l
	l.downSince[s] = time.Time{}
}

func (l *link) down(s *Stream, failed bool) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, already := l.downSince[s]; !already {
		l.noteStir()
		l.downSince[s] = l.stirred
	}
	if failed {
		l.downSince[s] = time.Time{}
	}
}

// stir notes that a stream that was down is about to deliver.
func (l *link) stir() {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.noteStir()
}

func (l *link) up(s *Stream) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	since, wasDown := l.downSince[s]
	if !wasDown {
		return
	}
	l.noteStir()
	delete(l.downSince, s)
	switch {
	case !l.loaded:
		l.loaded, l.since = len(l.downSince) == 0, l.stirred
	case l.stirred.Sub(since) > briefGap:
		l.since = l.stirred.Add(replayTime)
	}
}

func (l *link) state() LinkState {
	l.mu.Lock()
	defer l.mu.Unlock()
	current := l.isCurrent()
	var down []string
	for s := range l.downSince {
		down = append(down, s.Name)
	}
	slices.Sort(down)
	return LinkState{
		Loaded:   l.loaded,
		Current:  current,
		Settling: !current && time.Since(l.stirred) < maxSettling && time.Since(l.unsettled) < maxUnsettled,
		Since:    l.since,
		Down:     strings.Join(down, ", "),
	}
}
