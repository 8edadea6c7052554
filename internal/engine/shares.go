package engine

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// shareIndex holds the Shares by the resource that they share. Each list is sorted, and is replaced rather than modified.
type shareIndex map[schema.GroupResource][]*v1alpha1.Share

func sharedResource(share *v1alpha1.Share) schema.GroupResource {
	return schema.GroupResource{Group: share.Spec.Source.Group, Resource: share.Spec.Source.Resource}
}

func searchShares(shares []*v1alpha1.Share, namespace, name string) (int, bool) {
	return sort.Find(len(shares), func(i int) int {
		return cmp.Or(cmp.Compare(namespace, shares[i].Namespace), cmp.Compare(name, shares[i].Name))
	})
}

// has reports whether this generation of a Share is known.
func (x shareIndex) has(share *v1alpha1.Share) bool {
	shares := x[sharedResource(share)]
	i, found := searchShares(shares, share.Namespace, share.Name)
	return found && sameSpec(shares[i], share)
}

func (x shareIndex) add(share *v1alpha1.Share) {
	resource := sharedResource(share)
	i, _ := searchShares(x[resource], share.Namespace, share.Name)
	x[resource] = slices.Insert(slices.Clip(x[resource]), i, share)
}

// remove returns the resource that the Share was of.
func (x shareIndex) remove(namespace, name string) (of schema.GroupResource, found bool) {
	for resource, shares := range x {
		if i, found := searchShares(shares, namespace, name); found {
			if x[resource] = slices.Concat(shares[:i], shares[i+1:]); len(shares) == 1 {
				delete(x, resource)
			}
			return resource, true
		}
	}
	return of, false
}

// in returns the Shares of a resource in one namespace, or in all.
func (x shareIndex) in(resource schema.GroupResource, namespace string) []*v1alpha1.Share {
	shares := x[resource]
	if namespace != "" {
		start, _ := searchShares(shares, namespace, "")
		shares = shares[start:]
		shares = shares[:sort.Search(len(shares), func(i int) bool { return shares[i].Namespace != namespace })]
	}
	return slices.Clip(shares)
}

// CheckShare returns why a Share covers nothing, or nil. Its only error is input.ErrPending. It looks
// for the object only among ConfigMaps and Secrets, since a Share alone does not start a watch.
func (r *Results) CheckShare(share *v1alpha1.Share) (*resolve.Failure, error) {
	if !r.inputs.listed.Load() {
		return nil, input.ErrPending
	}
	if refusal := share.Annotations[input.AnnotationRefusal]; refusal != "" {
		return &resolve.Failure{Reason: v1alpha1.ReasonLimitExceeded, Message: refusal}, nil
	}
	resource := sharedResource(share)
	if slices.ContainsFunc(r.inputs.allKinds(), func(served *servedKind) bool { return served.kind.GroupResource() == resource }) {
		return nil, nil // no failure
	}
	kind, known, err := r.inputs.sources.Resource(resource)
	switch {
	case err != nil:
		return nil, err
	case !known:
		return &resolve.Failure{Reason: v1alpha1.ReasonKindNotServed, Message: fmt.Sprintf(
			"the cluster has no resource %s that can be watched; write the plural name and the group as in an RBAC rule", resource)}, nil
	case !kind.Namespaced:
		return &resolve.Failure{Reason: v1alpha1.ReasonKindNotServed, Message: fmt.Sprintf(
			"%s are not in any namespace; share one with the annotation %s", resource, v1alpha1.AnnotationShareWith)}, nil
	}
	if name := share.Spec.Source.Name; name != "" && slices.Contains(alwaysWatched, kind) {
		if found, err := r.inputs.sources.Find(kind, input.Query{Namespace: share.Namespace, Name: name}); err != nil {
			return nil, input.ErrPending
		} else if len(found) == 0 {
			return &resolve.Failure{Reason: v1alpha1.ReasonSourceNotFound, Message: fmt.Sprintf(
				"%s %s/%s does not exist; it is shared as soon as it is created", kind.Kind, share.Namespace, name)}, nil
		}
	}
	return nil, nil // no failure
}

// notifyShares tells subscribers of the Shares whose check may differ now that an object came or went.
func (s *state) notifyShares(kind schema.GroupKind, object *input.Meta) {
	for _, watched := range alwaysWatched {
		if watched.GroupKind() != kind {
			continue
		}
		for _, share := range s.inputs.shares.in(watched.GroupResource(), object.Namespace) {
			if share.Spec.Source.Name == object.Name {
				s.subscribers.notify(Key{KindShare, share.Namespace, share.Name})
			}
		}
	}
}

func (s *state) notifyAllShares() {
	for _, shares := range s.inputs.shares {
		for _, share := range shares {
			s.subscribers.notify(Key{KindShare, share.Namespace, share.Name})
		}
	}
}
