package copier

import (
	"slices"

	"github.com/kubemirage/kubemirage/internal/controller/copier/consumer"
	"github.com/kubemirage/kubemirage/internal/controller/copier/decision"
	"github.com/kubemirage/kubemirage/internal/engine"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// state is all that the decision on a copy goes by. It changes nothing.
func (s *copySync) state(writer *claim) decision.State {
	state := decision.State{HasWriter: writer != nil}
	o, spec := s.existing, s.holder
	switch {
	case !o.isCopy():
	case o.isPromoted && (o.isMarkedByPush() || spec != nil && spec.Migrates()):
		state.Promoted = true
	case o.DeletionTimestamp != nil:
	case o.isPushed():
		state.Removable = writer == nil && s.hasPushEnded()
		state.Wanted = decision.PushEnded
	case spec != nil && !spec.Deleting && o.isRemovableBy(spec):
		// A deleted definition's copies are the garbage collector's.
		state.Removable, state.Wanted = true, s.wanted()
		state.Retain = spec.Copy != nil && spec.Copy.DeletionPolicy == v1alpha1.DeletionRetain || spec.Migrates() && o.replica.IsPulled()
		if asksForCopies(spec) {
			state.OnDemand, state.Use = spec.Copy.When == v1alpha1.CopyOnDemand, s.use()
			state.Renamed = !s.isWantedByHolder()
			state.SuccessorDone = state.Renamed && s.hasSuccessor()
		}
	}
	return state
}

var wantedByTarget = map[engine.TargetState]decision.Reason{
	engine.TargetUnknown:    decision.Unresolved,
	engine.TargetServed:     decision.Served,
	engine.TargetFailed:     decision.Failing,
	engine.TargetSourceGone: decision.SourceGone,
	engine.TargetUnmatched:  decision.Unmatched,
}

// wanted is what the holder says of the copy's namespace.
func (s *copySync) wanted() decision.Reason {
	switch {
	case s.holder.Copy == nil:
		return decision.CopyRemoved
	case s.holder.Copy.When == v1alpha1.CopyNever:
		return decision.Never
	}
	return wantedByTarget[s.results.Target(s.holder, s.namespace).State]
}

func (s *copySync) use() consumer.Use { return s.demand.Use(s.target, s.kind, s.name) }

// hasPushEnded reports whether no honoured annotation, and no stored definition, asks for a pushed copy any more.
func (s *copySync) hasPushEnded() bool {
	return slices.Contains(s.honoredKinds, s.watch.kind) && (s.holder == nil || !s.holder.Targets(s.target)) &&
		!s.plans.isTakenOver(s.copyKey, s.target, s.existing.replica.Source)
}

// hasSuccessor reports whether the copy under the holder's new name or kind is written, or is not needed.
func (s *copySync) hasSuccessor() bool {
	p := s.plans.get(s.existing.markedBy)
	return p != nil && p.spec == s.holder && p.writes() && slices.Contains([]state{unneeded, copied}, p.outcomes.get(s.namespace).state)
}
