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

	"github.com/kubemirage/kubemirage/internal/controller/copier/decision"
	"github.com/kubemirage/kubemirage/internal/controller/copier/manifest"
	"github.com/kubemirage/kubemirage/internal/controller/copier/work"
	"github.com/kubemirage/kubemirage/internal/input"
	"github.com/kubemirage/kubemirage/internal/translate"
)

// recheckPause is for a copy whose source still asks for it in a way that is not honoured, of which no event tells.
const recheckPause = 10 * time.Minute

func (s *copySync) removeOrphan(ctx context.Context) error {
	if err := s.confirmOrphan(ctx); err != nil {
		return err
	}
	return s.withdraw(ctx, decision.PushEnded)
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

// unmark removes our marks from a copy that its user has made a source. With them, it would be a copy again as soon as it stopped pushing.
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

// confirmOrphan asks the cluster, and disregards the server's flags: no change to those deletes a copy.
func (s *copySync) confirmOrphan(ctx context.Context) error {
	name := s.existing.replica.Source
	source, err := s.metadata.Resource(resourceOf(s.watch.kind)).Namespace(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return work.ErrNotYet
	}
	namespace, err := s.metadata.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")).Get(ctx, s.namespace, metav1.GetOptions{})
	if err != nil {
		return work.ErrNotYet
	}
	if translate.Everything().Read(s.watch.kind, input.NewMeta(source)).MayMeanToPushTo(input.NewNamespace(namespace)) {
		return work.Postponed(recheckPause)
	}
	return nil
}
