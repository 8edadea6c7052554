package engine

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/input"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// IsWithdrawn reports whether some of the consent in a copy's record is known to have ended.
// No subscriber hears when the answer changes, since no definition need read those sources any more.
func (e *Engine) IsWithdrawn(kind schema.GroupKind, namespace, name, record string) bool {
	return e.resolver.IsWithdrawn(kind, namespace, name, record, newWorld(e))
}

// HasOwnerlessCopies reports whether some ConfigMap or Secret claims to be a copy that the server must delete itself.
func (e *Engine) HasOwnerlessCopies(kind input.Kind) bool {
	copies, _ := e.sources.Find(kind, input.Query{Selector: labels.SelectorFromSet(labels.Set{v1alpha1.LabelManagedBy: v1alpha1.ManagedBy})})
	return slices.ContainsFunc(copies, func(meta *input.Meta) bool { return meta.Annotations[v1alpha1.AnnotationCopyProof] != "" })
}
