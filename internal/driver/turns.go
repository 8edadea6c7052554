package driver

import (
	"context"
	"sync"
)

const maxTurns = 2

// turns limits how many objects are in memory at once. A namespace gets one turn at a time, so that its slow
// writes leave a turn for the others.
type turns struct {
	taken chan struct{}

	mu    sync.Mutex
	gates map[string]*gate
}

// gate lets one request of a namespace through at a time. It is kept while any holds it or waits for it.
type gate struct {
	taken chan struct{}
	users int
}

func newTurns() *turns {
	return &turns{taken: make(chan struct{}, maxTurns), gates: map[string]*gate{}}
}

// countUsers adds to the users of a namespace's gate, and returns it.
func (t *turns) countUsers(namespace string, more int) *gate {
	t.mu.Lock()
	defer t.mu.Unlock()
	g := t.gates[namespace]
	if g == nil {
		g = &gate{taken: make(chan struct{}, 1)}
		t.gates[namespace] = g
	}
	if g.users += more; g.users == 0 {
		delete(t.gates, namespace)
	}
	return g
}

// turn is what one request holds of the turns.
type turn struct {
	of        *turns
	namespace string
	// held is nil until take is called.
	held []chan struct{}
}

// take does nothing if the turn is held already. It must be followed by release, even if it fails.
func (t *turn) take(ctx context.Context) error {
	if t.held != nil {
		return nil
	}
	t.held = []chan struct{}{}
	for _, next := range []chan struct{}{t.of.countUsers(t.namespace, 1).taken, t.of.taken} {
		select {
		case next <- struct{}{}:
			t.held = append(t.held, next)
		case <-ctx.Done():
			return outage(context.Cause(ctx).Error())
		}
	}
	return nil
}

// release does nothing unless take was called.
func (t *turn) release() {
	if t.held == nil {
		return
	}
	for _, held := range t.held {
		<-held
	}
	t.held = nil
	t.of.countUsers(t.namespace, -1)
}
