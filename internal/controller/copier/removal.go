package copier

import (
	"context"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubemirage/kubemirage/internal/controller/copier/consumer"
	"github.com/kubemirage/kubemirage/internal/controller/copier/decision"
	"github.com/kubemirage/kubemirage/internal/controller/copier/manifest"
	"github.com/kubemirage/kubemirage/internal/controller/copier/work"
	"github.com/kubemirage/kubemirage/internal/metrics"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/mark"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// carryOut is for every action but Keep and Write. It reports a refusal.
func (s *copySync) carryOut(ctx context.Context, d decision.Decision) (err error) {
	purpose := "remove"
	switch {
	case d.Action == decision.Hold || d.Action == decision.EndHold:
		purpose, err = "write", s.hold(ctx, d)
	case d.Action == decision.Release:
		err = s.release(ctx)
	case d.Action == decision.Unmark:
		err = s.unmark(ctx)
	case d.Reason == decision.PushEnded:
		err = s.removeOrphan(ctx)
	case d.Action == decision.DeleteIfUnused:
		err = s.deleteIfUnused(ctx, d.Reason)
	default:
		err = s.deleteCopy(ctx, d.Reason)
	}
	if apierrors.IsNotFound(err) {
		err = nil
	}
	refusal := refusalOf(err, purpose, s.watch.kind.GroupResource(), s.watch.kind == input.Secrets)
	s.reporter.report(task{copyKey: s.copyKey}, s.existing.markedBy, refusal, err)
	return err
}

// hold stores a deadline, or removes it.
func (s *copySync) hold(ctx context.Context, d decision.Decision) error {
	patch, err := manifest.SetMarks(s.existing, map[string]string{v1alpha1.AnnotationHeldUntil: string(d.Deadline)})
	if err == nil {
		err = s.patchMarks(ctx, s.copyKey, patch)
	}
	if err == nil && d.Action == decision.Hold {
		s.announceHold(ctx, d)
	}
	return err
}

// release removes the owner reference. A copy that is to go when it is unused gets a proof in its place.
func (s *copySync) release(ctx context.Context) error {
	marks := map[string]string{v1alpha1.AnnotationCopyProof: "", v1alpha1.AnnotationHeldUntil: ""}
	if s.policy() == v1alpha1.DeletionWhenUnused {
		terms := mark.Terms{Policy: v1alpha1.DeletionWhenUnused, Migrated: s.isMigrated()}
		marks = map[string]string{v1alpha1.AnnotationCopyProof: s.key.Prove(subjectOf(s.kind, s.existing, s.existing.markedBy), terms)}
	}
	patch, err := manifest.Release(s.existing, marks)
	if err != nil {
		return err
	}
	return s.patchMarks(ctx, s.copyKey, patch)
}

// deleteIfUnused asks the cluster for references, since the watches can be behind, or not run at all.
func (s *copySync) deleteIfUnused(ctx context.Context, why decision.Reason) error {
	switch inUse, err := s.demand.UsedNow(ctx, s.namespace, s.kind, s.name); {
	case err != nil:
		return work.ErrNotYet
	case !inUse:
		return s.deleteCopy(ctx, why)
	}
	s.memory.timers.IdleSince = time.Time{}
	if s.use() == consumer.Used {
		// With no backoff, since what a list has found is soon forgotten unless the copy is held.
		return work.Postponed(takenPause)
	}
	return work.ErrNotYet
}

// deleteCopy first reads the definition and the namespace, since a watch can be behind and not know it.
func (s *copySync) deleteCopy(ctx context.Context, why decision.Reason) error {
	// Withdrawn consent wins whatever the definition says, or its author could put the end off by editing it.
	if why != decision.Withdrawn {
		if err := s.confirmHolder(ctx); err != nil {
			return err
		}
		if err := s.confirmNamespace(ctx); err != nil {
			return err
		}
	}
	if s.isMigrated() {
		return s.withdraw(ctx, why)
	}
	return s.deleteAndAnnounce(ctx, why)
}

func (s *copySync) deleteAndAnnounce(ctx context.Context, why decision.Reason) error {
	s.rememberStart(ctx)
	if err := s.deleteExactly(ctx, s.existing); err != nil {
		return err
	}
	s.announceDeletion(ctx, s.existing, why)
	return nil
}

// confirmHolder fails unless the cluster agrees with the engine on the definition that the marks name, or that it is gone.
func (s *copySync) confirmHolder(ctx context.Context) error {
	if s.holder != nil {
		return s.confirmDefinition(ctx, s.holder)
	}
	key := s.existing.markedBy
	live, err := s.metadata.Resource(definitionResources[key.Kind]).Namespace(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && live.DeletionTimestamp != nil {
		return nil
	}
	return work.ErrNotYet
}

func (s *copySync) confirmNamespace(ctx context.Context) error {
	object, err := s.metadata.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")).Get(ctx, s.namespace, metav1.GetOptions{})
	if err != nil {
		return work.ErrNotYet
	}
	if live := input.NewNamespace(object); live.Terminating || live.UID != s.target.UID ||
		!maps.Equal(live.Labels, s.target.Labels) || !maps.Equal(live.Annotations, s.target.Annotations) {
		return work.ErrNotYet
	}
	return nil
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
func (s *copySync) deleteExactly(ctx context.Context, seen metav1.Object) error {
	err := s.metadata.Resource(resourceOf(s.watch.kind)).Namespace(seen.GetNamespace()).Delete(ctx, seen.GetName(), metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: new(seen.GetUID()), ResourceVersion: new(seen.GetResourceVersion())},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	metrics.CopyDelete.Count(err)
	if err == nil {
		// Its workloads' labels now say what they started with.
		s.memory.result = nil
	}
	return err
}
