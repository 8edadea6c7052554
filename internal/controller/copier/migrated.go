package copier

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/internal/controller/copier/decision"
	"github.com/kubemirage/kubemirage/internal/controller/copier/manifest"
	"github.com/kubemirage/kubemirage/internal/controller/work"
	"github.com/kubemirage/kubemirage/internal/metrics"
	"github.com/kubemirage/kubemirage/internal/model/input"
)

// A migrated copy is patched and not applied, since an apply could never remove the fields that another tool wrote.
// Its field manager is not that of other copies, so that an apply under another ifExists can remove its keys.
const migrateManager = "kubemirage-migrate"

// recheckPause is for a pushed copy that must stay, since no event tells of a change to a source that is not honoured.
const recheckPause = 10 * time.Minute

var migratePatch = metav1.PatchOptions{FieldManager: migrateManager}

func (w *write) runMigrated(ctx context.Context) error {
	wanted := w.manifest.Object()
	if w.existing == nil {
		if err := w.confirmAbsent(ctx); err != nil {
			return err
		}
		if translation := w.claim.spec.Translation; translation != nil {
			wanted.SetAnnotations(labels.Merge(translation.Marks, wanted.GetAnnotations()))
		}
		first, _ := w.migration.Merge(w.claim.kind, nil, wanted, false)
		w.manifest.SetOwner(first, true)
		return w.createMigrated(ctx, first)
	}

	live, err := w.getExisting(ctx)
	if err != nil {
		return err
	}
	if err := w.checkExisting(live); err != nil {
		return err
	}
	if err := w.confirmClaim(ctx); err != nil {
		return err
	}
	next, isUsers := w.migration.Merge(w.claim.kind, live, wanted, w.memory.written == w.wanted)
	w.manifest.SetOwner(next, !isUsers)
	manifest.SetMarksOn(next, w.marksForUpdate(live, next.Object).Annotations())
	patch, err := manifest.Diff(live, next)
	if err != nil {
		return err
	} else if patch == nil {
		return w.remember(ctx, live)
	}
	stored, err := w.patch(ctx, types.JSONPatchType, patch, migratePatch)
	if blamesField(err) && !isUsers {
		successor := w.manifest.Successor(next)
		return w.replace(ctx, live, successor, func(ctx context.Context) error { return w.createMigrated(ctx, successor) })
	} else if err != nil {
		return err
	}
	return w.remember(ctx, stored)
}

func (w *write) createMigrated(ctx context.Context, object *unstructured.Unstructured) error {
	manifest.SetMarksOn(object, w.marksForCreation().Annotations())
	stored, err := w.dynamic.Resource(resourceOf(w.claim.kind)).Namespace(w.namespace).Create(ctx, object, metav1.CreateOptions{FieldManager: migrateManager})
	metrics.CopyWrite.Count(err)
	if err != nil {
		return err
	}
	return w.remember(ctx, stored)
}

// removePushed asks the cluster for the source and the namespace, since a watch can be behind and not know it.
func (r removal) removePushed(ctx context.Context) error {
	origin, kind := r.existing.origin, r.watch.kind
	var source *input.Meta
	if found, err := r.metadata.Resource(resourceOf(kind)).Namespace(origin.Source.Namespace).Get(ctx, origin.Source.Name, metav1.GetOptions{}); err == nil {
		source = input.NewMeta(found)
	} else if !apierrors.IsNotFound(err) {
		return work.ErrNotYet
	}
	target, err := r.getNamespace(ctx)
	if err != nil {
		return err
	}
	switch r.migration.AfterPush(kind, target, origin, source, r.existing.isProven()) {
	case decision.Delete:
		return r.removeMigrated(ctx, decision.PushEnded)
	case decision.Unmark:
		return r.unmark(ctx)
	}
	return work.Postponed(recheckPause)
}

// removeMigrated deletes a copy, or only its source's keys if its user has some in it too.
func (r removal) removeMigrated(ctx context.Context, why decision.Reason) error {
	live, err := r.getExisting(ctx)
	if err != nil {
		return err
	}
	rest := live.DeepCopy()
	if hasOwnKeys := r.migration.RemoveContent(r.watch.kind, rest); !hasOwnKeys {
		return r.deleteAndAnnounce(ctx, why)
	}
	return r.handOver(ctx, live, rest)
}

// unmark removes our marks, so that we never write the object again.
func (r removal) unmark(ctx context.Context) error {
	live, err := r.getExisting(ctx)
	if err != nil {
		return err
	}
	rest := live.DeepCopy()
	r.migration.RemoveMarks(rest)
	return r.handOver(ctx, live, rest)
}

// handOver patches a copy to what is left of it, which no definition owns.
func (r removal) handOver(ctx context.Context, live, rest *unstructured.Unstructured) error {
	rest.SetOwnerReferences(slices.DeleteFunc(rest.GetOwnerReferences(), manifest.IsDefinition))
	patch, err := manifest.Diff(live, rest)
	if err == nil {
		_, err = r.metadata.Resource(resourceOf(r.watch.kind)).Namespace(r.namespace).Patch(ctx, r.name, types.JSONPatchType, patch, migratePatch)
	}
	return err
}
