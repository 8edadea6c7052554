package engine

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubemirage/kubemirage/internal/engine/store"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/resolve"
)

// state is what the engine knows of each definition. One lock guards its parts, since a change, or the end
// of a job, must update them all in one step. It is never held while resolving, or while the store commits.
type state struct {
	sync.RWMutex
	inputs *inputs
	limits Limits

	definitions map[Key]*definition
	// byNamespace has each namespace's Projections, oldest first, and the ClusterProjections under the empty name.
	byNamespace map[string][]*definition
	dependents  dependencyIndex
	scheduler   *scheduler
	subscribers subscribers
	// reasons counts the resolutions by their reason.
	reasons     map[string]int
	unreachable unreachableCounts
}

func newState(in *inputs, limits Limits) *state {
	return &state{
		inputs: in, limits: limits, definitions: map[Key]*definition{}, byNamespace: map[string][]*definition{},
		dependents: dependencyIndex{}, scheduler: newScheduler(&in.namespaces), subscribers: subscribers{}, reasons: map[string]int{},
	}
}

func (s *state) addDefinition(spec *resolve.Definition) {
	d := &definition{key: KeyOf(spec), virtualKind: spec.VirtualKind, virtualName: spec.VirtualName, spec: spec, loading: !s.inputs.listed.Load()}
	d.results.isClusterWide = d.isClusterWide()
	s.definitions[d.key] = d
	s.inputs.write(func() { s.inputs.claims.add(d) })
	insertByPrecedence(s.byNamespace, d)
	s.applyLimits(d.key.Namespace)
	s.claimChanged(d)
}

func (s *state) deleteDefinition(d *definition) {
	d.deleted = true
	delete(s.definitions, d.key)
	s.inputs.write(func() { s.inputs.claims.remove(d) })
	removeFromNamespace(s.byNamespace, d)
	s.applyLimits(d.key.Namespace)
	for index := range d.results.byIndex {
		s.setResolution(d, index, nil)
	}
	s.scheduler.startOver(d)
	s.claimChanged(d)
}

// claimChanged resolves again all whose outcome depends on who holds a definition's virtual name.
func (s *state) claimChanged(d *definition) {
	competing := s.inputs.claims.of(d.spec)
	if !d.isClusterWide() {
		competing = competitors{"": competing[""], d.key.Namespace: competing[d.key.Namespace]}
	}
	for _, other := range competing.all() {
		switch {
		case d.isClusterWide() || !other.isClusterWide():
			s.scheduler.startOver(other)
		case resolve.ComparePrecedence(d.spec, other.spec) < 0:
			// A Projection must not void a ClusterProjection's work in other namespaces.
			s.scheduler.markDirty(other, d.key.Namespace)
		default:
			continue
		}
		// What it takes over from a definition that is still loading is still loading.
		other.loading = other.loading || d.loading
	}
	s.inputChanged(change{inputKind: claimsOf(d.spec.VirtualKind), namespace: d.key.Namespace, name: d.spec.VirtualName})
}

// definitionsIn returns those that could target a namespace.
func (s *state) definitionsIn(namespace string) []*definition {
	return slices.Concat(s.byNamespace[""], s.byNamespace[namespace])
}

// removeNamespace returns the tables in which it has staged the removal of the namespace's objects.
func (s *state) removeNamespace(name string) (tables []*store.Table) {
	namespace, index := s.inputs.namespaces.get(name)
	if namespace == nil {
		return nil
	}
	for _, d := range s.definitionsIn(name) {
		delete(d.waits.removals, name)
		if d.results.at(index) != nil {
			s.setResolution(d, index, nil)
			s.subscribers.notifyTargets(d.spec, []task{{namespace: namespace}})
			s.resolutionsChanged(d)
		}
	}
	for _, served := range s.inputs.kinds {
		served.table.StageRemoval(namespace)
		tables = append(tables, served.table)
	}
	s.inputs.write(func() { s.inputs.namespaces.remove(name) })
	s.inputChanged(change{inputKind: allNamespaces, namespace: name})
	return tables
}

func (s *state) addKind(kind *kinds.Kind) {
	table := store.NewTable(func(namespace string, moment time.Time) bool { return s.caughtUp(kind.GroupKind, namespace, moment) })
	for _, competing := range s.inputs.claims[kind.GroupKind] {
		for _, d := range competing.all() {
			d.loading = true
			d.results.setSpec(nil)
			s.scheduler.startOver(d)
		}
	}
	s.inputs.write(func() { s.inputs.kinds[kind.GroupKind] = &servedKind{kind, table, &atomic.Bool{}} })
}

// inputChanged must follow every change to what a resolution can read.
func (s *state) inputChanged(c change) {
	// A job's dependencies are stored only when it ends, so the change is applied to it again then.
	for j := range s.scheduler.running {
		j.missed = append(j.missed, c)
	}
	s.invalidate(c, nil)
}

// invalidate queues what a change affects, in every definition or only in one.
func (s *state) invalidate(c change, only *definition) {
	for d, inAnyTarget := range s.dependents.near(c, only) {
		s.scheduler.markDirty(d, d.affectedBy(c, inAnyTarget, &s.inputs.namespaces)...)
	}
}

// setResolution stores one in place of the last, and keeps the indexes and counts that follow from it.
func (s *state) setResolution(d *definition, index int, next *resolution) {
	last := d.results.at(index)
	if last == next {
		return
	}
	if next != nil {
		s.dependents.add(d, next)
	}
	if last != nil {
		s.dependents.remove(d, last)
	}
	d.waits.count(next, 1)
	d.waits.count(last, -1)
	if before, after := last.reason(), next.reason(); before != after {
		s.reasons[before]--
		s.reasons[after]++
		s.unreachable.count(d, last, next)
	}
	d.results.set(index, next)
}

// resolutionsChanged must follow any change to a definition's resolutions.
func (s *state) resolutionsChanged(d *definition) {
	d.waits.review()
	if len(d.waits.pending) == 0 && d.isResolved() {
		d.loading = false
	}
	if d.busySince().IsZero() {
		s.scheduler.busy.Delete(d)
	}
	if !d.deleted {
		s.subscribers.notify(d.key)
	}
}
