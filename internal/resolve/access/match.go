package access

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubemirage/kubemirage/internal/model/glob"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// MatchesNamespace reports whether match picks the namespace. A match that is nil, or that has
// neither names nor a selector with a requirement, picks none.
func MatchesNamespace(match *v1alpha1.NamespaceMatch, namespace *input.Namespace) bool {
	switch {
	case match == nil || namespace == nil:
		return false
	case match.Names != nil && !glob.MatchAny(match.Names, namespace.Name):
		return false
	case glob.MatchAny(match.Except, namespace.Name):
		return false
	case match.Selector == nil:
		return match.Names != nil
	}
	requirements := len(match.Selector.MatchLabels) + len(match.Selector.MatchExpressions)
	return requirements > 0 && matchesLabels(match.Selector, namespace.Labels)
}

// matchesLabels works on the API type, since it runs for every namespace and must not allocate.
func matchesLabels(selector *v1alpha1.LabelSelector, labels map[string]string) bool {
	for key, want := range selector.MatchLabels {
		if value, present := labels[key]; !present || value != string(want) {
			return false
		}
	}
	for _, requirement := range selector.MatchExpressions {
		value, present := labels[requirement.Key]
		listed := present && slices.Contains(requirement.Values, v1alpha1.LabelValue(value))
		var holds bool
		switch requirement.Operator {
		case metav1.LabelSelectorOpIn:
			holds = listed
		case metav1.LabelSelectorOpNotIn:
			holds = !listed
		case metav1.LabelSelectorOpExists:
			holds = present
		case metav1.LabelSelectorOpDoesNotExist:
			holds = !present
		}
		if !holds {
			return false
		}
	}
	return true
}
