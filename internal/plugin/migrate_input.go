package plugin

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/compat/translate"
	"github.com/kubemirage/kubemirage/internal/model/consumer"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/plugin/live"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// inventory lists the namespaces, the definitions, all objects of some kinds, and what could refer to those if asked.
func (c *cluster) inventory(cmd *cobra.Command, kinds []input.Kind, withConsumers bool) (objects []*unstructured.Unstructured, err error) {
	client, err := c.client()
	if err != nil {
		return nil, err
	}
	resources := []schema.GroupVersionResource{live.Namespaces}
	for _, kind := range kinds {
		resources = append(resources, kind.GroupVersionResource())
	}
	crds := map[schema.GroupVersionResource]consumer.Kind{}
	for _, kind := range slices.SortedFunc(slices.Values(consumer.Kinds), func(a, b consumer.Kind) int { return cmp.Compare(a.Resource, b.Resource) }) {
		if withConsumers && !slices.Contains(kinds, kind.Kind) {
			resources = append(resources, kind.GroupVersionResource())
		}
		if kind.IsCRD() {
			crds[kind.GroupVersionResource()] = kind
		}
	}
	list := func(resource schema.GroupVersionResource) error {
		return live.EachItem(cmd.Context(), client.Dynamic.Resource(resource).List, metav1.ListOptions{}, func(object *unstructured.Unstructured) error {
			object.SetManagedFields(nil)
			objects = append(objects, object)
			return nil
		})
	}
	for _, resource := range append(resources, live.Projections, live.ClusterProjections) {
		err := list(resource)
		crd, isCRD := crds[resource]
		if apierrors.IsNotFound(err) && crd.OlderVersion != "" {
			err = list(resource.GroupResource().WithVersion(crd.OlderVersion))
		}
		isDefinition := resource.Group == v1alpha1.GroupName
		switch {
		case apierrors.IsNotFound(err) && (isDefinition || isCRD):
			// Its CRD is not installed.
		case apierrors.IsForbidden(err) && isDefinition:
			warn(cmd, fmt.Sprintf("you may not list %s in all namespaces, so a copy whose name one of those has is not reported as refused", resource.GroupResource()))
		case err != nil:
			return nil, fmt.Errorf("listing %s in all namespaces: %w", resource.GroupResource(), err)
		}
	}
	return objects, nil
}

// readInventory reads manifests as a cluster would store them, but does not validate them: migrate takes a whole repository, with any kinds.
func readInventory(cmd *cobra.Command, flags *fileFlags, namespace string) (objects []*unstructured.Unstructured, err error) {
	files, err := flags.read(cmd)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		read, err := file.Objects()
		if err != nil {
			return nil, err
		}
		for _, object := range read {
			if err := checkMetadata(object); err != nil {
				return nil, fmt.Errorf("%s: %s %s: %w", file.Name, object.GetKind(), object.GetName(), err)
			}
			isCopied := slices.ContainsFunc(translate.Everything().Kinds(), func(kind input.Kind) bool { return kind.GroupVersionKind == object.GroupVersionKind() })
			if isCopied && object.GetName() == "" {
				return nil, fmt.Errorf("%s: a %s has no metadata.name", file.Name, object.GetKind())
			}
			_, isConsumer := consumer.Find(object.GroupVersionKind())
			if isCopied || isConsumer || object.GroupVersionKind() == v1alpha1.SchemeGroupVersion.WithKind(resolve.KindProjection) {
				object.SetNamespace(cmp.Or(object.GetNamespace(), namespace, metav1.NamespaceDefault))
			}
			if err := foldStringData(object); err != nil {
				return nil, fmt.Errorf("%s: Secret %s: a value of data or stringData is not a string; put it in quotes", file.Name, object.GetName())
			}
			objects = append(objects, object)
		}
	}
	if len(objects) == 0 {
		return nil, errNoObject
	}
	return objects, nil
}

// checkMetadata refuses a label or annotation that is not a string, since all the others would then read as absent.
func checkMetadata(object *unstructured.Unstructured) error {
	if _, _, err := unstructured.NestedNullCoercingStringMap(object.Object, "metadata", "annotations"); err != nil {
		return errors.New("an annotation is not a string; put its value in quotes")
	}
	if _, _, err := unstructured.NestedNullCoercingStringMap(object.Object, "metadata", "labels"); err != nil {
		return errors.New("a label is not a string; put its value in quotes")
	}
	return nil
}

func foldStringData(object *unstructured.Unstructured) error {
	if object.GroupVersionKind() != input.Secrets.GroupVersionKind {
		return nil
	}
	texts, _, err := unstructured.NestedNullCoercingStringMap(object.Object, "stringData")
	if err != nil {
		return err
	}
	if object.Object["data"] == nil {
		delete(object.Object, "data")
	}
	for key, text := range texts {
		if err := unstructured.SetNestedField(object.Object, base64.StdEncoding.EncodeToString([]byte(text)), "data", key); err != nil {
			return err
		}
	}
	return nil
}

func definitionsIn(objects []*unstructured.Unstructured) (definitions []*resolve.Definition, err error) {
	for _, object := range objects {
		switch object.GroupVersionKind() {
		case v1alpha1.SchemeGroupVersion.WithKind(resolve.KindProjection):
			projection := &v1alpha1.Projection{}
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, projection)
			definitions = append(definitions, resolve.FromProjection(projection))
		case v1alpha1.SchemeGroupVersion.WithKind(resolve.KindClusterProjection):
			projection := &v1alpha1.ClusterProjection{}
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, projection)
			definitions = append(definitions, resolve.FromClusterProjection(projection))
		}
		if err != nil {
			return nil, fmt.Errorf("%s %s has a field of the wrong type", object.GetKind(), object.GetName())
		}
	}
	return definitions, nil
}

type reference struct {
	namespace string
	consumer.Reference
}

func referencesIn(objects []*unstructured.Unstructured) (map[reference]bool, error) {
	referred := map[reference]bool{}
	for _, object := range objects {
		kind, isConsumer := consumer.Find(object.GroupVersionKind())
		if !isConsumer {
			continue
		}
		var referrer metav1.Object = object
		if !kind.IsCRD() {
			typed := kind.Example.DeepCopyObject()
			if runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed) != nil {
				return nil, fmt.Errorf("%s %s/%s has a field of the wrong type", object.GetKind(), object.GetNamespace(), object.GetName())
			}
			referrer, _ = typed.(metav1.Object)
		}
		for _, found := range kind.References(referrer) {
			referred[reference{object.GetNamespace(), found}] = true
		}
	}
	return referred, nil
}
