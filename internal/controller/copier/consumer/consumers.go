package consumer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"

	"github.com/kubemirage/kubemirage/internal/controller/copier/follow"
	"github.com/kubemirage/kubemirage/internal/model/input"
)

var gatewayKind = schema.GroupVersionKind{Group: "gateway.networking.k8s.io", Kind: "Gateway"}

// Need says what consumers are watched for.
type Need struct {
	// Demand needs every kind of consumer, and Restart only the workloads that can roll.
	Demand, Restart bool
}

// Config is what Consumers are made from.
type Config struct {
	Typed   kubernetes.Interface
	Dynamic dynamic.Interface
	// Kind looks a kind up in discovery.
	Kind func(schema.GroupVersionKind) (input.Kind, error)
	// Changed is told of each reference that comes or goes. isNew is for one that has just been made.
	Changed func(namespace string, reference Reference, isNew bool)
	// StateChanged is called when State may differ.
	StateChanged func()
}

// Consumers is safe for concurrent use.
type Consumers struct {
	config  Config
	builtIn []kind

	mu      sync.RWMutex
	watches map[schema.GroupVersionResource]*follow.Watch[record]
}

// kind is one kind of consumer.
type kind struct {
	resource  schema.GroupVersionResource
	example   runtime.Object
	listWatch func(namespace string) *cache.ListWatch
	rolls     bool
}

// New watches nothing until Follow is called.
func New(config Config) *Consumers {
	typed := func(client rest.Interface, resource string, example runtime.Object, rolls bool) kind {
		return kind{client.APIVersion().WithResource(resource), example, func(namespace string) *cache.ListWatch {
			return cache.NewListWatchFromClient(client, resource, namespace, fields.Everything())
		}, rolls}
	}
	core, apps, batch := config.Typed.CoreV1().RESTClient(), config.Typed.AppsV1().RESTClient(), config.Typed.BatchV1().RESTClient()
	return &Consumers{config: config, watches: map[schema.GroupVersionResource]*follow.Watch[record]{}, builtIn: []kind{
		typed(apps, "deployments", &appsv1.Deployment{}, true),
		typed(apps, "statefulsets", &appsv1.StatefulSet{}, true),
		typed(apps, "daemonsets", &appsv1.DaemonSet{}, true),
		typed(apps, "replicasets", &appsv1.ReplicaSet{}, false),
		typed(batch, "jobs", &batchv1.Job{}, false),
		typed(batch, "cronjobs", &batchv1.CronJob{}, false),
		typed(core, "serviceaccounts", &corev1.ServiceAccount{}, false),
		typed(config.Typed.NetworkingV1().RESTClient(), "ingresses", &networkingv1.Ingress{}, false),
		// Pods are the most to list, so they come last.
		typed(core, "pods", &corev1.Pod{}, false),
	}}
}

// kinds returns those that a need has, and whether discovery has said if Gateways are among them.
func (c *Consumers) kinds(need Need) (kinds []kind, complete bool) {
	if !need.Demand {
		return slices.DeleteFunc(slices.Clone(c.builtIn), func(k kind) bool { return !k.rolls || !need.Restart }), true
	}
	gateway, err := c.config.Kind(gatewayKind)
	if err != nil {
		return c.builtIn, !errors.Is(err, input.ErrPending)
	}
	resource := gateway.GroupVersion().WithResource(gateway.Resource)
	return append(slices.Clip(c.builtIn), kind{resource: resource, example: &unstructured.Unstructured{}, listWatch: func(namespace string) *cache.ListWatch {
		return follow.ListWatch(c.config.Dynamic.Resource(resource).Namespace(namespace))
	}}), true
}

