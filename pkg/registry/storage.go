package registry

import (
	"context"

	"k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"

	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

var (
	configMapKind   = virtual.SchemeGroupVersion.WithKind("VirtualConfigMap")
	secretKind      = virtual.SchemeGroupVersion.WithKind("VirtualSecret")
	resourceKind    = virtual.SchemeGroupVersion.WithKind("VirtualResource")
	explanationKind = virtual.SchemeGroupVersion.WithKind("Explanation")
)

type storage struct {
	kind   Kind
	reader Reader
}

func (s *storage) Get(ctx context.Context, name string, options *metav1.GetOptions) (runtime.Object, error) {
	namespace := request.NamespaceValue(ctx)
	if isSpecific(options.ResourceVersion) {
		// A list waits until this replica has caught up with the version.
		wait := ListOptions{Selection: Selection{Namespace: namespace, Name: name}, ResourceVersion: options.ResourceVersion}
		if _, err := s.reader.List(ctx, wait); err != nil {
			return nil, err
		}
	}
	object, err := s.reader.Get(ctx, namespace, name)
	if err != nil {
		return nil, err
	}
	return s.withKind(object), nil
}

func (s *storage) NewList() runtime.Object {
	return &list{TypeMeta: s.listType()}
}

func (s *storage) List(ctx context.Context, options *internalversion.ListOptions) (runtime.Object, error) {
	list, err := s.list(ctx, options)
	if err != nil {
		return nil, err
	}
	return list.GetObject(), nil
}

func (s *storage) list(ctx context.Context, options *internalversion.ListOptions) (*lazyList, error) {
	selection, err := s.selection(ctx, options)
	if err != nil {
		return nil, err
	}
	specific := isSpecific(options.ResourceVersion)
	if specific && options.Continue != "" {
		return nil, errors.NewBadRequest("specifying resource version is not allowed when using continue")
	}
	// As in kube-apiserver, a paged list from a version is exact unless it says otherwise.
	exact := options.ResourceVersionMatch == metav1.ResourceVersionMatchExact ||
		options.ResourceVersionMatch == "" && specific && options.Limit > 0

	page, err := s.reader.List(ctx, ListOptions{
		Selection:       selection,
		Limit:           max(options.Limit, 0),
		Continue:        options.Continue,
		ResourceVersion: options.ResourceVersion,
		Exact:           exact,
	})
	if err != nil {
		return nil, err
	}
	item := page.Item
	// Items name their kind in the list of a custom resource, and not in that of a built-in one.
	if s.kind.Group != virtual.GroupName {
		item = func(i int) runtime.Object { return s.withKind(page.Item(i)) }
	}
	return &lazyList{
		TypeMeta: s.listType(),
		ListMeta: metav1.ListMeta{ResourceVersion: page.ResourceVersion, Continue: page.Continue, RemainingItemCount: page.Remaining},
		length:   page.Len,
		item:     item,
	}, nil
}

func (s *storage) listType() metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: s.kind.GroupVersion().String(), Kind: s.kind.Kind + "List"}
}

func (s *storage) withKind(object runtime.Object) runtime.Object {
	object.GetObjectKind().SetGroupVersionKind(s.kind.GroupVersionKind)
	return object
}

// isSpecific is false for the two resource versions that mean "latest" and "any".
func isSpecific(resourceVersion string) bool {
	return resourceVersion != "" && resourceVersion != "0"
}

type explanations struct{ reader Reader }

func (e explanations) Get(ctx context.Context, name string, _ *metav1.GetOptions) (runtime.Object, error) {
	explanation, err := e.reader.Explain(ctx, request.NamespaceValue(ctx), name)
	if err != nil {
		return nil, err
	}
	explanation.SetGroupVersionKind(explanationKind)
	return explanation, nil
}
