// Package demand watches and polls the consumers in a cluster, to say which copies are in use.
// Of each consumer it keeps only the references.
package demand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"

	"github.com/kubemirage/kubemirage/internal/budget"
	"github.com/kubemirage/kubemirage/internal/informer"
	"github.com/kubemirage/kubemirage/internal/model/consumer"
	"github.com/kubemirage/kubemirage/internal/model/input"
)

// Need says what consumers are watched for.
type Need struct {
	// Demand needs every kind of consumer, Restart only the workloads that can roll, and Refresh only Pods.
	Demand, Restart, Refresh bool
}

// Config is what Consumers are made from.
type Config struct {
	Typed   kubernetes.Interface
	Dynamic dynamic.Interface
	// Kind looks a kind up in discovery.
	Kind func(schema.GroupVersionKind) (input.Kind, error)
	// Ledger has the room for references.
	Ledger *budget.Ledger
	// Changed is told of each reference that comes or goes. isNew is for one that has just been made.
	Changed func(namespace string, reference consumer.Reference, isNew bool)
	// MountChanged is told of each virtual object of a workload whose mounts, or whose labels for them, have changed.
	MountChanged func(namespace string, object consumer.Reference)
	// StubsChanged is called when Refusal may differ.
	StubsChanged func(namespace string)
	// StateChanged is called when State may differ.
	StateChanged func()
}

// Consumers is safe for concurrent use.
type Consumers struct {
	config Config

	mu      sync.RWMutex
	watches map[schema.GroupVersionResource]*informer.Informer[record]
}

// New watches nothing until Follow is called.
func New(config Config) *Consumers {
	return &Consumers{config: config, watches: map[schema.GroupVersionResource]*informer.Informer[record]{}}
}

// kinds returns those that a need has, and the CRDs of which discovery has yet to say whether they exist.
func (c *Consumers) kinds(need Need) (kinds []consumer.Kind, undiscovered []schema.GroupResource) {
	for _, k := range consumer.Kinds {
		switch isNeeded := need.Demand || need.Restart && k.Rolls() || need.Refresh && k.GroupVersionResource() == podResource; {
		case !isNeeded:
		case !k.IsCRD():
			kinds = append(kinds, k)
		default:
			if served, err := c.config.Kind(k.GroupKind().WithVersion("")); err == nil {
				k.Kind = served
				kinds = append(kinds, k)
			} else if errors.Is(err, input.ErrPending) {
				undiscovered = append(undiscovered, k.GroupResource())
			}
		}
	}
	return kinds, undiscovered
}

func (c *Consumers) listWatch(kind consumer.Kind, namespace string) *cache.ListWatch {
	if kind.IsCRD() {
		return informer.ListWatch(c.config.Dynamic.Resource(kind.GroupVersionResource()).Namespace(namespace))
	}
	return TypedListWatch(c.config.Typed, kind, namespace, fields.Everything())
}

// TypedListWatch reads one of Kubernetes' own kinds into its Go type.
func TypedListWatch(client kubernetes.Interface, kind consumer.Kind, namespace string, selector fields.Selector) *cache.ListWatch {
	return cache.NewFilteredListWatchFromClient(groupClient{client.CoreV1().RESTClient(), kind.GroupVersion()}, kind.Resource, namespace, func(options *metav1.ListOptions) {
		// An informer that reads one object again has a selector of its own.
		options.FieldSelector = cmp.Or(options.FieldSelector, selector.String())
	})
}

// groupClient points the core group's client at any built-in group, since it decodes them all.
type groupClient struct {
	core rest.Interface
	schema.GroupVersion
}

func (c groupClient) Get() *rest.Request {
	if c.Group == "" {
		return c.core.Get()
	}
	return c.core.Get().AbsPath("/apis", c.Group, c.Version)
}

// Follow starts the watches that are needed, and stops the others.
func (c *Consumers) Follow(ctx context.Context, running *sync.WaitGroup, need Need) {
	kinds, _ := c.kinds(need)
	c.mu.Lock()
	defer c.mu.Unlock()
	for resource, watch := range c.watches {
		if !slices.ContainsFunc(kinds, func(k consumer.Kind) bool { return k.GroupVersionResource() == resource }) {
			watch.Stop()
			delete(c.watches, resource)
			c.config.StateChanged()
		}
	}
	for _, k := range kinds {
		if c.watches[k.GroupVersionResource()] == nil {
			c.watches[k.GroupVersionResource()] = informer.Start(ctx, running, informer.Config[record]{
				Resource: k.GroupResource(), ListWatch: c.listWatch(k, metav1.NamespaceAll), Example: k.Example, Optional: true,
				Reduce: func(object metav1.Object) *record { return newRecord(k, object) },
				Room:   room(c.config.Ledger, k), Index: (*record).indexKeys, Changed: c.changed, StateChanged: c.config.StateChanged,
			})
		}
	}
}

