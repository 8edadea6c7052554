// Package catalog decides which VirtualGroups are served. Every replica decides for itself, from
// what the cluster holds, so that all agree without a leader.
package catalog

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
)

// loadTimeout is how long a slow schema may keep all other groups from being served at start.
const loadTimeout = 20 * time.Second

// Catalog follows the cluster's VirtualGroups, and the CRDs and APIServices that they could clash with.
type Catalog struct {
	cluster *cluster
	queue   workqueue.TypedInterface[string]
	publish func([]*Group)
	loaded  chan struct{}

	// publishing orders the calls of publish, which readers of groups need not wait for.
	publishing sync.Mutex
	pending    sets.Set[string] // the groups that the first publish waits for; nil after it

	mu       sync.RWMutex
	groups   map[string]*Group
	observer func(group string)
}

// New makes a catalog that calls publish with all groups, sorted by name: once when they are
// loaded, and again whenever one changes. The reference is the name of an APIService.
func New(config *rest.Config, reference string, publish func([]*Group)) (*Catalog, error) {
	c := &Catalog{
		queue:   workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[string]{Name: "catalog"}),
		publish: publish,
		loaded:  make(chan struct{}),
		groups:  map[string]*Group{},
	}
	var err error
	c.cluster, err = newCluster(config, reference, c.queue.Add)
	return c, err
}

// Run blocks until ctx ends.
func (c *Catalog) Run(ctx context.Context) {
	context.AfterFunc(ctx, c.queue.ShutDown)
	if !c.cluster.start(ctx) {
		return
	}
	c.pending = sets.New(c.cluster.groupNames()...)
	timeout := loadTimeout
	if len(c.pending) == 0 {
		timeout = 0
	}
	for name := range c.pending {
		c.queue.Add(name)
	}
	defer time.AfterFunc(timeout, func() {
		c.publishing.Lock()
		defer c.publishing.Unlock()
		if len(c.pending) > 0 {
			klog.FromContext(ctx).Info("Serving without the groups whose schemas are still being compiled", "groups", sets.List(c.pending))
		}
		c.finishLoading()
	}).Stop()

	for {
		name, shutDown := c.queue.Get()
		if shutDown {
			return
		}
		// A goroutine each, so that a group that is slow to compile delays no other.
		go func() {
			defer c.queue.Done(name)
			c.sync(name)
		}()
	}
}

func (c *Catalog) sync(name string) {
	previous, _ := c.Group(name)
	group := c.cluster.decide(name, previous)

	c.publishing.Lock()
	defer c.publishing.Unlock()
	c.mu.Lock()
	if group == nil {
		delete(c.groups, name)
	} else {
		c.groups[name] = group
	}
	observer := c.observer
	c.mu.Unlock()

	if c.pending != nil {
		c.pending.Delete(name)
		if len(c.pending) == 0 {
			c.finishLoading()
		}
	} else if !group.servesSameAs(previous) {
		c.publish(c.all())
	}
	if observer != nil {
		observer(name)
	}
}

func (c *Catalog) finishLoading() {
	if c.pending != nil {
		c.pending = nil
		c.publish(c.all())
		close(c.loaded)
	}
}

func (c *Catalog) all() []*Group {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.SortedFunc(maps.Values(c.groups), func(a, b *Group) int { return strings.Compare(a.Name, b.Name) })
}

// Loaded is closed once the groups have been published for the first time.
func (c *Catalog) Loaded() <-chan struct{} { return c.loaded }

// Group returns what was last decided for a group, which is nil if it has no VirtualGroup.
// current is false while a change to the VirtualGroup has yet to be decided on.
func (c *Catalog) Group(name string) (group *Group, current bool) {
	c.mu.RLock()
	group = c.groups[name]
	c.mu.RUnlock()
	declared := c.cluster.virtualGroup(name)
	if group == nil || declared == nil {
		return group, group == nil && declared == nil
	}
	return group, sameSpec(group.Declared, declared)
}

// Observe calls changed with the name of each group that has a VirtualGroup or a clone, and then
// whenever anything that affects one changes. There is one observer at a time.
func (c *Catalog) Observe(changed func(group string)) (stop func()) {
	set := func(observer func(string)) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.observer = observer
	}
	set(changed)
	for _, name := range c.cluster.knownGroups() {
		changed(name)
	}
	return func() { set(nil) }
}

// Routed says whether an APIService sends a group version here, and the catalog has decided on
// that group. Discovery must then be answered, served or not: an APIService that is unavailable
// blocks every namespace deletion in the cluster.
func (c *Catalog) Routed(gv schema.GroupVersion) bool {
	service := c.cluster.apiService(APIServiceName(gv))
	if service == nil || service.Spec.Service == nil {
		return false
	}
	if _, current := c.Group(gv.Group); !current {
		return false
	}
	if IsClone(service) {
		return true
	}
	_, reference := c.Reference()
	return reference != nil && reference.Spec.Service != nil &&
		reference.Spec.Service.Namespace == service.Spec.Service.Namespace && reference.Spec.Service.Name == service.Spec.Service.Name
}
