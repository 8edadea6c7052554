package copier

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// forbiddenWatches is the failure of a plan that needs a watch which the server may not have, or nil.
func (r *reporter) forbiddenWatches(p *plan) *resolve.Failure {
	_, resources := r.consumers.State(p.need())
	if watch := r.copies.of(p.kind.GroupKind()); watch != nil && watch.Forbidden() {
		resources = append(resources, p.kind.GroupResource())
	}
	if len(resources) == 0 {
		return nil
	}
	return mayNot("list and watch", resources...)
}

// condition returns nil if the definition is to have none, and false while some outcome is pending.
func (r *reporter) condition(p *plan) (condition *metav1.Condition, known bool) {
	failure := r.forbiddenWatches(p)
	if p.refusal != (resolve.Failure{}) {
		failure = &p.refusal
	}
	t := r.tally(p)
	if failure == nil {
		if t.pending > 0 {
			return nil, false
		}
		failure = t.failure(p)
	}
	condition = &metav1.Condition{Type: v1alpha1.ConditionCopied, Status: metav1.ConditionFalse, ObservedGeneration: p.spec.Generation}
	switch {
	case failure != nil:
		condition.Reason, condition.Message = failure.Reason, failure.Message
	case !p.writes():
		return nil, true
	default:
		condition.Status, condition.Reason, condition.Message = metav1.ConditionTrue, v1alpha1.ReasonCopied, t.success(p)
	}
	return condition, true
}

// tally sums up a plan's outcomes, so that its condition stays small however many namespaces fail.
type tally struct {
	copied, pending, notServed, failing int
	// first is the failure of the lowest namespace.
	first          resolve.Failure
	firstNamespace string
}

func (r *reporter) tally(p *plan) (t tally) {
	fail := func(namespace string, failure resolve.Failure) {
		if t.failing++; t.failing == 1 || namespace < t.firstNamespace {
			t.first, t.firstNamespace = failure, namespace
		}
	}
	outcomes := p.outcomes.snapshot()
	// A copy that cannot be removed is not written either, so its outcome would stay pending.
	stuck := sets.New[string]()
	for of, f := range r.currentFaults() {
		if f.definition == p.key && outcomes[of.namespace].failure == nil {
			fail(of.namespace, f.failure)
			stuck.Insert(of.namespace)
		}
	}
	for namespace, o := range outcomes {
		switch o.state {
		case copied:
			t.copied++
		case pending:
			if !stuck.Has(namespace) {
				t.pending++
			}
		case notServed:
			t.notServed++
		default:
			fail(namespace, *o.failure)
		}
	}
	return t
}

func (t tally) failure(p *plan) *resolve.Failure {
	const kept = "; the Ready condition says why, and a copy that exists is kept unless its source stays gone"
	isLocal := p.key.Namespace != ""
	switch {
	case t.failing > 0 && isLocal:
		return &t.first
	case t.failing > 0:
		return failure(t.first.Reason)("copying fails in %s; in %s: %s", namespaces(t.failing), t.firstNamespace, t.first.Message)
	case t.notServed > 0 && isLocal:
		return failure(v1alpha1.ReasonNotServed)("there is nothing to copy" + kept)
	case t.notServed > 0:
		return failure(v1alpha1.ReasonNotServed)("there is nothing to copy in %s"+kept, namespaces(t.notServed))
	}
	return nil
}

func (t tally) success(p *plan) string {
	subject := p.kind.Kind + " " + p.spec.Copy.Name
	switch {
	case t.copied == 0 && p.isOnDemand():
		return subject + " is written as soon as something refers to it"
	case p.key.Namespace != "":
		return subject + " is up to date"
	}
	return subject + " is up to date in " + namespaces(t.copied)
}

func namespaces(count int) string {
	if count == 1 {
		return "1 namespace"
	}
	return fmt.Sprintf("%d namespaces", count)
}
