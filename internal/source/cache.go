// Package source keeps the objects that definitions read. It watches a kind by its metadata alone,
// and fetches and holds the payloads of only those objects that are asked for.
package source

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/kubemirage/kubemirage/internal/budget"
	"github.com/kubemirage/kubemirage/internal/informer"
	"github.com/kubemirage/kubemirage/internal/model/input"
)

// keepUnused is how long a payload or a kind stays after it was last asked for, which covers a
// resolution that is under way while Retain is called.
const keepUnused = 15 * time.Second

// Change says that answers may now differ. With neither Before nor After, it is about every object
// of the kind; with no kind either, about which kinds exist.
type Change struct {
	Kind          schema.GroupKind
	Before, After *input.Meta
}

// Ref names a payload, or with no name, a kind.
type Ref struct {
	Kind            schema.GroupVersionKind
	Namespace, Name string
}

// Cache holds the sources of one cluster. Its lookups never block: they return input.ErrPending,
// and a Change follows.
type Cache struct {
	metadata metadata.Interface
	rest     rest.Interface
	catalog  *catalog
	group    informer.Group
	memory   budget.Budget
	// These two are set for another cluster. namespaces, if any, are the only ones to read.
	remote     *connection
	namespaces []string

	mu      sync.RWMutex
	kinds   map[schema.GroupVersionKind]*kindCache
	changed func(Change)
	// start runs a function until it is cancelled or the cache stops. It is nil while the cache does not run.
	start func(func(context.Context)) context.CancelFunc
}

// New returns a cache of this cluster that does nothing until it is run.
func New(config *rest.Config, memory budget.Budget) (*Cache, error) {
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("making the client for sources: %w", err)
	}
	return newCache(config, httpClient, memory)
}

func newCache(config *rest.Config, httpClient *http.Client, memory budget.Budget) (*Cache, error) {
	config = rest.CopyConfig(config)
	// Concurrency is bounded instead, and kube-apiserver has its own fairness.
	config.QPS = -1
	config.WarningHandlerWithContext = rest.NoWarnings{}
	metadataClient, err := metadata.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, fmt.Errorf("making the metadata client: %w", err)
	}
	discoveryClient, err := discovery.NewDiscoveryClientForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, fmt.Errorf("making the discovery client: %w", err)
	}
	return &Cache{
		metadata: metadataClient,
		memory:   memory,
		rest:     discoveryClient.RESTClient(),
		catalog:  newCatalog(discoveryClient),
		kinds:    map[schema.GroupVersionKind]*kindCache{},
	}, nil
}

// Metadata is the cache's client of metadata.
func (c *Cache) Metadata() metadata.Interface { return c.metadata }

// Informers is the group of those that every definition needs: the cache's own for ConfigMaps and Secrets,
// and any that join it before Run is called.
func (c *Cache) Informers() *informer.Group { return &c.group }

// Run watches ConfigMaps, Secrets and any kind that is asked for, and calls changed, with no lock held, until the
// context ends. It also runs others, once its own informers are in the group, so that the group is not Loaded without them.
func (c *Cache) Run(ctx context.Context, changed func(Change), others ...func(context.Context)) {
	c.run(ctx, changed, func() {
		for _, k := range []*kindCache{c.addKind(input.ConfigMaps, &c.group), c.addKind(input.Secrets, &c.group)} {
			c.start(k.run)
		}
		for _, run := range append(others, c.catalog.triggers(c.metadata)...) {
			c.start(run)
		}
		c.start(func(ctx context.Context) {
			c.catalog.run(ctx, refreshDelays, c.isSettled, func() { changed(Change{}) })
		})
	})
}

// run calls begin under the lock, once start works, and returns when all that was started has ended.
func (c *Cache) run(ctx context.Context, changed func(Change), begin func()) {
	var running sync.WaitGroup
	defer running.Wait()
	c.mu.Lock()
	c.changed = changed
	c.start = func(run func(context.Context)) context.CancelFunc {
		ctx, cancel := context.WithCancel(ctx)
		running.Go(func() {
			defer cancel()
			run(ctx)
		})
		return cancel
	}
	begin()
	c.mu.Unlock()

	<-ctx.Done()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.start = nil
}

