package engine

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubemirage/kubemirage/internal/budget"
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
	memory *budget.Ledger
	// histories counts the bytes in those of all tables.
	histories atomic.Int64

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

func newState(in *inputs, limits Limits, memory *budget.Ledger) *state {
	return &state{
		inputs: in, limits: limits, memory: memory, definitions: map[Key]*definition{}, byNamespace: map[string][]*definition{},
		dependents: dependencyIndex{}, scheduler: newScheduler(), subscribers: subscribers{}, reasons: map[string]int{},
	}
}

func (s *state) addDefinition(spec *resolve.Definition) {
	d := &definition{key: KeyOf(spec), virtualKind: spec.VirtualKind, virtualName: spec.VirtualName, tenant: spec.Tenant(), spec: spec, loading: !s.inputs.listed.Load()}
	d.work = work{definition: d, namespace: spec.Namespace}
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
	s.count(d, d.resolutions.clear())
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
	namespace := s.inputs.namespaces.byName[name]
	if namespace == nil {
		return nil
	}
	for _, d := range s.definitionsIn(name) {
		delete(d.waits.removals, name)
		if d.resolutions.in(name) != nil {
			gone := []assignment{{namespace: namespace}}
			s.assign(d, d.resolutions.common, gone)
			s.subscribers.notifyTargets(d.spec, gone, nil)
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
	table := store.NewTable(func(namespace string, moment time.Time) bool { return s.caughtUp(kind.GroupKind, namespace, moment) }, &s.histories)
	for _, competing := range s.inputs.claims[kind.GroupKind] {
		for _, d := range competing.all() {
			d.loading = true
			d.resolutions.setSpec(nil)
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
		common, namespaces := d.affectedBy(c, inAnyTarget)
		if common {
			s.scheduler.markCommonDirty(d)
		}
		s.scheduler.markDirty(d, namespaces...)
	}
}

// assign stores resolutions in place of the last.
func (s *state) assign(d *definition, common *resolution, assignments []assignment) {
	s.count(d, d.resolutions.assign(common, assignments))
}

// count keeps the indexes and counts that follow from how many namespaces have each resolution.
func (s *state) count(d *definition, uses map[*resolution]int) {
	// Gains come first, so that what the old and the new have in common stays.
	for _, sign := range []int{1, -1} {
		for r, more := range uses {
			if more*sign <= 0 {
				continue
			}
			s.dependents.count(d, r, more)
			s.reasons[r.reason()] += more
			s.unreachable.count(d, r, more)
			d.waits.count(r, more)
			r.charge.count(more)
		}
	}
}

// resolutionsChanged must follow any change to a definition's resolutions.
func (s *state) resolutionsChanged(d *definition) {
	d.waits.review()
	if d.loading && len(d.waits.pending) == 0 && d.isResolvedEverywhere(false) {
		d.loading = false
	}
	if !d.isBusy() {
		s.scheduler.busy.Delete(d)
	}
	if !d.deleted {
		s.subscribers.notify(d.key)
	}
}
