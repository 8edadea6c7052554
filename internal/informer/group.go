package informer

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
	// maxSettling bounds the wait for the other informers, so that one that stays down does not
	// keep, say, a withdrawn share in force.
	maxSettling = 10 * time.Second
	// MaxUnsettled does the same for an informer that keeps connecting and failing.
	MaxUnsettled = 3 * maxSettling
)

// SyncState says how far the caches of a Group can be trusted.
type SyncState struct {
	// Loaded is true from the moment that each has been listed once.
	Loaded bool
	// Current is true while each is being watched and has caught up after any outage.
	Current bool
	// Settling is true around an outage, while some may be ahead of others. Resolving then could
	// give a state that never existed, such as a new definition without its source.
	Settling bool
	// Since is when they last became current.
	Since time.Time
	// Down names the resources that are not being watched, with commas.
	Down string
}

// Group tracks whether some informers are connected. All of them must be made before any is run.
type Group struct {
	mu      sync.Mutex
	members []*member
	loaded  bool
	// currentSince is in the future while a watch is still delivering what it missed.
	currentSince time.Time
	// lastChange is when an informer last connected or disconnected, and firstChange when that series of changes began.
	firstChange, lastChange time.Time
}

// member is one informer of a group, whose lock guards it.
type member struct {
	group    *Group
	resource string
	isDown   bool
	// downSince is zero after an error, which is never a brief gap.
	downSince time.Time
}

func (g *Group) add(resource string) *member {
	g.mu.Lock()
	defer g.mu.Unlock()
	m := &member{group: g, resource: resource, isDown: true}
	g.members = append(g.members, m)
	return m
}

// State makes no request.
func (g *Group) State() SyncState {
	g.mu.Lock()
	defer g.mu.Unlock()
	current := g.isCurrent()
	return SyncState{
		Loaded:   g.loaded,
		Current:  current,
		Settling: !current && time.Since(g.lastChange) < maxSettling && time.Since(g.firstChange) < MaxUnsettled,
		Since:    g.currentSince,
		Down:     strings.Join(g.down(), ", "),
	}
}

func (g *Group) down() (resources []string) {
	for _, m := range g.members {
		if m.isDown {
			resources = append(resources, m.resource)
		}
	}
	slices.Sort(resources)
	return resources
}

func (g *Group) isCurrent() bool {
	return g.loaded && len(g.down()) == 0 && !time.Now().Before(g.currentSince)
}

// recordChange must be called before the change is made.
func (g *Group) recordChange() (now time.Time) {
	now = time.Now()
	if g.isCurrent() || now.Sub(g.lastChange) >= maxSettling {
		g.firstChange = now
	}
	g.lastChange = now
	return now
}

func (m *member) disconnected(failed bool) {
	m.group.mu.Lock()
	defer m.group.mu.Unlock()
	if !m.isDown {
		m.downSince = m.group.recordChange()
		m.isDown = true
	}
	if failed {
		m.downSince = time.Time{}
	}
}

// relisting is called before a list is stored, so that the group is settling while that happens.
func (m *member) relisting() {
	m.group.mu.Lock()
	defer m.group.mu.Unlock()
	m.group.recordChange()
}

func (m *member) connected() {
	g := m.group
	g.mu.Lock()
	defer g.mu.Unlock()
	if !m.isDown {
		return
	}
	now := g.recordChange()
	m.isDown = false
	switch {
	case !g.loaded:
		g.loaded, g.currentSince = len(g.down()) == 0, now
	case now.Sub(m.downSince) > briefGap:
		g.currentSince = now.Add(replayTime)
	}
}
