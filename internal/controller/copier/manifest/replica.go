package manifest

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubemirage/kubemirage/internal/compat/translate"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// ReplicaManager writes under ifExists: Migrate. It is not FieldManager, so that a later apply can prune its keys.
const ReplicaManager = "kubemirage-migrate"

// Replica is a copy under ifExists: Migrate, as it must be. It is patched and not applied, since the
// fields that another tool wrote could never be removed by an apply.
type Replica struct {
	*unstructured.Unstructured
	// IsUsers means that a user made the object or has keys in it, so that it must never be deleted.
	IsUsers bool
}

// NewReplica returns the copy to create, with the marks of the tool that would have made it.
func (m *Manifest) NewReplica(marks map[string]string) Replica {
	empty := &unstructured.Unstructured{}
	empty.SetGroupVersionKind(m.kind.GroupVersionKind)
	empty.SetNamespace(m.namespace)
	empty.SetName(m.name)
	empty.SetAnnotations(marks)
	next := m.Over(empty, false)
	m.setType(next.Unstructured)
	return next
}

// Over returns what a stored object must become.
func (m *Manifest) Over(live *unstructured.Unstructured, isRepair bool) Replica {
	next, before := Replica{Unstructured: live.DeepCopy()}, live.GetAnnotations()
	isPulled := translate.ReadReplica(m.namespace, m.name, before).IsPulled()
	next.SetAnnotations(joined(before, m.annotations))
	next.IsUsers = translate.Fill(m.kind, next.Unstructured, m.content) || isPulled

	isNewHash := before[v1alpha1.AnnotationCopyDefinition] == m.annotations[v1alpha1.AnnotationCopyDefinition] &&
		before[v1alpha1.AnnotationCopyHash] != m.annotations[v1alpha1.AnnotationCopyHash]
	if isNewHash && !next.IsUsers {
		m.setType(next.Unstructured)
	}

	next.SetLabels(translate.Labels(live, m.labels, isRepair))

	isWanted := func(owner metav1.OwnerReference) bool { return m.owner != nil && !next.IsUsers && owner == *m.owner }
	owners := slices.DeleteFunc(live.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return IsDefinition(owner) && !isWanted(owner) })
	if m.owner != nil && !next.IsUsers && !slices.ContainsFunc(owners, isWanted) {
		owners = append(owners, *m.owner)
	}
	next.SetOwnerReferences(owners)
	return next
}

// SetMarks removes those whose value is empty.
func (r Replica) SetMarks(marks map[string]string) {
	r.SetAnnotations(withMarks(r.GetAnnotations(), marks))
}

// Successor returns the object to create in place of a replica that cannot be patched.
func (m *Manifest) Successor(r Replica) Replica {
	successor := r.DeepCopy()
	successor.SetUID("")
	successor.SetResourceVersion("")
	successor.SetManagedFields(nil)
	m.setType(successor)
	return Replica{Unstructured: successor}
}

func (m *Manifest) setType(object *unstructured.Unstructured) {
	if secretType, has := m.content["type"]; has {
		object.Object["type"] = secretType
	}
}

func joined(under, over map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
}

// Diff returns a JSON patch from a stored object to its next state, or nil if they are alike.
func Diff(live, next *unstructured.Unstructured) ([]byte, error) {
	paths := [][]string{{"metadata", "labels"}, {"metadata", "annotations"}, {"metadata", "ownerReferences"}}
	fields := maps.Clone(live.Object)
	maps.Copy(fields, next.Object)
	delete(fields, "metadata")
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		paths = append(paths, []string{field})
	}
	patch := []operation{{"replace", "/metadata/resourceVersion", live.GetResourceVersion()}}
	for _, path := range paths {
		before, _, _ := unstructured.NestedFieldNoCopy(live.Object, path...)
		after, _, _ := unstructured.NestedFieldNoCopy(next.Object, path...)
		switch {
		case isEmpty(before) && isEmpty(after) || reflect.DeepEqual(before, after):
		case isEmpty(after):
			patch = append(patch, operation{"remove", pointerTo(path...), nil})
		default:
			patch = append(patch, operation{"add", pointerTo(path...), after})
		}
	}
	if len(patch) == 1 {
		return nil, nil
	}
	return json.Marshal(patch)
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return value == nil
}
