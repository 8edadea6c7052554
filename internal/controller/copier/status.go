package copier

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/kubemirage/kubemirage/internal/controller/work"
	"github.com/kubemirage/kubemirage/internal/engine"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

const (
	// gatherTime joins the outcomes of a burst.
	gatherTime = 150 * time.Millisecond
	// conditionInterval is the least time between two writes of one Copied condition.
	conditionInterval = time.Second
)

func (r *reporter) statusChanged(key engine.Key) { r.queue.AddAfter(key, gatherTime) }

// sync writes a definition's copyKinds and its Copied condition, if they differ.
func (r *reporter) sync(ctx context.Context, key engine.Key) error {
	if !await(ctx, func() bool { return r.results.SyncState().Current || r.stalledOn() != "" }) {
		return ctx.Err()
	}
	p := r.plans.get(key)
	if p == nil {
		return nil
	}
	if p.spec.Translation != nil {
		r.warnOfFailure(p)
		return nil
	}
	stored := r.plans.storedAs(p.spec)
	if namespace := r.results.Namespace(key.Namespace); stored == nil || stored.Generation != p.spec.Generation || namespace != nil && namespace.Terminating {
		return nil
	}
	kinds := slices.DeleteFunc(slices.Clone(r.plans.kindsOf(p)), func(kind schema.GroupKind) bool { return r.isDoneWith(p, kind) })
	conditions := slices.Clone(stored.conditions)
	differs := r.updateCopied(p, &conditions)
	if slices.Equal(kinds, stored.kinds) {
		if !differs {
			return nil
		}
		if _, resting := r.resting.Get(key); resting {
			return work.Postponed(gatherTime)
		}
	}

	err := r.writeStatus(ctx, key, stored.ResourceVersion, conditions, kinds)
	switch {
	case err == nil && differs:
		r.resting.Set(key, nil, conditionInterval)
	case apierrors.IsNotFound(err):
		return nil
	case err != nil && !apierrors.IsConflict(err) && ctx.Err() == nil && r.queue.NumRequeues(key) == 0:
		klog.FromContext(ctx).Error(err, "Cannot write a status; retrying", "kind", key.Kind, "name", klog.KRef(key.Namespace, key.Name))
	}
	return err
}

// updateCopied leaves the condition as it is while work is only just pending.
func (r *reporter) updateCopied(p *plan, conditions *[]metav1.Condition) (differs bool) {
	last, now := meta.FindStatusCondition(*conditions, v1alpha1.ConditionCopied), r.progress(p)
	if now.unfinished() == 0 {
		p.pendingSince = time.Time{}
	} else {
		p.pendingSince = cmp.Or(p.pendingSince, time.Now())
		r.queue.AddAfter(p.key, conditionInterval)
	}
	if time.Since(p.pendingSince) < now.delay(p, last) {
		return false
	}
	if condition := now.condition(p, last); condition != nil {
		return meta.SetStatusCondition(conditions, *condition)
	}
	return meta.RemoveStatusCondition(conditions, v1alpha1.ConditionCopied)
}

func (r *reporter) writeStatus(ctx context.Context, key engine.Key, version string, conditions []metav1.Condition, kinds []schema.GroupKind) error {
	var copyKinds []v1alpha1.CopyKind
	for _, kind := range kinds {
		copyKinds = append(copyKinds, v1alpha1.CopyKind(kind))
	}
	patch, err := json.Marshal(map[string]map[string]any{
		"metadata": {"resourceVersion": version},
		"status":   {"conditions": conditions, "copyKinds": copyKinds},
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, work.RequestTimeout)
	defer cancel()
	_, err = r.metadata.Resource(definitionResources[key.Kind]).Namespace(key.Namespace).Patch(ctx, key.Name, types.MergePatchType, patch, patchOptions, "status")
	return err
}

// isDoneWith reports whether a definition neither writes a kind, nor has a copy of it left to delete.
func (r *reporter) isDoneWith(p *plan, kind schema.GroupKind) bool {
	if p.writes() && p.kind.GroupKind() == kind {
		return false
	}
	if _, err := r.results.StoredKind(kind.WithVersion("")); err != nil && !errors.Is(err, input.ErrPending) {
		return true
	}
	// A write for the plan before this one may still be under way.
	watch := r.copies.of(kind)
	done := time.Since(p.made) > work.RequestTimeout && watch != nil && watch.Synced() &&
		!slices.ContainsFunc(watch.Indexed(copiesOf(p.key)), func(o *existing) bool { return o.isRemovableBy(p.spec) })
	if !done {
		r.queue.AddAfter(p.key, work.RequestTimeout/2)
	}
	return done
}
