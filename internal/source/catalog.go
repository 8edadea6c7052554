package source

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/klog/v2"

	"github.com/kubemirage/kubemirage/internal/informer"
	"github.com/kubemirage/kubemirage/internal/model/input"
)

// refreshDelays space out the reads of discovery after a CRD or APIService changes, since
// discovery follows those with some lag. The last one repeats.
var refreshDelays = []time.Duration{100 * time.Millisecond, 500 * time.Millisecond, 2 * time.Second, 10 * time.Second, 5 * time.Minute}

// catalog knows which kinds the cluster serves.
type catalog struct {
	client  discovery.AggregatedDiscoveryInterfaceWithContext
	trigger chan struct{}
	// failing says that the last read of discovery failed.
	failing atomic.Bool

	mu sync.RWMutex
	// kinds is nil until discovery has answered. preferred has each of them at only its preferred version.
	kinds, preferred input.Kinds
	// down are the groups whose API does not answer, and so may have kinds that are not known.
	down sets.Set[string]
}

func newCatalog(client discovery.AggregatedDiscoveryInterfaceWithContext) *catalog {
	return &catalog{client: client, trigger: make(chan struct{}, 1)}
}

func (c *catalog) kind(wanted schema.GroupVersionKind) (input.Kind, error) {
	if kind, found := input.AlwaysServed.Find(wanted); found {
		return kind, nil
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.kinds == nil {
		return input.Kind{}, input.ErrPending
	}
	kind, known := c.kinds.Find(wanted)
	if !known && c.down.Has(wanted.Group) {
		return kind, &input.UnavailableError{Kind: input.Kind{GroupVersionKind: wanted, Resource: wanted.Kind}}
	} else if !known {
		return kind, &input.UnknownKindError{Wanted: wanted, Known: c.preferred}
	}
	return kind, nil
}

func (c *catalog) resource(wanted schema.GroupResource) (input.Kind, bool, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.kinds == nil {
		return input.Kind{}, false, input.ErrPending
	}
	kind, found := c.preferred.FindResource(wanted)
	return kind, found, nil
}

// triggers watch the resources whose changes can change discovery.
func (c *catalog) triggers(client metadata.Interface) (runs []func(context.Context)) {
	for _, resource := range []schema.GroupVersionResource{informer.CRDs, {Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}} {
		config := informer.ForMetadata(client, resource, metav1.NamespaceAll, func(metav1.Object) *struct{} { return &struct{}{} })
		config.Changed = func(_, _ *struct{}, _ bool) {
			select {
			case c.trigger <- struct{}{}:
			default:
			}
		}
		runs = append(runs, informer.New(config).Run)
	}
	return runs
}

// run reads discovery after each of the delays in turn, and starts over with a trigger, a failure or a difference.
func (c *catalog) run(ctx context.Context, delays []time.Duration, isSettled func() bool, changed func()) {
	for step := 0; ; {
		differs, err := c.refresh(ctx, isSettled)
		if err != nil {
			klog.FromContext(ctx).V(1).Info("Cannot read discovery; retrying", "err", err)
		}
		if err != nil || differs {
			step = 1
		}
		if c.failing.Swap(err != nil) != (err != nil) || differs {
			changed()
		}
		select {
		case <-ctx.Done():
			return
		case <-c.trigger:
			// Let a burst of changes end.
			time.Sleep(delays[0])
			step = 1
		case <-time.After(delays[step]):
			step = min(step+1, len(delays)-1)
		}
	}
}

func (c *catalog) refresh(ctx context.Context, isSettled func() bool) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	groups, resources, failed, err := c.client.GroupsAndMaybeResourcesWithContext(ctx)
	if err != nil {
		return false, err
	}
	if resources == nil {
		return false, errors.New("the cluster has no aggregated discovery")
	}
	kinds, down := readableKinds(groups, resources), sets.New[string]()
	for version := range failed {
		down.Insert(version.Group)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.kinds != nil && !isSettled() {
		return false, errors.New("kube-apiserver may be starting, and then leaves out kinds that it has")
	}
	// An API that is down has not gone: what was known of it stays.
	for _, kind := range c.kinds {
		if _, isDown := failed[kind.GroupVersion()]; isDown && c.kinds.IsPreferred(kind) {
			kinds = slices.Insert(kinds, 0, kind)
		} else if isDown {
			kinds = append(kinds, kind)
		}
	}
	slices.SortStableFunc(kinds, func(a, b input.Kind) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind))
	})
	if c.kinds != nil && slices.Equal(kinds, c.kinds) && down.Equal(c.down) {
		return false, nil
	}
	c.kinds, c.down = kinds, down
	c.preferred = slices.CompactFunc(slices.Clone(kinds), func(a, b input.Kind) bool { return a.GroupKind() == b.GroupKind() })
	return true, nil
}

// readableKinds lists the kinds that can be fetched and watched. A group lists its versions best first.
func readableKinds(groups *metav1.APIGroupList, resources map[schema.GroupVersion]*metav1.APIResourceList) input.Kinds {
	kinds := input.Kinds{}
	for _, group := range groups.Groups {
		for _, version := range group.Versions {
			groupVersion := schema.GroupVersion{Group: group.Name, Version: version.Version}
			list := resources[groupVersion]
			if list == nil {
				continue
			}
			for _, resource := range list.APIResources {
				if strings.Contains(resource.Name, "/") || !sets.New(resource.Verbs...).HasAll("get", "list", "watch") {
					continue
				}
				kinds = append(kinds, input.Kind{GroupVersionKind: groupVersion.WithKind(resource.Kind), Resource: resource.Name, Namespaced: resource.Namespaced})
			}
		}
	}
	return kinds
}
