package copier

import (
	"cmp"
	"slices"

	"github.com/kubemirage/kubemirage/internal/controller/copier/consumer"
	"github.com/kubemirage/kubemirage/internal/controller/copier/decision"
	"github.com/kubemirage/kubemirage/internal/engine"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// state is all that the decision on a copy goes by. It changes nothing.
func (s *copySync) state(writer *claim) decision.State {
	state := decision.State{Writer: s.kindOfWriter(writer)}
	o, spec := s.existing, s.holder
	switch {
	case !o.isCopy():
	case o.isPromoted && (o.isMarkedByPush() || s.isMigrated()):
		state.Promoted = true
	case o.DeletionTimestamp != nil:
	case o.isPushed():
		state.Removable = writer == nil && s.hasPushEnded()
		state.Wanted = decision.PushEnded
	case s.isRemovable():
		state.Removable, state.Wanted, state.Policy = true, s.wanted(), s.policy()
		state.Owned, state.Holdable, state.Held = spec != nil && o.isOwnedBy(spec), s.watch.kind.HoldsData(), o.heldUntil
		state.Consent, state.Use = s.consent(state.Writer), s.use()
		if spec != nil && asksForCopies(spec) {
			state.OnDemand, state.Renamed = spec.Copy.When == v1alpha1.CopyOnDemand, !s.isWantedByHolder()
			state.SuccessorDone = state.Renamed && s.hasSuccessor()
		}
	}
	return state
}

func (s *copySync) kindOfWriter(writer *claim) decision.Writer {
	switch {
	case writer == nil:
		return decision.NoWriter
	case slices.Contains([]state{failed, refused}, writer.outcomes.get(s.namespace).state):
		return decision.RefusedWriter
	case s.existing.isCopy() && s.existing.markedBy != writer.key:
		return decision.NewWriter
	}
	return decision.OwnWriter
}

// isRemovable is false for most copies of a deleted definition. Those that it owns are the garbage collector's.
func (s *copySync) isRemovable() bool {
	if s.holder == nil {
		return s.existing.terms.Policy == v1alpha1.DeletionWhenUnused
	}
	return s.holder.Translation == nil && s.existing.isRemovableBy(s.holder)
}

// isMigrated reports whether the copy may hold its user's own keys.
func (s *copySync) isMigrated() bool {
	return s.existing.terms.Migrated || s.holder != nil && s.holder.Migrates()
}

// policy is the definition's. If that has none any more, it is the one under which the copy was written.
func (s *copySync) policy() v1alpha1.DeletionPolicy {
	switch {
	case s.isMigrated() && s.existing.replica.IsPulled():
		return v1alpha1.DeletionRetain
	case s.holder != nil && s.holder.Copy != nil:
		return s.holder.DeletionPolicy()
	}
	return cmp.Or(s.existing.terms.Policy, v1alpha1.DeletionDelete)
}

func (s *copySync) consent(writer decision.Writer) decision.Consent {
	switch record := s.existing.consent; {
	case record == "":
		return decision.ConsentUnrecorded
	case record == resolve.NoConsent || writer == decision.OwnWriter || writer == decision.NewWriter:
		return decision.ConsentSettled
	case s.sources.IsWithdrawn(s.kind, s.namespace, s.name, record):
		return decision.ConsentEnded
	}
	return decision.ConsentStands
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
	case s.holder == nil:
		return decision.DefinitionGone
	case s.holder.Excepts(s.namespace):
		return decision.Excepted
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
	return slices.Contains(s.translator.Kinds(), s.watch.kind) && (s.holder == nil || !s.holder.Targets(s.target)) &&
		!s.plans.isTakenOver(s.copyKey, s.target, s.existing.replica.Source)
}

// hasSuccessor reports whether the copy under the holder's new name or kind is written, or is not needed.
func (s *copySync) hasSuccessor() bool {
	p := s.plans.get(s.existing.markedBy)
	return p != nil && p.spec == s.holder && p.writes() && slices.Contains([]state{unneeded, copied}, p.outcomes.get(s.namespace).state)
}
