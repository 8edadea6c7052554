package copier

import (
	"cmp"
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/metadata"

	"github.com/kubemirage/kubemirage/internal/controller/copier/decision"
	"github.com/kubemirage/kubemirage/internal/controller/copier/work"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
)

// takenPause is the wait for a copy that a worker of another queue or lane has.
const takenPause = 5 * time.Millisecond

// copySync is one turn of work on one copy, with what the caches know of it.
type copySync struct {
	*controller
	copyKey
	target *input.Namespace
	watch  *kindWatch
	// existing is nil if there is no object of that name.
	existing *existing
	// holder is the definition whose copy the existing object is, if that definition exists and is not being deleted.
	holder *resolve.Definition
	memory *memory
	// client writes the copy.
	client metadata.Interface
}

// action is the part of the work on a copy that makes requests.
type action func(context.Context) error

func (c *controller) syncUrgent(ctx context.Context, next item) error {
	if c.copies.get(next.copyKey) != nil {
		c.bulk.Add(next)
		return nil
	}
	_, err := c.syncCopy(ctx, next.copyKey, c.metadata, true)
	return err
}

// syncBulk waits for its turn only if there is something to do, and then decides again.
func (c *controller) syncBulk(ctx context.Context, next item) error {
	waits, err := c.syncCopy(ctx, next.copyKey, c.rollouts, c.copyRate == nil)
	if waits {
		if err = c.copyRate.Wait(ctx); err == nil {
			_, err = c.syncCopy(ctx, next.copyKey, c.rollouts, true)
		}
	}
	return err
}

func (c *controller) syncCopy(ctx context.Context, key copyKey, client metadata.Interface, mayAct bool) (waits bool, err error) {
	if err := awaitLink(ctx, c.results); err != nil {
		return false, err
	}
	s := &copySync{controller: c, copyKey: key, memory: c.memories.take(key), client: client}
	if s.memory == nil {
		return false, work.Postponed(takenPause)
	}
	defer c.memories.putBack(key, s.memory)

	act, err := s.prepare()
	if act == nil || !mayAct {
		return act != nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, work.RequestTimeout)
	defer cancel()
	return false, act(ctx)
}

// prepare reads the copy's state and has it decided on. It returns the requests that are left to make, or nil.
func (s *copySync) prepare() (action, error) {
	plans := s.plans.claimants(s.copyKey)
	if s.target = s.results.Namespace(s.namespace); s.target == nil || s.target.Terminating {
		s.leaveNamespace(plans)
		return nil, nil
	}
	s.watch, s.existing = s.copies.of(s.kind), s.copies.get(s.copyKey)
	if !s.watch.isUsable() {
		if s.existing.needsNoPlan() {
			// It may have no plan that would bring it back.
			return nil, work.ErrNotYet
		}
		return nil, nil
	}
	if s.existing.isCopy() {
		if spec := s.results.Definition(s.existing.markedBy); spec != nil && !spec.Deleting {
			s.holder = spec
		}
	}

	writer := s.chooseWriter(plans)
	now := decision.Time{Now: time.Now(), CurrentSince: s.results.Link().Since}
	d := decision.Decide(s.state(writer), s.memory.timers, s.options.Graces, now)
	s.memory.timers = d.Timers
	if d.Action != decision.Keep && d.Action != decision.Write {
		return func(ctx context.Context) error { return s.carryOut(ctx, d) }, nil
	}

	s.reporter.setFault(task{copyKey: s.copyKey}, fault{})
	if d.RecheckAfter > 0 {
		s.bulk.AddAfter(itemFor(s.existing.markedBy, s.copyKey), d.RecheckAfter)
	}
	switch {
	case d.Action == decision.Write:
		if write, err := s.prepareWrite(writer); write != nil || err != nil {
			return write, err
		}
	case s.existing == nil && s.memory.result != nil:
		return s.noteVanished, nil
	case !s.existing.isCopy():
		*s.memory = memory{}
	}
	if d.Reason == decision.Renamed {
		// The engine reports on the new name only.
		return nil, work.ErrNotYet
	}
	return nil, nil
}

// leaveNamespace forgets a copy whose namespace is gone or going.
func (s *copySync) leaveNamespace(plans []*plan) {
	for _, p := range plans {
		// A Projection can be seen before its namespace.
		if s.target != nil || p.key.Namespace == "" {
			s.reporter.note(p, s.namespace, outcome{})
		}
	}
	*s.memory = memory{}
	s.reporter.setFault(task{copyKey: s.copyKey}, fault{})
}

// getExisting reads the whole object, and fails unless it is as the watch shows it.
func (s *copySync) getExisting(ctx context.Context) (*unstructured.Unstructured, error) {
	live, err := s.dynamic.Resource(resourceOf(s.watch.kind)).Namespace(s.namespace).Get(ctx, s.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && live.GetResourceVersion() != s.existing.ResourceVersion {
		return nil, work.ErrNotYet
	}
	return live, err
}

// confirmAbsent fails if there is an object that the watch has yet to show.
func (s *copySync) confirmAbsent(ctx context.Context) error {
	_, err := s.metadata.Resource(resourceOf(s.watch.kind)).Namespace(s.namespace).Get(ctx, s.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return cmp.Or(err, work.ErrNotYet)
}
