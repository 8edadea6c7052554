package input

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubemirage/kubemirage/internal/document"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// The prefixes of the annotations of kubernetes-replicator and reflector.
const (
	ReplicatorPrefix = "replicator.v1.mittwald.de/"
	ReflectorPrefix  = "reflector.v1.k8s.emberstack.com/"
)

// AnnotationRefusal says why the server holds only a stub of a Projection or Share. It is never stored.
const AnnotationRefusal = "refusal"

// IsInstruction reports whether an annotation tells one of those tools what to do. It is false for the
// annotations in which they record what they wrote.
func IsInstruction(key string) bool {
	return strings.HasPrefix(key, ReplicatorPrefix) && !strings.HasPrefix(key, ReplicatorPrefix+"replicated-") ||
		strings.HasPrefix(key, ReflectorPrefix) && !strings.HasPrefix(key, ReflectorPrefix+"reflected-")
}

// NewMeta trims an object's metadata. Other annotations are dropped, since they can hold a whole Secret.
func NewMeta(object metav1.Object) *Meta {
	meta := &Meta{
		Namespace:       object.GetNamespace(),
		Name:            object.GetName(),
		UID:             object.GetUID(),
		ResourceVersion: object.GetResourceVersion(),
		Created:         object.GetCreationTimestamp().Time,
		Labels:          object.GetLabels(),
	}
	for key, value := range object.GetAnnotations() {
		if strings.HasPrefix(key, v1alpha1.GroupName+"/") || IsInstruction(key) {
			if meta.Annotations == nil {
				meta.Annotations = map[string]string{}
			}
			meta.Annotations[key] = value
		}
	}
	return meta
}

// Memory is about the bytes that the labels and annotations take.
func (m *Meta) Memory() int { return document.MapMemory(m.Labels) + document.MapMemory(m.Annotations) }

// Stub returns the metadata without its labels and annotations.
func (m *Meta) Stub() *Meta {
	stub := *m
	stub.Labels, stub.Annotations, stub.IsStub = nil, nil, true
	return &stub
}

// Alias is the value of the alias annotation, or empty.
func (m *Meta) Alias() string {
	return strings.TrimSpace(m.Annotations[v1alpha1.AnnotationShareAlias])
}

// Matches reports whether the query picks the object. Any selector may pick a stub, whose payload then decides.
func (q Query) Matches(meta *Meta) bool {
	switch {
	case q.Namespace != "" && q.Namespace != meta.Namespace:
		return false
	case q.Name != "" && q.Name != meta.Name && (!q.OrAlias || q.Name != meta.Alias()):
		return false
	}
	return q.Selector == nil || meta.IsStub || q.Selector.Matches(labels.Set(meta.Labels))
}

// NewNamespace trims a namespace's metadata.
func NewNamespace(object metav1.Object) *Namespace {
	return &Namespace{
		Name:        object.GetName(),
		UID:         object.GetUID(),
		Created:     object.GetCreationTimestamp().Time,
		Labels:      object.GetLabels(),
		Annotations: withoutLastApplied(object.GetAnnotations()),
		Terminating: object.GetDeletionTimestamp() != nil,
	}
}
