package copier

import (
	"github.com/kubemirage/kubemirage/internal/controller/copier/demand"
	"github.com/kubemirage/kubemirage/internal/engine"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// claim is a plan that has something to write.
type claim struct {
	*plan
	result *resolve.Result
}

// chooseWriter returns the claim that may write the copy, if any, and notes the other plans' outcomes.
func (s *copyState) chooseWriter(plans []*plan) *claim {
	var writer *claim
	for _, p := range plans {
		result := s.offer(p)
		if result == nil {
			continue
		}
		if obstacle := s.obstacle(p, writer); obstacle != "" {
			s.reporter.note(p, s.namespace, outcome{state: blocked, failure: conflict("%s %s %s", s.kind.Kind, s.name, obstacle)})
		} else {
			writer = &claim{p, result}
		}
	}
	return writer
}

// offer returns what a plan would have in the copy, or nil.
func (s *copyState) offer(p *plan) *resolve.Result {
	switch target := s.results.Target(p.spec, s.namespace); {
	case target.State == engine.TargetUnmatched:
		s.reporter.note(p, s.namespace, outcome{})
	case target.State == engine.TargetUnknown || !p.recorded:
	case target.State != engine.TargetServed:
		s.reporter.note(p, s.namespace, outcome{state: notServed})
	case p.distrustsSearches && target.Result.Searched:
		s.reporter.note(p, s.namespace, outcome{state: blocked, failure: untrusted(s.kind)})
	case !p.isOnDemand() || s.definition == p.spec || s.use() == demand.Used:
		return target.Result
	case p.spec.Migrates() && s.existing != nil && s.obstacle(p, nil) == "":
		// Nothing else keeps this copy up to date any more, and only its own definition can delete it.
		return target.Result
	case s.use() == demand.Unused:
		s.reporter.note(p, s.namespace, outcome{})
	default:
		if refusal := s.consumers.Refusal(s.namespace); refusal != nil {
			s.noteOverLimit(p, overLimit("it is not known whether %s %s is needed: %v", s.kind.Kind, s.name, refusal))
		}
	}
	return nil
}

// obstacle says what keeps a plan from writing the copy, or is empty. chosen is a claim that came before it.
func (s *copyState) obstacle(p *plan, chosen *claim) string {
	const otherName = "; set another copy.name"
	switch {
	case s.results.LooksFor(p.spec, s.kind, s.namespace, s.name):
		// Even while it is absent: a source that is being recreated must find its name free.
		return "is a source of this definition" + otherName + ", or leave the namespace out"
	case chosen != nil:
		return "is the copy of " + chosen.spec.String() + otherName
	case s.existing == nil && p.spec.Pulls():
		return "does not exist, and a pull fills only what a user has made"
	case s.existing == nil:
		return ""
	case s.existing.DeletionTimestamp != nil:
		return "is being deleted, and is held by a finalizer"
	case s.definition != nil && s.existing.markedBy != p.key && s.definition.Translation == nil && s.isStillWanted() && !s.isRefused():
		return "is the copy of " + s.definition.String() + otherName
	case s.isLeftBehind() && p.spec.Translation == nil && !p.spec.Pulls():
		return ""
	case p.spec.Migrates():
		return s.migration.Obstacle(p.spec, p.kind, s.target, s.existing.origin, s.existing.markedBy == p.key)
	case s.existing.markedBy == p.key && s.existing.origin.Filled && !s.existing.isOwnedBy(p.spec) && !p.adopts():
		return "has another tool's marks and may hold its user's own keys; set copy.ifExists back to keep those, or to Adopt to replace them"
	case s.existing.markedBy == p.key:
		return ""
	case !p.adopts():
		return "exists and is not this definition's copy; delete it, set copy.ifExists: Adopt, or set another copy.name"
	}
	return ""
}

// isStillWanted is false for a copy that its definition has left behind.
func (s *copyState) isStillWanted() bool {
	spec := s.definition
	return asksForCopies(spec) && spec.Copy.GroupKind() == s.kind && spec.Copy.Name == s.name && spec.Targets(s.target)
}

// isRefused is true if the copy's definition may not write such a copy at all. Its marks then keep no other definition out.
func (s *copyState) isRefused() bool {
	p := s.plans.get(s.existing.markedBy)
	return p != nil && p.spec == s.definition && !p.writes()
}

// isLeftBehind is true for a ConfigMap or Secret that the server would delete if nothing used it, and that holds
// nothing of its user's. Any definition that wants it takes it over in place, so that a rename leaves no gap.
func (s *copyState) isLeftBehind() bool {
	o := s.existing
	return o.isCopy() && !o.origin.Filled && !o.origin.Promoted && s.watch.kind.HoldsData() &&
		s.isRemovable() && s.policy() != v1alpha1.DeletionRetain && (s.definition == nil || !s.isStillWanted())
}
