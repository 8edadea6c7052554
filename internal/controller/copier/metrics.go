package copier

import (
	"github.com/kubemirage/kubemirage/internal/metrics"
	"github.com/kubemirage/kubemirage/internal/resolve"
)

// countCopies agrees with the Copied conditions: what makes one false is failed or not served here.
func (r *reporter) countCopies() (n metrics.Copies) {
	for of, f := range r.currentFaults() {
		if p := r.plans.get(f.definition); p == nil || p.outcomes.get(of.namespace).failure == nil {
			n.Failed++
		}
	}
	for _, p := range r.plans.all() {
		if p.refusal != (resolve.Failure{}) || r.forbiddenWatches(p) != nil {
			n.Failed += len(r.results.TargetNames(p.spec))
			continue
		}
		for _, o := range p.outcomes.snapshot() {
			switch o.state {
			case copied:
				n.Current++
			case pending:
				n.Pending++
			case notServed:
				n.NotServed++
			default:
				n.Failed++
			}
		}
	}
	return n
}
