package consumer

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubemirage/kubemirage/internal/input"
)

// Use says whether anything in its namespace refers to a copy.
type Use int

// The values of Use.
const (
	// UseUnknown means that no reference has been seen, but that not all consumers are watched.
	UseUnknown Use = iota
	Used
	Unused
)

// CanReferTo reports whether consumers can refer to a kind.
func CanReferTo(kind schema.GroupKind) bool { return kind.Group == "" && IsReferable(kind.Kind) }

const (
	// pollInterval is how often references that no watch shows are looked for again.
	pollInterval = 20 * time.Second
	// Past manyNamespaces, one list of the whole cluster is cheaper than one of each.
	manyNamespaces = 50
	pollTimeout    = 5 * time.Minute
)

// object is a ConfigMap, Secret or ServiceAccount.
type object struct {
	namespace string
	Reference
}

// Demand says which copies are in use. It is safe for concurrent use.
type Demand struct {
	consumers *Consumers

	mu sync.Mutex
	// found has the copies that a list showed to be in use while consumers were not watched.
	found sets.Set[object]
}

// NewDemand returns the demand of these consumers.
func NewDemand(consumers *Consumers) *Demand {
	return &Demand{consumers: consumers, found: sets.New[object]()}
}

// Use makes no request.
func (d *Demand) Use(namespace *input.Namespace, kind schema.GroupKind, name string) Use {
	reference := Reference{kind.Kind, name}
	if Demands(namespace.Annotations, name) || CanReferTo(kind) && d.consumers.Refers(namespace.Name, reference) {
		return Used
	}
	if d.consumers.State(Need{Demand: CanReferTo(kind)}).IsKnown() {
		return Unused
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.found.Has(object{namespace.Name, reference}) {
		return Used
	}
	return UseUnknown
}

// UsedNow asks the cluster whether a consumer refers to a copy, and Use then knows of it.
// A consumer that the server may not list counts as one that does.
func (d *Demand) UsedNow(ctx context.Context, namespace string, kind schema.GroupKind, name string) (bool, error) {
	if !CanReferTo(kind) {
		return false, nil
	}
	wanted := object{namespace, Reference{kind.Kind, name}}
	unused := sets.New(wanted)
	switch err := d.consumers.dropReferred(ctx, namespace, unused); {
	case err == nil && unused.Has(wanted):
		return false, nil
	case err != nil && !apierrors.IsForbidden(err):
		return false, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.found.Insert(wanted)
	return true, nil
}

// Poll keeps what UsedNow found up to date until the context ends, for the copies that are held.
// That spares a watch of every Pod for the sake of a few copies.
func (d *Demand) Poll(ctx context.Context, isHeld func(namespace string, reference Reference) bool) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, pollTimeout)
		defer cancel()
		for namespace, objects := range d.toPoll(isHeld) {
			if d.consumers.dropReferred(ctx, namespace, objects) == nil {
				d.forget(objects)
			}
		}
	}, pollInterval)
}

// toPoll groups the copies by the namespace to list, and forgets those that need no list.
func (d *Demand) toPoll(isHeld func(string, Reference) bool) map[string]sets.Set[object] {
	isWatched := d.consumers.State(Need{Demand: true}).IsKnown()
	d.mu.Lock()
	defer d.mu.Unlock()
	byNamespace := map[string]sets.Set[object]{}
	for o := range d.found {
		switch {
		case isWatched || !isHeld(o.namespace, o.Reference):
			d.found.Delete(o)
		case byNamespace[o.namespace] == nil:
			byNamespace[o.namespace] = sets.New(o)
		default:
			byNamespace[o.namespace].Insert(o)
		}
	}
	if len(byNamespace) > manyNamespaces {
		return map[string]sets.Set[object]{metav1.NamespaceAll: d.found.Clone()}
	}
	return byNamespace
}

func (d *Demand) forget(objects sets.Set[object]) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.found.Delete(objects.UnsortedList()...)
}
