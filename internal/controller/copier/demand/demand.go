package demand

import (
	"context"
	"maps"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubemirage/kubemirage/internal/model/consumer"
	"github.com/kubemirage/kubemirage/internal/model/input"
)

// Use says whether anything in its namespace refers to a copy.
type Use int

// The values of Use.
const (
	// UseUnknown means that no reference has been seen, but that not all consumers are watched, or there is no room for one.
	UseUnknown Use = iota
	Used
	Unused
)

// CanReferTo reports whether consumers can refer to a kind.
func CanReferTo(kind schema.GroupKind) bool {
	return kind.Group == "" && consumer.IsReferable(kind.Kind)
}

const (
	// pollInterval is how often references that no watch shows are looked for again.
	pollInterval = 20 * time.Second
	pollTimeout  = 5 * time.Minute
)

// object is a ConfigMap, Secret or ServiceAccount.
type object struct {
	namespace string
	consumer.Reference
}

// Tracker says which copies are in use. It is safe for concurrent use.
type Tracker struct {
	consumers *Consumers

	mu sync.Mutex
	// found has the copies that a list showed to be in use while consumers were not watched.
	found sets.Set[object]
}

// NewTracker returns a Tracker of these consumers.
func NewTracker(consumers *Consumers) *Tracker {
	return &Tracker{consumers: consumers, found: sets.New[object]()}
}

// Use makes no request.
func (d *Tracker) Use(namespace *input.Namespace, kind schema.GroupKind, name string) Use {
	reference := consumer.Reference{Kind: kind.Kind, Name: name}
	if consumer.Demands(namespace.Annotations, name) || CanReferTo(kind) && d.consumers.Refers(namespace.Name, reference) {
		return Used
	}
	if !CanReferTo(kind) || d.consumers.State(Need{Demand: true}).IsKnown() && d.consumers.Refusal(namespace.Name) == nil {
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
func (d *Tracker) UsedNow(ctx context.Context, namespace string, kind schema.GroupKind, name string) (bool, error) {
	if !CanReferTo(kind) {
		return false, nil
	}
	wanted := object{namespace, consumer.Reference{Kind: kind.Kind, Name: name}}
	unused := sets.New(wanted)
	switch err := d.consumers.dropReferred(ctx, unused); {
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
func (d *Tracker) Poll(ctx context.Context, isHeld func(namespace string, reference consumer.Reference) bool) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, pollTimeout)
		defer cancel()
		if unused := d.toPoll(isHeld); d.consumers.dropReferred(ctx, unused) == nil {
			d.forget(unused)
		}
	}, pollInterval)
}

// toPoll forgets the copies that need no list, and returns the others.
func (d *Tracker) toPoll(isHeld func(string, consumer.Reference) bool) sets.Set[object] {
	isWatched := d.consumers.State(Need{Demand: true}).IsKnown()
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.found, func(o object, _ sets.Empty) bool {
		return isWatched && d.consumers.Refusal(o.namespace) == nil || !isHeld(o.namespace, o.Reference)
	})
	return d.found.Clone()
}

func (d *Tracker) forget(objects sets.Set[object]) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.found.Delete(objects.UnsortedList()...)
}
