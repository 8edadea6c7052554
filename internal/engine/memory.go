package engine

import (
	"slices"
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
	// payer is the namespace, or empty for what namespaces share.
	payer string
	// users counts the namespaces whose resolution has it.
	users int
}

func (c *charge) count(more int) {
	if c == nil {
		return
	}
	if c.users += more; c.users == 0 {
		c.hold.Release()
	}
}

// admit charges a new resolution, or returns the failure that takes its place.
func (p *publisher) admit(r, last *resolution) *resolution {
	cost := budget.Cost{Bytes: int64(dependencyMemory * len(r.dependencies.list)), Shared: r.outcome.Parts()}
	if r.result() == nil && cost.Total() <= freeFailure {
		return r
	}
	payer := p.work.namespace
	if payer != "" && last != nil && last.charge != nil && last.charge.payer == payer {
		// The ledger then sees a replacement, which it never refuses unless it is larger.
		r.charge = last.charge
	} else {
		r.charge = p.state.newCharge(p.definition, payer)
	}
	err := r.charge.hold.Set(cost, last.result() == nil)
	if err == nil {
		return r
	}
	failure := &resolve.Failure{Reason: v1alpha1.ReasonLimitExceeded, Message: "the result: " + err.Error()}
	return &resolution{outcome: &resolve.Outcome{Failure: failure}, dependencies: r.dependencies.withoutPayloads(), charge: r.charge}
}

// release gives back the room of the resolutions that were admitted and then not stored.
func (p *publisher) release() {
	for _, r := range p.admitted {
		r.charge.count(0)
	}
}

func (s *state) newCharge(d *definition, payer string) *charge {
	return &charge{payer: payer, hold: s.memory.NewHold(payer, func() bool {
		s.Lock()
		defer s.Unlock()
		if payer == "" {
			s.scheduler.markAllDirty(d, time.Now())
		} else {
			s.scheduler.markDirty(d, payer)
		}
		return true
	})}
}

// withoutPayloads keeps a few of the other dependencies, so that an edit which makes a refused result smaller is seen.
func (s *dependencySet) withoutPayloads() *dependencySet {
	r := &recorder{}
	for _, dep := range slices.DeleteFunc(slices.Clone(s.list), func(dep dependency) bool { return dep.payload }) {
		if len(r.asked) < freeFailure/dependencyMemory {
			r.record(dep)
		}
	}
	return r.finish()
}
