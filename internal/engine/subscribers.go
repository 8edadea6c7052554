package engine

import (
	"iter"

	"github.com/kubemirage/kubemirage/internal/engine/store"
	"github.com/kubemirage/kubemirage/internal/resolve"
)

// subscriber hears of changes under the lock of state, so it must do no more than queue work.
type subscriber struct {
	changed        func(Key)
	targetsChanged func(*resolve.Definition, iter.Seq[string], int)
}

type subscribers map[*subscriber]bool

// Subscribe has changed called whenever a definition's Report, a Share's check, a cluster's health or an
// object in the Feed may differ. It is called under a lock, so it must do no more than queue the key.
func (r *Results) Subscribe(changed func(Key)) (cancel func()) {
	return r.subscribe(&subscriber{changed: changed})
}

// SubscribeTargets has changed called with the namespaces in which the Target of a definition that
// has a copy, or restarts mounts, may differ. It is called under a lock, so it must not call the engine.
func (r *Results) SubscribeTargets(changed func(spec *resolve.Definition, namespaces iter.Seq[string], count int)) (cancel func()) {
	return r.subscribe(&subscriber{targetsChanged: changed})
}

func (r *Results) subscribe(s *subscriber) (cancel func()) {
	r.state.Lock()
	defer r.state.Unlock()
	r.state.subscribers[s] = true
	return func() {
		r.state.Lock()
		defer r.state.Unlock()
		delete(r.state.subscribers, s)
	}
}

func (all subscribers) notify(key Key) {
	for s := range all {
		if s.changed != nil {
			s.changed(key)
		}
	}
}

func (all subscribers) notifyTargets(spec *resolve.Definition, assignments []assignment, audience *store.Audience) {
	if spec.Copy == nil && !spec.RestartsMounts() {
		return
	}
	namespaces := func(yield func(string) bool) {
		for _, a := range assignments {
			if !yield(a.namespace.Name) {
				return
			}
		}
		for _, member := range audience.Namespaces() {
			if !yield(member.Name) {
				return
			}
		}
	}
	for s := range all {
		if s.targetsChanged != nil {
			s.targetsChanged(spec, namespaces, len(assignments)+audience.Len())
		}
	}
}
