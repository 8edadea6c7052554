package consumer

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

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

// Demand says which copies are in use. It is safe for concurrent use.
type Demand struct {
	consumers *Consumers
}

// NewDemand returns the demand of these consumers.
func NewDemand(consumers *Consumers) *Demand { return &Demand{consumers: consumers} }

// Use makes no request.
func (d *Demand) Use(namespace *input.Namespace, kind schema.GroupKind, name string) Use {
	if Demands(namespace.Annotations, name) || CanReferTo(kind) && d.consumers.Refers(namespace.Name, Reference{kind.Kind, name}) {
		return Used
	}
	if known, _ := d.consumers.State(Need{Demand: CanReferTo(kind)}); known {
		return Unused
	}
	return UseUnknown
}

// UsedNow asks the cluster whether a consumer refers to a copy.
func (d *Demand) UsedNow(ctx context.Context, namespace string, kind schema.GroupKind, name string) (bool, error) {
	if !CanReferTo(kind) {
		return false, nil
	}
	return d.consumers.RefersNow(ctx, namespace, Reference{kind.Kind, name})
}
