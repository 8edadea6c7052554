package copier

import (
	"context"
	"errors"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"

	"github.com/kubemirage/kubemirage/internal/controller/copier/consumer"
	"github.com/kubemirage/kubemirage/internal/controller/copier/manifest"
	"github.com/kubemirage/kubemirage/internal/controller/copier/work"
	"github.com/kubemirage/kubemirage/internal/input"
	"github.com/kubemirage/kubemirage/internal/metrics"
)

const (
	// rollsPerTurn keeps a copy with many workloads from holding up the restarts of others.
	rollsPerTurn = 5
	// stampMargin covers the write that carries a stamp, and the difference between clocks.
	// A workload created more than that after a change has started with it.
	stampMargin = 2 * work.RequestTimeout
)

// restarter rolls the workloads of the copies that have a restart pending.
type restarter struct {
	results   results
	metadata  metadata.Interface
	plans     *planner
	copies    *copyCache
	consumers *consumer.Consumers
	reporter  *reporter
	queue     copyQueue
	rate      *rate.Limiter
}

func newRestarter(c *controller, consumers *consumer.Consumers) *restarter {
	return &restarter{c.results, c.metadata, c.plans, c.copies, consumers, c.reporter, newCopyQueue(), rate.NewLimiter(rate.Limit(c.options.RestartRate), 1)}
}

func restartStamp() string { return time.Now().UTC().Format(time.RFC3339Nano) }

// sync rolls the workloads of a copy that has a restart pending, and then removes that mark.
// The mark is written together with the change, and each workload gets its value, so whichever server
// carries on after a crash rolls just those that are left.
func (r *restarter) sync(ctx context.Context, next item) error {
	if err := awaitLink(ctx, r.results); err != nil {
		return err
	}
	of := task{next.copyKey, true}
	watch, changed := r.pendingRestart(next.copyKey)
	if changed == nil {
		r.reporter.setFault(of, fault{})
		return nil
	}
	p := r.plans.get(changed.markedBy)
	if p == nil {
		return work.ErrNotYet
	}
	if changedAt, err := time.Parse(time.RFC3339Nano, changed.restartPending); err == nil && p.need().Restart {
		if err := r.roll(ctx, of, changed, changedAt); err != nil {
			return err
		}
	}

	patch, err := manifest.EndRestart(changed)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, work.RequestTimeout)
	defer cancel()
	_, err = r.metadata.Resource(resourceOf(watch.kind)).Namespace(next.namespace).Patch(ctx, next.name, types.JSONPatchType, patch, patchOptions)
	r.reporter.report(of, p.key, refusalOf(err, "write", watch.kind.GroupResource(), watch.kind == input.Secrets), err)
	return err
}

// pendingRestart returns a copy if it has the mark, and its namespace is not being deleted.
func (r *restarter) pendingRestart(s copyKey) (*kindWatch, *existing) {
	watch := r.copies.of(s.kind)
	if namespace := r.results.Namespace(s.namespace); watch == nil || namespace == nil || namespace.Terminating {
		return nil, nil
	}
	if o := watch.Get(s.namespace, s.name); o.isCopy() && o.restartPending != "" {
		return watch, o
	}
	return nil, nil
}

// roll goes on past a workload that refuses, so that one cannot hold the others back.
func (r *restarter) roll(ctx context.Context, of task, changed *existing, changedAt time.Time) error {
	if known, _ := r.consumers.State(consumer.Need{Restart: true}); !known {
		return work.ErrNotYet
	}
	key := manifest.RestartKey(of.kind.Kind, of.name)
	patch, err := manifest.Restart(key, changed.restartPending)
	if err != nil {
		return err
	}
	var errs []error
	rolled := 0
	for _, workload := range r.consumers.Workloads(of.namespace, consumer.Reference{Kind: of.kind.Kind, Name: of.name}) {
		if workload.Restarts[key] == changed.restartPending || workload.Created.After(changedAt.Add(stampMargin)) {
			continue
		}
		if rolled == rollsPerTurn {
			return work.Postponed(pollInterval)
		}
		if err := r.rate.Wait(ctx); err != nil {
			return err
		}
		if _, now := r.pendingRestart(of.copyKey); now == nil || now.restartPending != changed.restartPending {
			// A later change rolls it in place of this one.
			return work.ErrNotYet
		}
		request, cancel := context.WithTimeout(ctx, work.RequestTimeout)
		_, err := r.metadata.Resource(workload.Resource).Namespace(of.namespace).Patch(request, workload.Name, types.MergePatchType, patch, patchOptions)
		cancel()
		metrics.WorkloadRestart.Count(err)
		if err == nil {
			rolled++
		} else if !apierrors.IsNotFound(err) {
			errs = append(errs, err)
			r.reporter.report(of, changed.markedBy, refusalOf(err, "restart", workload.Resource.GroupResource(), false), err)
		}
	}
	return errors.Join(errs...)
}