func indexKey(namespace string, reference consumer.Reference) string {
	return namespace + "/" + reference.Kind + "/" + reference.Name
}

func (r *record) indexKeys() []string {
	if r.isStub() {
		return []string{stubsIn(r.namespace)}
	}
	keys := make([]string, len(r.references))
	for i, reference := range r.references {
		keys[i] = indexKey(r.namespace, reference)
	}
	return keys
}

func (c *Consumers) changed(before, after *record, isInitial bool) {
	report := func(in, notIn *record, isNew bool) {
		if in == nil {
			return
		}
		var others sets.Set[consumer.Reference]
		if notIn != nil {
			others = sets.New(notIn.references...)
		}
		for _, reference := range in.references {
			if !others.Has(reference) {
				c.config.Changed(in.namespace, reference, isNew)
			}
		}
	}
	report(after, before, !isInitial)
	report(before, after, false)
	c.reportMounts(before, after)
	if before.isStub() != after.isStub() {
		c.config.StubsChanged(cmp.Or(after, before).namespace)
	}
}

// State is what keeps the consumers of a need from being known.
type State struct {
	// Unlisted are the resources that have yet to be listed, and Forbidden those that the server may not watch.
	Unlisted, Forbidden []schema.GroupResource
}

// IsKnown reports whether every consumer has been seen.
func (s State) IsKnown() bool { return len(s.Unlisted)+len(s.Forbidden) == 0 }

// State makes no request.
func (c *Consumers) State(need Need) (s State) {
	kinds, undiscovered := c.kinds(need)
	s.Unlisted = undiscovered
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, k := range kinds {
		switch watch := c.watches[k.GroupVersionResource()]; {
		case watch != nil && watch.Forbidden():
			s.Forbidden = append(s.Forbidden, k.GroupResource())
		case watch == nil || !watch.Synced():
			s.Unlisted = append(s.Unlisted, k.GroupResource())
		}
	}
	return s
}

// Refers reports whether a consumer that has been seen has a reference.
func (c *Consumers) Refers(namespace string, reference consumer.Reference) bool {
	key := indexKey(namespace, reference)
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, watch := range c.watches {
		if len(watch.Indexed(key)) > 0 {
			return true
		}
	}
	return false
}

// MayHaveWorkloads is false only if it is known that no Deployment, StatefulSet or DaemonSet has a reference.
func (c *Consumers) MayHaveWorkloads(namespace string, reference consumer.Reference) bool {
	return c.mayHave(namespace, reference, func(*record) bool { return true })
}

// MayHaveRunningWorkloads is MayHaveWorkloads for an object that is absent. It leaves out those that must be waiting for it.
func (c *Consumers) MayHaveRunningWorkloads(namespace string, reference consumer.Reference) bool {
	return c.mayHave(namespace, reference, func(r *record) bool { return r.mayPrecede })
}

func (c *Consumers) mayHave(namespace string, reference consumer.Reference, counts func(*record) bool) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.ContainsFunc(consumer.Kinds, func(k consumer.Kind) bool {
		watch := c.watches[k.GroupVersionResource()]
		return k.Rolls() && (watch == nil || !watch.Synced() || watch.Forbidden() ||
			len(watch.Indexed(stubsIn(namespace))) > 0 || slices.ContainsFunc(watch.Indexed(indexKey(namespace, reference)), counts))
	})
}

// pageSize is small, since each consumer can take a megabyte.
const pageSize = 50

// Each lists consumers, and holds only a page or two of them at a time.
func Each(ctx context.Context, of *cache.ListWatch, options metav1.ListOptions, visit func(metav1.Object)) error {
	pages := pager.ListPager{PageSize: pageSize, PageFn: of.ListWithContext}
	return pages.EachListItem(ctx, options, func(item runtime.Object) error {
		visit(item.(metav1.Object))
		return nil
	})
}

// Past manyNamespaces, one list of the whole cluster is cheaper than one of each.
const manyNamespaces = 50

// dropReferred lists consumers, and takes what they refer to out of a set. Each kind is listed only where something is left.
func (c *Consumers) dropReferred(ctx context.Context, objects sets.Set[object]) error {
	kinds, undiscovered := c.kinds(Need{Demand: true})
	for _, k := range kinds {
		namespaces := sets.New[string]()
		for o := range objects {
			namespaces.Insert(o.namespace)
		}
		if len(namespaces) > manyNamespaces {
			namespaces = sets.New(metav1.NamespaceAll)
		}
		for namespace := range namespaces {
			err := Each(ctx, c.listWatch(k, namespace), metav1.ListOptions{}, func(listed metav1.Object) {
				for _, reference := range k.References(listed) {
					objects.Delete(object{listed.GetNamespace(), reference})
				}
			})
			if err != nil {
				return fmt.Errorf("listing %s: %w", k.Resource, err)
			}
		}
	}
	if len(undiscovered) > 0 && len(objects) > 0 {
		return input.ErrPending
	}
	return nil
}
