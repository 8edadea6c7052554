package copier

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/internal/compat/translate"
	"github.com/kubemirage/kubemirage/internal/controller/copier/manifest"
	"github.com/kubemirage/kubemirage/internal/metrics"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
)

// A replica is a copy under ifExists: Migrate or Pull, which is also what translated definitions have.

// engineLag is allowed for the engine's watch to show what the copier's has.
const engineLag = 5 * time.Second

var (
	replicaPatch  = metav1.PatchOptions{FieldManager: manifest.ReplicaManager}
	replicaCreate = metav1.CreateOptions{FieldManager: manifest.ReplicaManager}
)

func mayMigrate(spec *resolve.Definition, kind input.Kind) bool {
	_, isSole := spec.SoleSource()
	return isSole && translate.Fields(kind) != nil
}

func (p *plan) isTranslatedPush() bool { return p.spec.Translation != nil && !p.spec.Pulls() }

// replicaObstacle says why the existing object is not a plan's to write, or is empty.
func (s *copySync) replicaObstacle(p *plan) string {
	source, _ := p.spec.SoleSource()
	namesakes := func() []*input.Meta {
		return s.translator.Options.PossibleSources(source, s.translator.Namesakes(p.kind, s.name))
	}
	switch replica := s.existing.replica; {
	case p.spec.Pulls() && !replica.IsPulled(), p.isTranslatedPush() && replica.IsPulled():
		return "is a user's own object, so it is left alone"
	case s.existing.isPromoted:
		return "is a source now, so it is left alone"
	case s.existing.markedBy == p.key && !replica.IsPulled():
	case !replica.IsOf(source, p.kind, s.target, namesakes):
		return "exists and is not known to be a copy of " + source.String() + ", so it is left alone; delete it to have it replaced"
	}
	return ""
}

// isTakenOver reports whether a stored definition, or a pull, claims a copy for the same source.
func (pl *planner) isTakenOver(key copyKey, target *input.Namespace, source types.NamespacedName) bool {
	return slices.ContainsFunc(pl.claimants(key), func(p *plan) bool {
		own, _ := p.spec.SoleSource()
		return !p.isTranslatedPush() && p.spec.Migrates() && own == source && p.spec.Targets(target)
	})
}

// reviewConflicts follows a change to a source that may have kept replicas of its name from being told apart.
func (c *controller) reviewConflicts(kind schema.GroupKind, name string) {
	for _, p := range c.plans.all() {
		if !p.writes() || !p.spec.Migrates() || p.keyIn("") != (copyKey{kind, "", name}) {
			continue
		}
		for namespace, o := range p.outcomes.snapshot() {
			if o.state == blocked {
				c.bulk.AddAfter(itemFor(p.key, p.keyIn(namespace)), engineLag)
			}
		}
	}
}

func (w *write) runReplica(ctx context.Context) error {
	if w.existing == nil {
		return w.newReplica(ctx)
	}
	live, err := w.getExisting(ctx)
	if err != nil {
		return err
	}
	if err := w.checkExisting(live); err != nil {
		return err
	}

	next := w.manifest.Over(live, w.memory.written == w.wanted)
	next.SetMarks(w.marksForUpdate(live, next.Object).Annotations())
	if err := w.confirmClaim(ctx); err != nil {
		return err
	}
	return w.patchReplica(ctx, live, next)
}

func (w *write) newReplica(ctx context.Context) error {
	if err := w.confirmAbsent(ctx); err != nil {
		return err
	}
	var marks map[string]string
	if translation := w.claim.spec.Translation; translation != nil {
		marks = translation.Marks
	}
	return w.createReplica(ctx, w.manifest.NewReplica(marks))
}

func (w *write) patchReplica(ctx context.Context, live *unstructured.Unstructured, next manifest.Replica) error {
	patch, err := manifest.Diff(live, next.Unstructured)
	if err != nil {
		return err
	}
	if patch == nil {
		return w.remember(ctx, live)
	}
	stored, err := w.patch(ctx, types.JSONPatchType, patch, replicaPatch)
	if blamesField(err) && !next.IsUsers {
		successor := w.manifest.Successor(next)
		return w.replace(ctx, live, successor.Unstructured, func(ctx context.Context) error { return w.createReplica(ctx, successor) })
	} else if err != nil {
		return err
	}
	return w.remember(ctx, stored)
}

func (w *write) createReplica(ctx context.Context, replica manifest.Replica) error {
	replica.SetMarks(w.marksForCreation().Annotations())
	stored, err := w.dynamic.Resource(resourceOf(w.claim.kind)).Namespace(w.namespace).Create(ctx, replica.Unstructured, replicaCreate)
	metrics.CopyWrite.Count(err)
	if err != nil {
		return err
	}
	return w.remember(ctx, stored)
}
