package copier

import (
	"context"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/internal/controller/copier/decision"
	"github.com/kubemirage/kubemirage/internal/controller/copier/manifest"
	"github.com/kubemirage/kubemirage/internal/controller/copier/work"
	"github.com/kubemirage/kubemirage/internal/input"
	"github.com/kubemirage/kubemirage/internal/metrics"
	"github.com/kubemirage/kubemirage/internal/resolve"
)

// remove carries out a decision that takes a copy out of its definition's hands, and reports a refusal.
func (s *copySync) remove(ctx context.Context, d decision.Decision) (err error) {
	switch {
	case d.Action == decision.Release:
		err = s.release(ctx)
	case d.Action == decision.Unmark:
		err = s.unmark(ctx)
	case d.Reason == decision.PushEnded:
		err = s.removeOrphan(ctx)
	case d.Action == decision.DeleteIfUnused:
		err = s.deleteIfUnused(ctx)
	default:
		err = s.deleteCopy(ctx)
	}
	if apierrors.IsNotFound(err) {
		err = nil
	}
	refusal := refusalOf(err, "remove", s.watch.kind.GroupResource(), s.watch.kind == input.Secrets)
	s.reporter.report(task{copyKey: s.copyKey}, s.existing.markedBy, refusal, err)
	return err
}

func (s *copySync) release(ctx context.Context) error {
	patch, err := manifest.Release(s.existing)
	if err == nil {
		_, err = s.metadata.Resource(resourceOf(s.watch.kind)).Namespace(s.namespace).Patch(ctx, s.name, types.JSONPatchType, patch, patchOptions)
	}
	return err
}

// deleteIfUnused asks the cluster for references, since the watches can be behind.
func (s *copySync) deleteIfUnused(ctx context.Context) error {
	if inUse, err := s.demand.UsedNow(ctx, s.namespace, s.kind, s.name); err != nil {
		return work.ErrNotYet
	} else if inUse {
		s.memory.timers.IdleSince = time.Time{}
		return work.ErrNotYet
	}
	return s.deleteCopy(ctx)
}

// deleteCopy first reads the definition and the namespace, since a watch can be behind and not know it.
func (s *copySync) deleteCopy(ctx context.Context) error {
	if err := s.confirmDefinition(ctx, s.holder); err != nil {
		return err
	}
	object, err := s.metadata.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")).Get(ctx, s.namespace, metav1.GetOptions{})
	if err != nil {
		return work.ErrNotYet
	}
	if live := input.NewNamespace(object); live.Terminating || live.UID != s.target.UID ||
		!maps.Equal(live.Labels, s.target.Labels) || !maps.Equal(live.Annotations, s.target.Annotations) {
		return work.ErrNotYet
	}
	if s.holder.Migrates() {
		return s.withdraw(ctx)
	}
	return s.deleteExactly(ctx, s.watch.kind, s.existing)
}

// confirmDefinition fails unless the cluster has the definition as the engine does.
func (s *copySync) confirmDefinition(ctx context.Context, spec *resolve.Definition) error {
	live, err := s.metadata.Resource(definitionResources[spec.Kind]).Namespace(spec.Namespace).Get(ctx, spec.Name, metav1.GetOptions{})
	if err != nil || live.UID != spec.UID || live.Generation != spec.Generation || live.DeletionTimestamp != nil {
		return work.ErrNotYet
	}
	return nil
}

// deleteExactly deletes an object only if it is still in the state that was seen.
func (s *copySync) deleteExactly(ctx context.Context, kind input.Kind, seen metav1.Object) error {
	err := s.metadata.Resource(resourceOf(kind)).Namespace(seen.GetNamespace()).Delete(ctx, seen.GetName(), metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: new(seen.GetUID()), ResourceVersion: new(seen.GetResourceVersion())},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	metrics.CopyDelete.Count(err)
	return err
}
