package copier

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/internal/controller/copier/decision"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// Migration is all that the copier knows of other replication tools. It governs the migrated copies: those under
// ifExists: Migrate or Pull, which is also what the definitions have that other tools' annotations stand for.
type Migration interface {
	// Kinds are those in which annotations can ask for copies.
	Kinds() []input.Kind
	// Supports reports whether copies of a kind can be migrated.
	Supports(kind input.Kind) bool
	OriginOf(object metav1.Object) Origin
	// Obstacle says why a definition may not write an object, or is empty. isMarked says that the object has that definition's marks.
	Obstacle(spec *resolve.Definition, kind input.Kind, target *input.Namespace, origin Origin, isMarked bool) string
	// Merge returns what a stored object must become, or with nil what to create, given the copy as a definition would have it.
	// isUsers says that a user made the object or has keys in it, so that it must never be deleted.
	Merge(kind input.Kind, stored, wanted *unstructured.Unstructured, isRepair bool) (next *unstructured.Unstructured, isUsers bool)
	// RemoveContent takes the marks, and what came from the source, out of an object. It reports whether keys of its user's are left.
	RemoveContent(kind input.Kind, object *unstructured.Unstructured) (hasOwnKeys bool)
	RemoveMarks(object *unstructured.Unstructured)
	// AfterPush returns Delete, Unmark or Keep for a copy that its push no longer writes. source is nil if that is gone.
	AfterPush(kind input.Kind, target *input.Namespace, origin Origin, source *input.Meta, isProven bool) decision.Action
}

// Origin is what an object's annotations say of other tools.
type Origin struct {
	// Filled says that it takes its content from a source. Source is empty if it does not say from which.
	Filled bool
	Source types.NamespacedName
	// Pulled says that a user made it to be filled, and MarkedByPush that its marks name a push.
	Pulled, MarkedByPush bool
	// Promoted says that it pulls nothing, and has annotations to push it elsewhere.
	Promoted bool
	// HasDirectives says that its labels make a deployment tool act on it.
	HasDirectives bool
}

func (o Origin) isPushed() bool { return o.Filled && !o.Pulled && o.MarkedByPush }

// isMigrated reports whether the copy may hold its user's own keys.
func (s *copyState) isMigrated() bool {
	return s.existing.terms.Migrated || s.definition != nil && s.definition.Migrates()
}

// hasPushEnded reports whether no honoured annotation, and no stored definition, asks for a pushed copy any more.
func (s *copyState) hasPushEnded() bool {
	return slices.Contains(s.migration.Kinds(), s.watch.kind) && (s.definition == nil || !s.definition.Targets(s.target)) &&
		!s.plans.isTakenOver(s.copyKey, s.target, s.existing.origin.Source)
}

// isTakenOver reports whether a stored definition, or a pull, claims a copy for the same source.
func (pl *planner) isTakenOver(key copyKey, target *input.Namespace, source types.NamespacedName) bool {
	return slices.ContainsFunc(pl.claimants(key), func(p *plan) bool {
		own, _ := p.spec.SoleSource()
		return !p.spec.IsPush() && p.spec.Migrates() && own == source && p.spec.Targets(target)
	})
}

// engineLag is allowed for the engine's watch to show what the copier's has.
const engineLag = 5 * time.Second

// reviewConflicts follows a change to a source that may have kept migrated copies of its name from being told apart.
func (c *controller) reviewConflicts(kind schema.GroupKind, name string) {
	for _, p := range c.plans.all() {
		if !p.writes() || !p.spec.Migrates() || p.keyIn("") != (copyKey{kind, "", name}) {
			continue
		}
		for namespace, o := range p.outcomes.snapshot() {
			if o.state == blocked {
				c.bulk.AddAfter(itemFor(p.key, p.keyIn(namespace)), engineLag)
			}
		}
	}
}

// warnOfFailure stands in for the status that a translated definition does not have.
func (r *reporter) warnOfFailure(p *plan) {
	now := r.progress(p)
	if now.refusal == nil && now.unfinished() > 0 {
		return
	}
	condition := now.condition(p, nil)
	var reason, message string
	if condition != nil && condition.Status == metav1.ConditionFalse {
		reason, message = condition.Reason, condition.Message
	}
	if reason == v1alpha1.ReasonNotServed {
		report, known := r.results.Report(p.key)
		if !known {
			r.statusChanged(p.key)
			return
		}
		source, _ := p.spec.SoleSource()
		isTakenOver := func(f v1alpha1.NamespaceFailure, target *input.Namespace) bool {
			return f.Reason == v1alpha1.ReasonNameConflict && r.plans.isTakenOver(p.keyIn(f.Namespace), target, source)
		}
		reason, message = "", ""
		for _, f := range slices.Backward(report.Failures) {
			if target := r.results.Namespace(f.Namespace); target != nil && !isTakenOver(f, target) {
				reason, message = f.Reason, "nothing is copied to "+f.Namespace+": "+f.Message
			}
		}
	}
	if message != "" && message != p.warned {
		r.events.Event(&p.spec.Translation.Object, corev1.EventTypeWarning, reason, message)
	}
	p.warned = message
}
