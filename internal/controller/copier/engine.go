package copier

import (
	"context"
	"iter"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubemirage/kubemirage/internal/engine"
	"github.com/kubemirage/kubemirage/internal/informer"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
)

const pollInterval = 50 * time.Millisecond

// Engine is all that the copier asks of *engine.Results, which documents the methods.
// Only Run sees the whole; each part of the copier gets the side that it needs.
type Engine interface {
	results
	sources
	Subscribe(changed func(engine.Key)) (cancel func())
	SubscribeTargets(changed func(spec *resolve.Definition, namespaces iter.Seq[string], count int)) (cancel func())
}

// results says what each definition gives in each namespace.
type results interface {
	SyncState() informer.SyncState
	Definition(key engine.Key) *resolve.Definition
	Target(spec *resolve.Definition, namespace string) engine.Target
	TargetNames(spec *resolve.Definition) []string
	Namespace(name string) *input.Namespace
	DefinitionKeys() []engine.Key
	Report(key engine.Key) (engine.Report, bool)
	StoredKind(kind schema.GroupVersionKind) (input.Kind, error)
}

// sources knows stored objects: which of them definitions read, and may still read.
type sources interface {
	LooksFor(spec *resolve.Definition, kind schema.GroupKind, namespace, name string) bool
	IsSource(kind input.Kind, object *input.Meta) (bool, error)
	IsWithdrawn(kind schema.GroupKind, namespace, name, record string) bool
	HasOwnerlessCopies(kind input.Kind) bool
}

// awaitCurrent holds work back during an outage, when the engine's answers may be out of date.
func awaitCurrent(ctx context.Context, r results) error {
	if !r.SyncState().Current {
		_ = wait.PollUntilContextCancel(ctx, pollInterval, false, func(context.Context) (bool, error) { return r.SyncState().Current, nil })
	}
	return ctx.Err()
}
