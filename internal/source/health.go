package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

const (
	// firstProbeTimeout bounds how long a starting replica's lists wait for a cluster.
	firstProbeTimeout = 5 * time.Second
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

	// clusterDown says that the fault is of the whole cluster.
	clusterDown bool
	staleKinds  sets.Set[schema.GroupVersionKind]
}

func (h Health) equal(other Health) bool {
	sameFault := h.Fault == other.Fault || h.Fault != nil && other.Fault != nil && *h.Fault == *other.Fault
	return sameFault && h.Known == other.Known && h.clusterDown == other.clusterDown && h.staleKinds.Equal(other.staleKinds)
}

// monitor keeps a Remote's Health, and opens and closes its connection.
type monitor struct {
	remote  *Remote
	changed func()

	mu sync.Mutex
	// probed is the health of the cluster as a whole, from the last probe that counted.
	probed Health
}

func (m *monitor) probeCluster(ctx context.Context) {
	r := m.remote
	var (
		last                  *endpoint
		triedOnce, failedOnce bool
	)
	// There is nothing to probe before the first kubeconfig.
	for next := (<-chan time.Time)(nil); ; {
		select {
		case <-ctx.Done():
			return
		case <-r.kubeconfigChanged:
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
			fault = endpoint.probe(ctx, firstProbeTimeout)
		}
		triedOnce, next = true, time.After(probeRetry)

		switch _, open := r.cache.remote.openSince(); {
		case fault == nil:
			r.cache.remote.set(endpoint)
			failedOnce, next = false, time.After(probeInterval)
		case open && !failedOnce:
			// One failure does not count, so that the kubeconfig's Secret can be deleted and created again.
			failedOnce = true
			continue
		default:
			r.cache.remote.set(nil)
		}
		if ctx.Err() == nil {
			m.update(&Health{Known: true, Fault: fault, clusterDown: fault != nil})
		}
	}
}

func (m *monitor) checkKinds(ctx context.Context) {
	wait.UntilWithContext(ctx, func(context.Context) { m.update(nil) }, time.Second)
}

// update publishes the health if it has changed. probed is nil if there has been no new probe.
func (m *monitor) update(probed *Health) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if probed != nil {
		m.probed = *probed
	}
	last := m.remote.Health()
	if next := m.withStaleKinds(m.probed, last); !next.equal(last) {
		m.remote.mu.Lock()
		m.remote.health = next
		m.remote.mu.Unlock()
		m.changed()
	}
}

// withStaleKinds adds the kinds that are stale, and the first one's fault if there is none yet.
// After an outage a kind stays stale, with the outage's fault, until it has been listed again.
func (m *monitor) withStaleKinds(next, last Health) Health {
	c := m.remote.cache
	c.mu.RLock()
	kinds := slices.SortedFunc(maps.Values(c.kinds), func(a, b *kindCache) int { return cmp.Compare(a.kind.String(), b.kind.String()) })
	c.mu.RUnlock()

	next.staleKinds = sets.New[schema.GroupVersionKind]()
	for _, k := range kinds {
		fault := k.fault()
		if fault == nil || k.lastCurrent.IsZero() {
			k.lastCurrent = time.Now()
		}
		wasStale := last.staleKinds.Has(k.kind.GroupVersionKind)
		if next.clusterDown || fault != nil && (wasStale || time.Since(k.lastCurrent) > staleAfter) {
			next.staleKinds.Insert(k.kind.GroupVersionKind)
			if last.clusterDown || wasStale && !k.isForbidden() {
				fault = cmp.Or(last.Fault, fault)
			}
			next.Fault = cmp.Or(next.Fault, fault)
		}
	}
	return next
}

// fault says why a remote kind is not current, or nil. A kind that has always been forbidden
// makes only its own definitions fail, and not the SourceCluster.
func (k *kindCache) fault() *Fault {
	state := k.group.State()
	switch {
	case k.isUnavailable():
		return unreachable(fmt.Sprintf("%s cannot be read", k.kind.GroupResource()))
	case !state.Loaded:
		return nil
	case k.isForbidden():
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

func (k *kindCache) isForbidden() bool {
	k.mu.RLock()
	forbidden := k.forbidden
	k.mu.RUnlock()
	return forbidden || k.anyPayload(func(p *payload) bool {
		_, is := errors.AsType[*input.ForbiddenError](p.err)
		return is && p.object != nil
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
