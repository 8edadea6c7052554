package resolve

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubemirage/kubemirage/internal/document"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve/access"
	"github.com/kubemirage/kubemirage/internal/resolve/expression"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// computeName evaluates a source's nameExpression.
func (e *evaluation) computeName(source *sourcePlan) (string, error) {
	variables := expression.Variables{namespaceVariable: namespaceObject(e.Namespace)}
	value, cost, err := source.nameProgram.Eval(variables, expression.CostLimit)
	if err != nil {
		return "", expressionFailure(source.field+".nameExpression", err, false)
	}
	// An empty name would ask for every object.
	if value == nil || value.Kind() != document.String || value.Text() == "" ||
		len(value.Text()) > validation.DNS1123SubdomainMaxLength || strings.ContainsAny(value.Text(), "/%") {
		return "", fail(v1alpha1.ReasonExpressionError,
			"%s.nameExpression: the value is not an object's name; give a string of 1 to 253 characters without / or %%", source.field)
	}
	return value.Text(), e.spend(cost)
}

// namespaceObject always has labels and annotations, so that a test for one key needs no other test.
func namespaceObject(namespace *input.Namespace) map[string]any {
	return map[string]any{
		"apiVersion": "v1",
		"kind":       "Namespace",
		"metadata": map[string]any{
			"name":        namespace.Name,
			"labels":      namespace.Labels,
			"annotations": namespace.Annotations,
		},
	}
}

// whereResult is the value of a source's where expression for one object.
type whereResult struct {
	serial  uint64
	holds   bool
	cost    int
	failure *Failure
}

type whereKey struct {
	source *sourcePlan
	view   string
	// namespace is nil unless where reads it.
	namespace *input.Namespace
	// holdsSecrets can change for one definition, as its kind's declaration does.
	holdsSecrets bool
}

// where sees the same view as the merge, so for a result that is not secret it sees nothing secret.
func (e *evaluation) where(view *access.View) (bool, error) {
	source := e.source
	if source.whereProgram == nil {
		return true, nil
	}
	key := whereKey{source: source, view: string(view.AppendIdentity(nil)), holdsSecrets: view.HoldsSecrets()}
	if source.whereProgram.Uses(namespaceVariable) {
		key.namespace = e.Namespace
	}
	v := e.resolver.whereResults.Get(key, func() *whereResult { return evaluateWhere(source, view, e.Namespace) })
	// This evaluation's list goes into its outcome's key. The whole call's list is what a failure keeps alive, since it has no such outcome.
	e.used.whereResults = append(e.used.whereResults, v)
	e.dependencies.whereResults = append(e.dependencies.whereResults, v)
	if v.failure != nil {
		return false, v.failure
	}
	return v.holds, e.spend(v.cost)
}

func evaluateWhere(source *sourcePlan, view *access.View, target *input.Namespace) *whereResult {
	variables := expression.Variables{objectVariable: view.Document().Go(), namespaceVariable: namespaceObject(target)}
	value, cost, err := source.whereProgram.Eval(variables, expression.CostLimit)
	v := &whereResult{serial: input.NextSerial(), cost: cost}
	switch {
	case err != nil:
		v.failure = expressionFailure(describe(source, view)+", where", err, view.HoldsSecrets())
	case value == nil || value.Kind() != document.Bool:
		v.failure = fail(v1alpha1.ReasonExpressionError, "%s, where: the value must be true or false", describe(source, view))
	default:
		v.holds = !value.IsEmpty()
	}
	return v
}
