package registry

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

const (
	nameField      = "metadata.name"
	namespaceField = "metadata.namespace"
	typeField      = "type"

	// maxSelectorBytes bounds the work of Match, which holds up changes while it runs.
	maxSelectorBytes = 8192
)

// selection turns what it can of the selectors into an index lookup, and the rest into Match.
func (k Kind) selection(namespace string, options *internalversion.ListOptions) (Selection, error) {
	supported := []string{nameField, namespaceField}
	if k.GroupVersionKind == secretKind {
		supported = append(supported, typeField)
	}
	for _, selector := range []fmt.Stringer{options.LabelSelector, options.FieldSelector} {
		if selector != nil && len(selector.String()) > maxSelectorBytes {
			return Selection{}, errors.NewBadRequest(fmt.Sprintf("a selector may be %d bytes long; use fewer terms", maxSelectorBytes))
		}
	}
	picked := Selection{Namespace: namespace}

	var remaining fields.Requirements
	if options.FieldSelector != nil {
		for _, term := range options.FieldSelector.Requirements() {
			exact := term.Operator != selection.NotEquals && term.Value != ""
			switch {
			case !slices.Contains(supported, term.Field):
				return Selection{}, errors.NewBadRequest(fmt.Sprintf("field label not supported: %s (supported: %s)", term.Field, strings.Join(supported, ", ")))
			case exact && term.Field == nameField && picked.Name == "":
				picked.Name = term.Value
			case exact && term.Field == namespaceField && picked.Namespace == "":
				picked.Namespace = term.Value
			default:
				remaining = append(remaining, term)
			}
		}
	}

	byLabel := options.LabelSelector
	if byLabel == nil {
		byLabel = labels.Everything()
	}
	if len(remaining) > 0 || !byLabel.Empty() {
		picked.Match = func(object Attributes) bool {
			return object.satisfies(remaining) && byLabel.Matches(labels.Set(object.Labels))
		}
	}
	return picked, nil
}

func (a Attributes) satisfies(terms fields.Requirements) bool {
	for _, term := range terms {
		var value string
		switch term.Field {
		case nameField:
			value = a.Name
		case namespaceField:
			value = a.Namespace
		case typeField:
			value = string(a.Type)
		}
		if (value == term.Value) == (term.Operator == selection.NotEquals) {
			return false
		}
	}
	return true
}
