package engine

import (
	"time"

	"github.com/kubemirage/kubemirage/internal/budget"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

const (
	// dependencyMemory includes its place in the signature and in the index.
	dependencyMemory = 400
	// freeFailure is what a failure may take uncharged, so that a full server still says why a definition fails.
	freeFailure = 8 << 10
)

// charge is a resolution's room in the budget. One that is pending shares that of the last, whose outcome it keeps.
type charge struct {
	hold *budget.Hold
	// payer is the namespace, or empty for the administrator.
	payer string
	// users counts the namespaces whose resolution has it.
	users int
}

func (c *charge) count(more int) {
	if c != nil {
		c.users += more
		c.releaseIfUnused()
	}
}

func (c *charge) releaseIfUnused() {
	if c != nil && c.users == 0 {
		c.hold.Release()
	}
}

// admit charges a new resolution, or returns the failure that takes its place. The last result then
// goes uncharged for as long as its removal takes.
func (p *publisher) admit(r, last *resolution) *resolution {
	cost := budget.Cost{Bytes: int64(dependencyMemory * len(r.dependencies.list)), Shared: r.outcome.Parts()}
	if r.result() == nil && cost.Total() <= freeFailure {
		return r
	}
	payer := p.tenant
	if payer != "" && last != nil && last.charge != nil && last.charge.payer == payer {
		// The ledger then sees a replacement, which it never refuses unless it is larger.
		r.charge = last.charge
	} else {
		r.charge = p.state.newCharge(p.work)
	}
	err := r.charge.hold.Set(cost, last.result() == nil && (!p.isShared || p.definition.resolutions.common.result() == nil))
	if err == nil {
		return r
	}
	failure := &resolve.Failure{Reason: v1alpha1.ReasonLimitExceeded, Message: "the result: " + err.Error()}
	return &resolution{outcome: &resolve.Outcome{Failure: failure}, dependencies: r.dependencies.firstFew(), charge: r.charge}
}

// release gives back the room of the resolutions that were admitted and then not stored.
func (p *publisher) release() {
	for _, r := range p.admitted {
		r.charge.releaseIfUnused()
	}
}

func (s *state) newCharge(w *work) *charge {
	d, namespace, payer := w.definition, w.namespace, w.tenant()
	return &charge{payer: payer, hold: s.memory.NewHold(payer, func() bool {
		s.Lock()
		defer s.Unlock()
		if namespace == "" {
			s.scheduler.markAllDirty(d, time.Now())
		} else {
			s.scheduler.markDirty(d, namespace)
		}
		return true
	})}
}

// firstFew is as much as a refusal keeps uncharged. For most definitions that is all, so an edit that makes the result smaller is seen.
func (s *dependencySet) firstFew() *dependencySet {
	r := &recorder{}
	for _, dep := range s.list[:min(len(s.list), freeFailure/dependencyMemory)] {
		r.record(dep)
	}
	return r.finish()
}
