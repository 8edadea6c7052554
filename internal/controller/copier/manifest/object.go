package manifest

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Object returns the copy without its owner. Its content must not be modified.
func (m *Manifest) Object() *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: map[string]any{}}
	maps.Copy(object.Object, m.content)
	object.SetGroupVersionKind(m.kind.GroupVersionKind)
	object.SetNamespace(m.namespace)
	object.SetName(m.name)
	object.SetLabels(m.labels)
	object.SetAnnotations(m.annotations)
	return object
}

// SetOwner takes other definitions out of an object's owners, and the copy's own too unless it is wanted.
func (m *Manifest) SetOwner(object *unstructured.Unstructured, wanted bool) {
	isWanted := func(owner metav1.OwnerReference) bool { return wanted && m.owner != nil && owner == *m.owner }
	owners := slices.DeleteFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return IsDefinition(owner) && !isWanted(owner) })
	if wanted && m.owner != nil && !slices.ContainsFunc(owners, isWanted) {
		owners = append(owners, *m.owner)
	}
	object.SetOwnerReferences(owners)
}

// Successor returns the object to create in place of one that cannot be patched.
func (m *Manifest) Successor(object *unstructured.Unstructured) *unstructured.Unstructured {
	successor := object.DeepCopy()
	successor.SetUID("")
	successor.SetResourceVersion("")
	successor.SetManagedFields(nil)
	if secretType, has := m.content["type"]; has {
		successor.Object["type"] = secretType
	}
	return successor
}

// SetMarksOn sets annotations, and removes those whose value is empty.
func SetMarksOn(object *unstructured.Unstructured, marks map[string]string) {
	object.SetAnnotations(withMarks(object.GetAnnotations(), marks))
}
