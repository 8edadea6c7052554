package engine

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/resolve"
)

// The kinds in a Key.
const (
	KindProjection        = "Projection"
	KindClusterProjection = "ClusterProjection"
	KindShare             = "Share"
	KindSourceCluster     = "SourceCluster"
)

// Key names a definition, a Share or a SourceCluster.
type Key struct {
	Kind, Namespace, Name string
}

// KeyOf names a definition.
func KeyOf(spec *resolve.Definition) Key { return Key{spec.Kind, spec.Namespace, spec.Name} }

// definition is the engine's state for one definition, for as long as it claims one virtual name.
//
// It is idle until something that it depends on changes. It is then queued, with the namespaces to resolve
// again, and running while a job has it. After the job it is idle again, or waiting: for a source that is being
// fetched, or for a removal to be confirmed. It can be queued again while it runs or waits, and in all three
// states it counts as busy. A deleted definition has one last job, which removes its objects.
type definition struct {
	key         Key
	virtualKind schema.GroupKind
	virtualName string
	tenant      string
	// spec is written under the lock of inputs too.
	spec    *resolve.Definition
	deleted bool
	// loading means that other replicas serve its objects, and this one does not yet.
	loading bool
	debug   bool

	// revision counts the changes that make a running job worthless.
	revision int
	work     work
	// handedOver has the work of a ClusterProjection that is left to the lanes of namespaces, by namespace.
	handedOver   map[string]*work
	resolutions  resolutions
	waits        waits
	dependencies map[string]*dependencySet // by signature
	quota        quota
}

func (d *definition) isClusterWide() bool { return d.key.Namespace == "" }

// isResolved leaves aside the namespaces that were handed over.
func (d *definition) isResolved() bool { return d.resolutions.spec == d.spec }

func (d *definition) isResolvedIn(namespace string) bool {
	own := d.handedOver[namespace]
	return d.isResolved() && (own == nil || !own.isFirst)
}

// isResolvedEverywhere can pass over the namespaces that are late by their own cost.
func (d *definition) isResolvedEverywhere(exceptOverdue bool) bool {
	for _, own := range d.handedOver {
		if own.isFirst && !(exceptOverdue && own.isOverdue()) {
			return false
		}
	}
	return d.isResolved()
}

// isDirty reports whether a job for the namespace is queued.
func (d *definition) isDirty(namespace string) bool {
	w, own := &d.work, d.handedOver[namespace]
	return w.allDirty || w.dirty.Has(namespace) || w.commonDirty && d.resolutions.audience.Find(namespace) != nil || own != nil && own.isQueued()
}

func (d *definition) isBusy() bool {
	return !d.work.since().IsZero() || len(d.handedOver) > 0 || !d.waits.isEmpty()
}

// busySince is when the oldest change arrived that the definition's object in a namespace does not show yet, or zero.
// The empty namespace stands for all but those that are late by their own cost.
func (d *definition) busySince(namespace string) time.Time {
	if namespace != "" {
		return earliest(d.work.since(), d.handedOver[namespace].since(), d.waitingSince(namespace))
	}
	since := earliest(d.work.since(), d.waits.since())
	for _, own := range d.handedOver {
		if !own.isOverdue() {
			since = earliest(since, own.since())
		}
	}
	return since
}

// waitingSince is zero unless the namespace waits for a source, or for a removal.
func (d *definition) waitingSince(namespace string) time.Time {
	if r := d.resolutions.in(namespace); r.isPending() {
		return earliest(r.wait.since, d.waits.removals[namespace].changed)
	}
	return d.waits.removals[namespace].changed
}