// Follow starts the watches that are needed, and stops the others.
func (c *Consumers) Follow(ctx context.Context, running *sync.WaitGroup, need Need) {
	kinds, _ := c.kinds(need)
	c.mu.Lock()
	defer c.mu.Unlock()
	for resource, watch := range c.watches {
		if !slices.ContainsFunc(kinds, func(k kind) bool { return k.resource == resource }) {
			watch.Stop()
			delete(c.watches, resource)
			c.config.StateChanged()
		}
	}
	for _, k := range kinds {
		if c.watches[k.resource] == nil {
			c.watches[k.resource] = follow.Start(ctx, running, follow.Config[record]{
				Resource: k.resource.GroupResource(), ListWatch: k.listWatch(metav1.NamespaceAll), Example: k.example,
				Reduce: newRecord, Index: (*record).indexKeys, Changed: c.changed, StateChanged: c.config.StateChanged,
			})
		}
	}
}

func indexKey(namespace string, reference Reference) string {
	return namespace + "/" + reference.Kind + "/" + reference.Name
}

func (r *record) indexKeys() []string {
	keys := make([]string, len(r.references))
	for i, reference := range r.references {
		keys[i] = indexKey(r.Namespace, reference)
	}
	return keys
}

func (c *Consumers) changed(before, after *record, isInitial bool) {
	report := func(in, notIn *record, isNew bool) {
		if in == nil {
			return
		}
		for _, reference := range in.references {
			if notIn == nil || !slices.Contains(notIn.references, reference) {
				c.config.Changed(in.Namespace, reference, isNew)
			}
		}
	}
	report(after, before, !isInitial)
	report(before, after, false)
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
	kinds, complete := c.kinds(need)
	if !complete {
		s.Unlisted = append(s.Unlisted, schema.GroupResource{Group: gatewayKind.Group, Resource: "gateways"})
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, k := range kinds {
		switch watch := c.watches[k.resource]; {
		case watch != nil && watch.Forbidden():
			s.Forbidden = append(s.Forbidden, k.resource.GroupResource())
		case watch == nil || !watch.Synced():
			s.Unlisted = append(s.Unlisted, k.resource.GroupResource())
		}
	}
	return s
}

// Refers reports whether a consumer that has been seen has a reference.
func (c *Consumers) Refers(namespace string, reference Reference) bool {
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
func (c *Consumers) MayHaveWorkloads(namespace string, reference Reference) bool {
	return c.mayHave(namespace, reference, func(*record) bool { return true })
}

// MayHaveRunningWorkloads is MayHaveWorkloads for an object that is absent. It leaves out those that must be waiting for it.
func (c *Consumers) MayHaveRunningWorkloads(namespace string, reference Reference) bool {
	return c.mayHave(namespace, reference, func(r *record) bool { return r.mayPrecede })
}

func (c *Consumers) mayHave(namespace string, reference Reference, counts func(*record) bool) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.ContainsFunc(c.builtIn, func(k kind) bool {
		watch := c.watches[k.resource]
		return k.rolls && (watch == nil || !watch.Synced() || watch.Forbidden() || slices.ContainsFunc(watch.Indexed(indexKey(namespace, reference)), counts))
	})
}

// Past manyNamespaces, one list of the whole cluster is cheaper than one of each.
const manyNamespaces = 50

// dropReferred lists consumers, and takes what they refer to out of a set. Each kind is listed only where something is left.
func (c *Consumers) dropReferred(ctx context.Context, objects sets.Set[object]) error {
	kinds, complete := c.kinds(Need{Demand: true})
	for _, k := range kinds {
		namespaces := sets.New[string]()
		for o := range objects {
			namespaces.Insert(o.namespace)
		}
		if len(namespaces) > manyNamespaces {
			namespaces = sets.New(metav1.NamespaceAll)
		}
		for namespace := range namespaces {
			err := pager.New(k.listWatch(namespace).ListWithContext).EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
				consumer := item.(metav1.Object)
				for _, reference := range References(consumer) {
					objects.Delete(object{consumer.GetNamespace(), reference})
				}
				return nil
			})
			if err != nil {
				return fmt.Errorf("listing %s: %w", k.resource.Resource, err)
			}
		}
	}
	if !complete && len(objects) > 0 {
		return input.ErrPending
	}
	return nil
}
