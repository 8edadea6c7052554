package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

const (
	// firstContact bounds how long a starting replica's lists wait for a cluster.
	firstContact = 5 * time.Second
	// A cluster that was reached is given up after two failed probes: 26 seconds at the most.
	probeInterval = 5 * time.Second
	probeTimeout  = 10 * time.Second
	probeRetry    = time.Second
	// staleAfter is how long one kind may go unwatched, in a cluster that answers, before it is stale.
	staleAfter = 10 * time.Second
)

// Health is the state of another cluster, as this replica sees it.
type Health struct {
	// Known is false until the first attempt to reach it has ended.
	Known bool
	// Fault is nil while all that is read from it is current.
	Fault *Fault

	// cutOff says that the fault is of the whole cluster.
	cutOff     bool
	staleKinds sets.Set[schema.GroupVersionKind]
}

func (h Health) equal(other Health) bool {
	sameFault := h.Fault == other.Fault || h.Fault != nil && other.Fault != nil && *h.Fault == *other.Fault
	return sameFault && h.Known == other.Known && h.cutOff == other.cutOff && h.staleKinds.Equal(other.staleKinds)
}

// monitor keeps a Remote's Health, and opens and closes its connection.
type monitor struct {
	remote  *Remote
	changed func()
	// probed carries the verdicts on the whole cluster from one loop to the other.
	probed chan *Fault
}

func (m *monitor) probeAlways(ctx context.Context) {
	r := m.remote
	var (
		last                 *endpoint
		triedOnce, tolerated bool
	)
	// There is nothing to probe before the first kubeconfig.
	for next := (<-chan time.Time)(nil); ; {
		select {
		case <-ctx.Done():
			return
		case <-r.poke:
		case <-next:
		}
		r.mu.RLock()
		endpoint, fault := r.endpoint, r.unusable
		r.mu.RUnlock()
		if last != nil && last != endpoint {
			last.dialer.CloseAll()
		}
		if last = endpoint; endpoint != nil && triedOnce {
			fault = endpoint.probe(ctx, probeTimeout)
		} else if endpoint != nil {
			fault = endpoint.probe(ctx, firstContact)
		}
		triedOnce, next = true, time.After(probeRetry)

		switch _, open := r.cache.remote.openSince(); {
		case fault == nil:
			r.cache.remote.set(endpoint)
			tolerated, next = false, time.After(probeInterval)
		case open && !tolerated:
			// Also a Secret that is deleted and created again.
			tolerated = true
			continue
		default:
			r.cache.remote.set(nil)
		}
		select {
		case <-ctx.Done():
			return
		case m.probed <- fault:
		}
	}
}

func (m *monitor) judgeAlways(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	var (
		health, probed Health
		lastCurrent    = map[*kindCache]time.Time{}
	)
	for {
		select {
		case <-ctx.Done():
			return
		case fault := <-m.probed:
			probed = Health{Known: true, Fault: fault, cutOff: fault != nil}
		case <-ticker.C:
		}
		next := probed
		next.staleKinds, lastCurrent = m.staleKinds(&next, health, lastCurrent)
		if !next.equal(health) {
			health = next
			m.remote.mu.Lock()
			m.remote.health = health
			m.remote.mu.Unlock()
			m.changed()
		}
	}
}

// staleKinds also gives next a fault if it has none and a kind is stale. A kind stays stale after an
// outage until it has been listed again.
func (m *monitor) staleKinds(next *Health, last Health, lastCurrent map[*kindCache]time.Time) (sets.Set[schema.GroupVersionKind], map[*kindCache]time.Time) {
	c := m.remote.cache
	c.mu.RLock()
	kinds := slices.SortedFunc(maps.Values(c.kinds), func(a, b *kindCache) int { return cmp.Compare(a.kind.String(), b.kind.String()) })
	c.mu.RUnlock()

	stale, current := sets.New[schema.GroupVersionKind](), map[*kindCache]time.Time{}
	for _, k := range kinds {
		fault := k.lag()
		if current[k] = lastCurrent[k]; fault == nil || current[k].IsZero() {
			current[k] = time.Now()
		}
		wasStale := last.staleKinds.Has(k.kind.GroupVersionKind)
		if next.cutOff || fault != nil && (wasStale || time.Since(current[k]) > staleAfter) {
			stale.Insert(k.kind.GroupVersionKind)
			if last.cutOff || wasStale && !k.isRefused() {
				fault = cmp.Or(last.Fault, fault)
			}
			next.Fault = cmp.Or(next.Fault, fault)
		}
	}
	return stale, current
}

// lag says why a remote kind is not being followed, or nil. One that was never allowed is its definitions' fault alone.
func (k *kindCache) lag() *Fault {
	state := k.group.State()
	switch {
	case k.isUnavailable():
		return unreachable(fmt.Sprintf("%s cannot be read", k.kind.GroupResource()))
	case !state.Loaded:
		return nil
	case k.isRefused():
		return &Fault{v1alpha1.ReasonCredentialRefused, fmt.Sprintf("the credential may no longer get, list and watch %s", k.kind.GroupResource())}
	case !state.Current || k.anyPayload(func(p *payload) bool { return p.err != nil && p.object != nil }):
		return unreachable(fmt.Sprintf("%s cannot be followed", k.kind.GroupResource()))
	}
	return nil
}

func (k *kindCache) isUnavailable() bool {
	unavailable := func(err error) bool {
		_, is := errors.AsType[*input.UnavailableError](err)
		return is
	}
	k.mu.RLock()
	err := k.err
	k.mu.RUnlock()
	return unavailable(err) || k.anyPayload(func(p *payload) bool { return unavailable(p.err) })
}

func (k *kindCache) isRefused() bool {
	k.mu.RLock()
	refused := k.refused
	k.mu.RUnlock()
	return refused || k.anyPayload(func(p *payload) bool {
		_, forbidden := errors.AsType[*input.ForbiddenError](p.err)
		return forbidden && p.object != nil
	})
}

func (k *kindCache) anyPayload(holds func(*payload) bool) bool {
	k.mu.RLock()
	defer k.mu.RUnlock()
	for _, p := range k.payloads {
		if holds(p) {
			return true
		}
	}
	return false
}
