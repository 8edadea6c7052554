package copier

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/internal/compat/translate"
	"github.com/kubemirage/kubemirage/internal/controller/copier/decision"
	"github.com/kubemirage/kubemirage/internal/controller/copier/manifest"
	"github.com/kubemirage/kubemirage/internal/controller/copier/work"
	"github.com/kubemirage/kubemirage/internal/model/input"
)

// recheckPause is for an orphan that must stay, since no event tells of a change to a source that is not honoured.
const recheckPause = 10 * time.Minute

func (s *copySync) removeOrphan(ctx context.Context) error {
	orphan, err := s.readOrphan(ctx)
	if err != nil {
		return err
	}
	switch s.translator.Options.FateOf(orphan) {
	case translate.Delete:
		return s.withdraw(ctx, decision.PushEnded)
	case translate.Release:
		return s.unmark(ctx)
	default:
		return work.Postponed(recheckPause)
	}
}

// withdraw deletes a replica, or only its source's keys if its user has some in it too.
func (s *copySync) withdraw(ctx context.Context, why decision.Reason) error {
	live, err := s.getExisting(ctx)
	if err != nil {
		return err
	}
	rest := live.DeepCopy()
	if hasOwnKeys := translate.Withdraw(s.watch.kind, rest); !hasOwnKeys {
		return s.deleteAndAnnounce(ctx, why)
	}
	return s.handOver(ctx, live, rest)
}

// unmark leaves a copy to its user for good. With our marks, one that is a source now would be a copy again as soon as it stopped pushing.
func (s *copySync) unmark(ctx context.Context) error {
	live, err := s.getExisting(ctx)
	if err != nil {
		return err
	}
	rest := live.DeepCopy()
	translate.Unmark(rest)
	return s.handOver(ctx, live, rest)
}

// handOver patches a replica to what is left of it, which no definition owns.
func (s *copySync) handOver(ctx context.Context, live, rest *unstructured.Unstructured) error {
	rest.SetOwnerReferences(slices.DeleteFunc(rest.GetOwnerReferences(), manifest.IsDefinition))
	patch, err := manifest.Diff(live, rest)
	if err == nil {
		_, err = s.metadata.Resource(resourceOf(s.watch.kind)).Namespace(s.namespace).Patch(ctx, s.name, types.JSONPatchType, patch, replicaPatch)
	}
	return err
}

// readOrphan asks the cluster, since a watch can be behind and not know it.
func (s *copySync) readOrphan(ctx context.Context) (translate.Orphan, error) {
	orphan := translate.Orphan{Kind: s.watch.kind, Source: s.existing.replica.Source, Proven: s.existing.isProven()}
	source, err := s.metadata.Resource(resourceOf(orphan.Kind)).Namespace(orphan.Source.Namespace).Get(ctx, orphan.Source.Name, metav1.GetOptions{})
	if err == nil {
		orphan.SourceMeta = input.NewMeta(source)
	} else if !apierrors.IsNotFound(err) {
		return orphan, work.ErrNotYet
	}
	namespace, err := s.metadata.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")).Get(ctx, s.namespace, metav1.GetOptions{})
	if err != nil {
		return orphan, work.ErrNotYet
	}
	orphan.Namespace = input.NewNamespace(namespace)
	return orphan, nil
}
