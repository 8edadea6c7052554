package copier

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/controller/work"
	"github.com/kubemirage/kubemirage/internal/engine"
	"github.com/kubemirage/kubemirage/internal/model/consumer"
)

// copyKey names one copy, whether or not it exists.
type copyKey struct {
	kind            schema.GroupKind
	namespace, name string
}

func keyOfReference(namespace string, reference consumer.Reference) copyKey {
	return copyKey{schema.GroupKind{Kind: reference.Kind}, namespace, reference.Name}
}

func (k copyKey) reference() consumer.Reference {
	return consumer.Reference{Kind: k.kind.Kind, Name: k.name}
}

// item is a copy in a queue.
type item struct {
	copyKey
	lane string
}

func itemFor(definition engine.Key, key copyKey) item { return item{key, laneOf(definition)} }

// laneOf gives each ClusterProjection a lane, and one to each namespace's Projections together.
func laneOf(definition engine.Key) string {
	if definition.Namespace == "" {
		return "/" + definition.Name
	}
	return definition.Namespace
}

type copyQueue = work.Queue[item]

func newCopyQueue(name string) copyQueue {
	return work.NewFairQueue(work.Copier, name, func(next item) string { return next.lane })
}
