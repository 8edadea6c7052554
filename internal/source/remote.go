package source

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/kubemirage/kubemirage/internal/budget"
	"github.com/kubemirage/kubemirage/internal/model/input"
)

// remoteRefreshDelays are for discovery, which is polled: a credential need not be able to watch CRDs.
var remoteRefreshDelays = []time.Duration{0, time.Second, 10 * time.Second}

// Remote holds the sources of another cluster, and watches a kind only while it is asked for.
// What it has read stays through any failure. For anything else it then returns input.ErrUnreachable.
type Remote struct {
	cache    *Cache
	discover sync.Once
	// kubeconfigChanged wakes the monitor.
	kubeconfigChanged chan struct{}

	mu         sync.RWMutex
	kubeconfig []byte
	// At most one of endpoint and unusable is set; neither is before the first kubeconfig.
	endpoint *endpoint
	unusable *Fault
	health   Health
}

// NewRemote returns a Remote that reads only the given namespaces, if there are any.
func NewRemote(namespaces []string, memory budget.Budget) (*Remote, error) {
	connection := newConnection()
	cache, err := newCache(&rest.Config{Host: "https://source-cluster.invalid"}, &http.Client{
		Transport:     connection,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, memory)
	if err != nil {
		return nil, err
	}
	cache.remote, cache.namespaces = connection, namespaces
	return &Remote{cache: cache, kubeconfigChanged: make(chan struct{}, 1)}, nil
}

// SetKubeconfig sets the server and the credential to use.
func (r *Remote) SetKubeconfig(kubeconfig []byte) {
	r.mu.RLock()
	same := r.kubeconfig != nil && bytes.Equal(r.kubeconfig, kubeconfig)
	r.mu.RUnlock()
	if !same {
		endpoint, unusable := newEndpoint(kubeconfig)
		r.setEndpoint(kubeconfig, endpoint, unusable)
	}
}

// Disconnect stops the use of the last kubeconfig.
func (r *Remote) Disconnect(why Fault) { r.setEndpoint(nil, nil, &why) }

func (r *Remote) setEndpoint(kubeconfig []byte, endpoint *endpoint, unusable *Fault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.kubeconfig, r.endpoint, r.unusable = kubeconfig, endpoint, unusable
	select {
	case r.kubeconfigChanged <- struct{}{}:
	default:
	}
}

// Run follows the cluster until the context ends. It calls healthChanged when Health, or any answer
// because of it, may differ. Both functions may call the Remote.
func (r *Remote) Run(ctx context.Context, changed func(Change), healthChanged func()) {
	defer r.cache.remote.set(nil)
	// client-go would log each retry, and what the other side answered. Health says it once.
	r.cache.run(klog.NewContext(ctx, logr.Discard()), changed, func() {
		m := &monitor{remote: r, changed: healthChanged}
		r.cache.start(m.probeCluster)
		r.cache.start(m.checkKinds)
	})
}

// Health says how far the cluster's answers can be trusted.
func (r *Remote) Health() Health {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.health
}

// Stale reports whether the objects of a kind may be out of date.
func (r *Remote) Stale(kind input.Kind) bool {
	health := r.Health()
	return health.clusterDown || health.staleKinds.Has(kind.GroupVersionKind)
}

// Kind is Cache.Kind.
func (r *Remote) Kind(wanted schema.GroupVersionKind) (input.Kind, error) {
	c := r.cache
	kind, err := c.Kind(wanted)
	if !errors.Is(err, input.ErrPending) {
		return kind, r.orUnreachable(err)
	}
	if health := r.Health(); !health.Known || health.clusterDown {
		return kind, r.orUnreachable(err)
	}
	if c.catalog.failing.Load() {
		return kind, input.ErrUnreachable
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.start != nil {
		r.discover.Do(func() {
			c.start(func(ctx context.Context) {
				c.catalog.run(ctx, remoteRefreshDelays, func() bool { return true }, func() { c.changed(Change{}) })
			})
		})
	}
	return kind, err
}

// Find is Cache.Find.
func (r *Remote) Find(kind input.Kind, query input.Query) ([]*input.Meta, error) {
	found, err := r.cache.Find(kind, query)
	return found, r.orUnreachable(err)
}

// Object is Cache.Object. If the connection failed between a change and its fetch, the payload from before stays.
func (r *Remote) Object(kind input.Kind, meta *input.Meta) (*input.Object, error) {
	object, err := r.cache.Object(kind, meta)
	if err = r.orUnreachable(err); errors.Is(err, input.ErrUnreachable) {
		if last := r.cache.use(kind).lastObject(meta); last != nil {
			return last, nil
		}
	}
	return object, err
}

// Vouch is Cache.Vouch.
func (r *Remote) Vouch(kind input.Kind, meta *input.Meta) { r.cache.Vouch(kind, meta) }

// Retain is Cache.Retain. In an outage it keeps everything, since nothing could be fetched again.
func (r *Remote) Retain(used sets.Set[Ref]) {
	if !r.Health().clusterDown {
		r.cache.Retain(used)
	}
}

// orUnreachable turns "pending" into ErrUnreachable while the cluster is down, so that no definition waits for it.
func (r *Remote) orUnreachable(err error) error {
	_, unavailable := errors.AsType[*input.UnavailableError](err)
	if unavailable || errors.Is(err, input.ErrPending) && r.Health().clusterDown {
		return input.ErrUnreachable
	}
	return err
}
