package manifest

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubemirage/kubemirage/internal/document"
)

// operation is one step of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

func pointerTo(keys ...string) string { return document.Pointer(keys).String() }

// SetMarks returns a merge patch that fails unless the object is still as stored. It removes the marks whose value is empty.
func SetMarks(stored metav1.Object, marks map[string]string) ([]byte, error) {
	return json.Marshal(map[string]any{"metadata": marksPatch(stored, marks)})
}

// Release is SetMarks, and also takes a copy out of its definition's ownership.
func Release(stored metav1.Object, marks map[string]string) ([]byte, error) {
	metadata := marksPatch(stored, marks)
	if owners := stored.GetOwnerReferences(); slices.ContainsFunc(owners, IsDefinition) {
		metadata["ownerReferences"] = slices.DeleteFunc(slices.Clone(owners), IsDefinition)
	}
	return json.Marshal(map[string]any{"metadata": metadata})
}

func marksPatch(stored metav1.Object, marks map[string]string) map[string]any {
	annotations := map[string]*string{}
	for key, value := range marks {
		if annotations[key] = nil; value != "" {
			annotations[key] = &value
		}
	}
	return map[string]any{"resourceVersion": stored.GetResourceVersion(), "annotations": annotations}
}
