package copier

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/controller/copier/manifest"
	"github.com/kubemirage/kubemirage/internal/controller/copier/restart"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/mark"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// pendingRestarts implements restart.Copies.
type pendingRestarts struct{ *controller }

func (r pendingRestarts) Pending(ctx context.Context, namespace string) (copies []restart.Copy, err error) {
	if err := r.awaitCurrent(ctx); err != nil {
		return nil, err
	}
	target := r.results.Namespace(namespace)
	if target == nil || target.Terminating {
		return nil, nil
	}
	for key, o := range r.copies.indexed(restartsIn(namespace)) {
		if watch := r.copies.of(key.kind); watch == nil || !watch.kind.HoldsData() || o.DeletionTimestamp != nil {
			continue
		}
		// Anyone who may edit the copy can write its marks, so its definition must ask for restarts here.
		spec := r.results.Definition(o.markedBy)
		wanted := spec != nil && restartsWorkloads(spec) && (spec.Targets(target) || o.isRemovableBy(spec))
		copies = append(copies, restart.Copy{
			Reference: key.reference(), Namespace: namespace, ResourceVersion: o.ResourceVersion, Marks: o.restart,
			Definition: copiesOf(o.markedBy), Wanted: wanted,
		})
	}
	return append(copies, r.mounts.pending(namespace)...), nil
}

func (r pendingRestarts) End(ctx context.Context, c restart.Copy) error {
	if c.Mount != nil {
		r.mounts.end(c)
		return nil
	}
	key := keyOfReference(c.Namespace, c.Reference)
	patch, err := manifest.SetMarks(&metav1.ObjectMeta{ResourceVersion: c.ResourceVersion}, restart.Marks{}.Annotations())
	if err == nil {
		err = r.patchMarks(ctx, key, patch)
	}
	if apierrors.IsNotFound(err) {
		return nil
	} else if watch := r.copies.of(key.kind); watch != nil {
		r.fail(key, refusalOf(err, "write", watch.kind.GroupResource(), watch.kind == input.Secrets, r.isDenied))
	}
	return err
}

func (r pendingRestarts) Refused(c restart.Copy, workloads schema.GroupResource, err error) {
	if refusal := refusalOf(err, "restart", workloads, false, r.isDenied); c.Mount != nil {
		r.mounts.fail(c, refusal)
	} else {
		r.fail(keyOfReference(c.Namespace, c.Reference), refusal)
	}
}

// fail reports a refusal, if there is one, until the copy's marks are gone.
func (r pendingRestarts) fail(key copyKey, refusal *resolve.Failure) {
	if o := r.copies.get(key); refusal != nil && o.isCopy() {
		r.reporter.setFault(task{key, restarting}, fault{o.markedBy, *refusal})
	}
	if !r.copies.get(key).hasRestartPending() {
		r.reporter.setFault(task{key, restarting}, fault{})
	}
}

func (s *copySync) contentOf(object map[string]any) restart.Content {
	return restart.ContentOf(s.key, mark.Address(s.kind, s.namespace, s.name), object)
}

// lastContent returns nil unless this server has written the copy for a definition that restarts workloads.
func (s *copySync) lastContent() restart.Content {
	if m := s.memory; m.result != nil {
		if last, err := manifest.New(m.written.spec, s.watch.kind, s.namespace, m.result, ""); err == nil {
			return s.contentOf(last.Content())
		}
	}
	return nil
}

// rememberStart lets a copy's workloads tell, if it is deleted and comes back, whether it has changed.
func (s *copySync) rememberStart(ctx context.Context) {
	content, marks := s.lastContent(), s.memory.restart
	if content == nil && s.definition != nil && restartsWorkloads(s.definition) && s.watch.kind.HoldsData() {
		if live, err := s.getExisting(ctx); err == nil {
			content, marks = s.contentOf(live.Object), s.existing.restart
		}
	}
	if content != nil && s.consumers.MayHaveWorkloads(s.namespace, s.reference()) {
		s.restarts.Remember(ctx, restart.Copy{Reference: s.reference(), Namespace: s.namespace, Marks: marks}, content)
		s.memory.labelled = true
	}
}

// noteVanished is for a copy that someone else has deleted, and that nothing writes again for now.
func (s *copySync) noteVanished(ctx context.Context) error {
	if err := s.confirmAbsent(ctx); err != nil {
		return err
	}
	s.rememberStart(ctx)
	*s.memory = memory{}
	return nil
}

// marksForCreation carries on from the last content if the copy has only just vanished.
func (w *write) marksForCreation() restart.Marks {
	if !restartsWorkloads(w.claim.spec) {
		return restart.Marks{}
	}
	if last := w.lastContent(); last != nil {
		return w.marksAfter(w.memory.restart, restart.Change{Before: last, After: w.contentOf(w.manifest.Content())})
	}
	if w.memory.labelled || w.consumers.MayHaveRunningWorkloads(w.namespace, w.reference()) {
		return w.marksAfter(restart.Marks{}, restart.Change{Origin: restart.WasAbsent, After: w.contentOf(w.manifest.Content())})
	}
	return restart.Marks{}
}

// marksForUpdate takes the stored object, and what it is to become.
func (w *write) marksForUpdate(live *unstructured.Unstructured, next map[string]any) restart.Marks {
	if !restartsWorkloads(w.claim.spec) {
		return restart.Marks{}
	}
	change := restart.Change{Before: w.contentOf(live.Object), After: w.contentOf(next)}
	switch {
	case !w.existing.isCopy():
		change.Origin = restart.WasAdopted
	case live.GetAnnotations()[v1alpha1.AnnotationCopyHash] == w.wanted.hash:
		// Whatever differs is drift.
		change.Before = change.After
	}
	return w.marksAfter(w.existing.restart, change)
}

func (w *write) marksAfter(marks restart.Marks, change restart.Change) restart.Marks {
	if !w.consumers.MayHaveWorkloads(w.namespace, w.reference()) {
		return restart.Marks{}
	}
	change.Time = time.Now()
	return marks.With(w.key, change)
}
