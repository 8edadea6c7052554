package engine

import (
	"iter"
	"sync"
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
	// spec is written under the lock of inputs too.
	spec    *resolve.Definition
	deleted bool
	// loading means that other replicas serve its objects, and this one does not yet.
	loading bool
	debug   bool

	work         work
	results      results
	waits        waits
	dependencies map[string]*dependencySet // by signature
	quota        quota
}

func (d *definition) isClusterWide() bool { return d.key.Namespace == "" }

func (d *definition) isResolved() bool { return d.results.spec == d.spec }

// busySince is when the oldest change arrived that the definition's objects do not show yet, or zero.
func (d *definition) busySince() time.Time {
	return earliest(d.work.queuedSince, d.work.runningSince, d.waits.since)
}

// resolutions yields what the definition gives in each of its target namespaces.
func (d *definition) resolutions(namespaces *namespaceTable) iter.Seq2[string, *resolution] {
	return func(yield func(string, *resolution) bool) {
		for index, r := range d.results.byIndex {
			if r == nil {
				continue
			}
			namespace := d.key.Namespace
			if d.isClusterWide() {
				namespace = namespaces.byIndex[index].Name
			}
			if !yield(namespace, r) {
				return
			}
		}
	}
}

// results holds a definition's resolutions. Writers take its lock for each write, beside that of state, so that a request needs only this one.
type results struct {
	isClusterWide bool

	mu sync.RWMutex
	// spec is the one that was last resolved in all namespaces.
	spec *resolve.Definition
	// byIndex has one element for a Projection, and one for each namespace's index for a ClusterProjection.
	byIndex []*resolution
}

// at is nil for a namespace that is not a target. The caller holds a lock.
func (rs *results) at(index int) *resolution {
	if !rs.isClusterWide {
		index = 0
	}
	if index < len(rs.byIndex) {
		return rs.byIndex[index]
	}
	return nil
}

// of is at, and is also nil until a spec has been resolved.
func (rs *results) of(spec *resolve.Definition, index int) *resolution {
	rs.mu.RLock()
	defer rs.mu.RUnlock()
	if rs.spec != spec {
		return nil
	}
	return rs.at(index)
}

func (rs *results) set(index int, next *resolution) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if !rs.isClusterWide {
		index = 0
	}
	if missing := index + 1 - len(rs.byIndex); missing > 0 {
		rs.byIndex = append(rs.byIndex, make([]*resolution, missing)...)
	}
	rs.byIndex[index] = next
}

func (rs *results) setSpec(spec *resolve.Definition) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.spec = spec
}
