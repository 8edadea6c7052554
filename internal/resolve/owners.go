package resolve

import (
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/resolve/access"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// owners returns the chain of an object's owners, root first.
func (e *evaluation) owners(start match) ([]member, error) {
	subject := func(m match) string { return describe(e.source, m.view) }
	if !start.view.MayFollowOwners() {
		return nil, fail(v1alpha1.ReasonSecretNotAllowed, "%s: who owns it is secret, and a %s is not; remove owners, or use a secret virtual kind",
			subject(start), e.kind.Kind)
	}
	e.cluster = start.cluster
	defer func() { e.cluster = nil }()
	var owners []member
	seen := []*input.Object{start.object}
	for child := start; ; {
		reference := ownerReference(child.object.Owners)
		if reference == nil {
			slices.Reverse(owners)
			return owners, nil
		}
		if len(owners) == maxDepth {
			return nil, fail(v1alpha1.ReasonLimitExceeded, "%s: its owners are more than %d deep; name the ones that matter as sources", subject(start), maxDepth)
		}
		owner, err := e.readOwner(child, reference)
		switch {
		case err != nil && (errors.Is(err, input.ErrPending) || errors.Is(err, input.ErrUnreachable) || child.view.HasPublicMetadata()):
			return nil, e.inputFailure(err)
		case owner.view == nil:
			return nil, e.ownerNotFound(child, reference)
		case slices.ContainsFunc(seen, func(object *input.Object) bool { return isSameObject(object, owner.object) }):
			return nil, fail(v1alpha1.ReasonCycle, "%s: its owner references form a loop; correct them, or remove owners", subject(child))
		}
		if err := e.read(owner.object, owner.view); err != nil {
			return nil, err
		}
		owners, seen, child = append(owners, member{View: owner.view, object: owner.object, isOwner: true}), append(seen, owner.object), owner
	}
}

func isSameObject(a, b *input.Object) bool {
	return a.Kind.GroupKind() == b.Kind.GroupKind() && a.Meta.Namespace == b.Meta.Namespace && a.Meta.Name == b.Meta.Name
}

// ownerReference returns the controller, else the only owner, else nil.
func ownerReference(references []metav1.OwnerReference) *metav1.OwnerReference {
	for i, reference := range references {
		if reference.Controller != nil && *reference.Controller {
			return &references[i]
		}
	}
	if len(references) == 1 {
		return &references[0]
	}
	return nil
}

// readOwner returns no view if the owner cannot be read. Its errors are those of the inputs.
func (e *evaluation) readOwner(child match, reference *metav1.OwnerReference) (match, error) {
	wanted := schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind)
	if reference.Name == "" || wanted.GroupKind() == input.Secrets.GroupKind() ||
		wanted.Group == kinds.ConfigMap.Group || e.cluster == nil && e.inputs.VirtualKind(wanted.GroupKind()) != nil {
		return match{}, nil
	}
	kind, err := e.storedKind(wanted)
	if _, unknown := errors.AsType[*input.UnknownKindError](err); unknown {
		// A reference outlives the version in which it was written.
		kind, err = e.storedKind(wanted.GroupKind().WithVersion(""))
	}
	if err != nil {
		return match{}, err
	}
	query := input.Query{Name: reference.Name}
	if kind.Namespaced {
		if query.Namespace = child.view.Namespace(); query.Namespace == "" {
			return match{}, nil
		}
	}
	request := e.newRequest(kind, access.Owner)
	e.stale = e.stale || e.cluster != nil && e.cluster.Stale(kind)
	candidates, err := e.stored().Find(kind, query)
	if err != nil || len(candidates) == 0 || candidates[0].UID != reference.UID || !request.Allows(candidates[0]) {
		return match{}, err
	}
	object, view, err := e.fetch(&request, candidates[0])
	if err != nil || view == nil || object.Meta.UID != reference.UID {
		return match{}, err
	}
	return match{view: view, object: object}, nil
}

func (e *evaluation) ownerNotFound(child match, reference *metav1.OwnerReference) *Failure {
	owner := "its owner"
	if child.view.HasPublicMetadata() {
		owner += " " + reference.Kind + " " + reference.Name
	}
	failure := fail(v1alpha1.ReasonSourceNotFound,
		"%s: %s is not found among the objects shared with %s; an owner needs a share, must have the reference's UID, and is never a Secret",
		describe(e.source, child.view), owner, e.Namespace.Name)
	failure.SourceGone = e.source.namesOneObject()
	return failure
}
