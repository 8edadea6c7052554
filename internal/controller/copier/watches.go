package copier

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/controller/copier/demand"
	"github.com/kubemirage/kubemirage/internal/model/input"
)

const (
	// discoveryInterval is how often kinds are looked up again, in the engine's cache.
	discoveryInterval = time.Second
	// pollInterval paces the waits that have nothing to block on.
	pollInterval = 50 * time.Millisecond
)

// watchKeeper runs the watches that plans need, and no others.
type watchKeeper struct {
	*controller
	// revise asks for the watches to be compared with the plans.
	revise chan struct{}
	// consumerChanges counts the changes to whether consumers are known.
	consumerChanges atomic.Uint64
	// hadOwnerless says which kinds had copies with no owner when this server began to lead.
	hadOwnerless map[input.Kind]bool
	// stalledSince is since when the cluster has answered while one of the engine's watches is down.
	stalledSince time.Time
}

func (k *watchKeeper) reviseSoon() {
	select {
	case k.revise <- struct{}{}:
	default:
	}
}

func (k *watchKeeper) consumersChanged() {
	k.consumerChanges.Add(1)
	k.reviseSoon()
}

// watchState is the state of the watches that a plan needs. When it changes, the plan's copies are queued again.
type watchState struct {
	synced, forbidden string
	// consumers is zero while their watches are not synced, and has a new value after each such gap, however short.
	consumers     uint64
	mayNotRefresh bool
}

// run queues a plan's copies whenever its watches come or go, until the context ends.
func (k *watchKeeper) run(ctx context.Context, running *sync.WaitGroup) {
	ticker := time.NewTicker(discoveryInterval)
	defer ticker.Stop()
	k.hadOwnerless = map[input.Kind]bool{}
	for _, kind := range []input.Kind{input.ConfigMaps, input.Secrets} {
		k.hadOwnerless[kind] = k.results.HasOwnerlessCopies(kind)
	}
	for seen := map[*plan]watchState{}; ; {
		select {
		case <-ctx.Done():
			return
		case <-k.revise:
		case <-ticker.C:
		}
		k.checkStall(ctx)
		plans := k.plans.all()
		k.follow(ctx, running, plans)
		k.reviewPodRight(plans, seen)

		now := make(map[*plan]watchState, len(plans))
		for _, p := range plans {
			if now[p] = k.stateOf(p); now[p] != seen[p] {
				k.enqueueCopiesOf(p.key)
				k.enqueueTargets(p)
				k.reviewPodsOf(p)
				k.mounts.enqueueTargetsOf(p)
				k.reporter.statusChanged(p.key)
			}
			if asksForCopies(p.spec) && !p.kind.HoldsData() {
				// Its kind may have come or gone.
				k.plans.queue.Add(p.key)
			}
		}
		seen = now
		// This bounds the cost of many definitions that change together.
		time.Sleep(pollInterval)
	}
}

func (k *watchKeeper) stateOf(p *plan) (s watchState) {
	for _, kind := range k.plans.kindsOf(p) {
		if k.copies.of(kind).isUsable() {
			s.synced += kind.String() + " "
		}
	}
	if k.consumers.State(p.need()).IsKnown() && p.need() != (demand.Need{}) {
		s.consumers = k.consumerChanges.Load()
	}
	if failure := k.reporter.forbiddenWatches(p); failure != nil {
		s.forbidden = failure.Message
	}
	s.mayNotRefresh = k.reporter.forbiddenRefresh(p) != nil
	return s
}

func (k *watchKeeper) follow(ctx context.Context, running *sync.WaitGroup, plans []*plan) {
	var need demand.Need
	wanted := map[schema.GroupKind]input.Kind{}
	for _, kind := range k.migration.Kinds() {
		wanted[kind.GroupKind()] = kind
	}
	for _, kind := range []input.Kind{input.ConfigMaps, input.Secrets} {
		// A copy can outlive its definition, so these two are watched for good once they have been needed.
		if k.copies.of(kind.GroupKind()) != nil || k.hadOwnerless[kind] {
			wanted[kind.GroupKind()] = kind
		}
	}
	for _, p := range plans {
		need.Demand, need.Restart = need.Demand || p.need().Demand, need.Restart || p.need().Restart
		need.Refresh = need.Refresh || p.need().Refresh
		for _, name := range k.plans.kindsOf(p) {
			// A copy of an earlier kind stays while something refers to it.
			need.Demand = need.Demand || asksForCopies(p.spec) && p.isOnDemand() && demand.CanReferTo(name)
			if kind, err := k.results.StoredKind(name.WithVersion("")); err == nil && kind.Namespaced {
				wanted[name] = kind
			}
		}
	}
	k.consumers.Follow(ctx, running, need)
	for _, kind := range k.copies.follow(ctx, running, wanted) {
		k.memories.forgetKind(kind)
		k.reporter.forgetKind(kind)
	}
}

// checkStall has statuses report a watch of the engine that stays down although the cluster answers.
// An outage of the whole cluster is not reported, since every status would be written twice when it ends.
func (k *watchKeeper) checkStall(ctx context.Context) {
	down := k.results.SyncState().Down
	if down == "" || !k.clusterAnswers(ctx) {
		k.stalledSince = time.Time{}
	} else if k.stalledSince.IsZero() {
		k.stalledSince = time.Now()
	}
	if k.stalledSince.IsZero() || time.Since(k.stalledSince) < uncheckedDelay {
		down = ""
	}
	k.reporter.setStalled(down)
}

func (k *watchKeeper) clusterAnswers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*discoveryInterval)
	defer cancel()
	return k.typed.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error() == nil
}