// reachable says whether the cluster as a whole answers, and since when.
func (c *Cache) reachable() (since time.Time, answers bool) {
	if c.remote != nil {
		return c.remote.openSince()
	}
	state := c.SyncState()
	return state.Since, state.Current
}

// inLocalOutage is true while a refusal proves nothing: a starting kube-apiserver refuses everyone
// until it has loaded its roles.
func (c *Cache) inLocalOutage() bool { return c.remote == nil && !c.SyncState().Current }

func (c *Cache) isSettled() bool {
	state := c.SyncState()
	return state.Current && !state.Settling
}

// payer is the account that a namespace's objects are charged to.
func (c *Cache) payer(namespace string) string {
	if c.remote != nil && namespace != "" {
		return namespace + " of the other cluster"
	}
	return namespace
}

// SyncState is that of Informers.
func (c *Cache) SyncState() informer.SyncState { return c.group.State() }

// Kind looks a kind up. An empty version means the preferred one.
func (c *Cache) Kind(kind schema.GroupVersionKind) (input.Kind, error) { return c.catalog.kind(kind) }

// Resource looks a kind up by its plural name.
func (c *Cache) Resource(resource schema.GroupResource) (input.Kind, bool, error) {
	return c.catalog.resource(resource)
}

// Find returns the objects that match, sorted by namespace and name, and starts to watch their kind.
func (c *Cache) Find(kind input.Kind, query input.Query) ([]*input.Meta, error) {
	k := c.use(kind)
	if k == nil {
		return nil, input.ErrPending
	}
	return k.find(query)
}

// Object returns an object's payload, or nil if it is gone, and keeps it up to date from now on.
func (c *Cache) Object(kind input.Kind, meta *input.Meta) (*input.Object, error) {
	k := c.use(kind)
	if k == nil {
		return nil, input.ErrPending
	}
	return k.object(meta.Namespace, meta.Name)
}

// Vouch charges a payload that has been asked for to the administrator, so that no tenant can crowd it out.
func (c *Cache) Vouch(kind input.Kind, meta *input.Meta) {
	if k := c.use(kind); k != nil {
		k.vouch(meta)
	}
}

// Retain drops the payloads, and ends the watches, that are not in the set and were not asked for lately.
func (c *Cache) Retain(used sets.Set[Ref]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for gvk, k := range c.kinds {
		if k.stop != nil && !used.Has(Ref{Kind: gvk}) && k.lastUse.idle() {
			k.stop()
			delete(c.kinds, gvk)
			continue
		}
		k.retain(used)
	}
}

// use returns a kind's cache, or nil while there is none and none can be started.
func (c *Cache) use(kind input.Kind) *kindCache {
	c.mu.RLock()
	k := c.kinds[kind.GroupVersionKind]
	if k != nil && k.kind == kind {
		k.lastUse.touch()
		c.mu.RUnlock()
		return k
	}
	c.mu.RUnlock()

	c.mu.Lock()
	defer c.mu.Unlock()
	if k = c.kinds[kind.GroupVersionKind]; k != nil && k.kind == kind {
		return k
	}
	if c.start == nil {
		return nil
	}
	if k != nil {
		// Its CRD was made again with another plural or scope.
		k.stop()
	}
	var own *informer.Group
	if c.remote != nil {
		own = &informer.Group{}
	}
	k = c.addKind(kind, own)
	k.stop = c.start(k.run)
	return k
}

func (c *Cache) addKind(kind input.Kind, group *informer.Group) *kindCache {
	k := newKindCache(c, kind, group)
	k.lastUse.touch()
	c.kinds[kind.GroupVersionKind] = k
	return k
}
