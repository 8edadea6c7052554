package render

import (
	"bytes"
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubemirage/kubemirage/internal/resolve"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

// Evaluation is the outcome of one definition in one of its target namespaces.
type Evaluation struct {
	resolve.Claim
	*resolve.Outcome

	world    *World
	resolver *resolve.Resolver
}

// Evaluate resolves every definition in each of its target namespaces, or in one if that is not
// empty. The evaluations are sorted by namespace, virtual kind and name, a name's winner first.
func (w *World) Evaluate(resolver *resolve.Resolver, namespace string) ([]Evaluation, error) {
	var evaluations []Evaluation
	for _, claim := range w.targets {
		if namespace != "" && namespace != claim.Namespace.Name {
			continue
		}
		evaluation := Evaluation{Claim: claim, world: w, resolver: resolver}
		if winner := evaluation.winner(); winner != claim.Definition {
			evaluation.Outcome = &resolve.Outcome{Failure: resolve.NameConflict(winner)}
		} else {
			var err error
			if evaluation.Outcome, err = resolver.Resolve(claim.Definition, claim.Namespace, w); err != nil {
				return nil, err
			}
		}
		evaluations = append(evaluations, evaluation)
	}
	return evaluations, nil
}

func (e Evaluation) winner() *resolve.Definition {
	return e.world.claims[placeOf(e.Claim)][0].Definition
}

// Explain returns the explanation that is served under the evaluation's name, which is the winning definition's.
func (e Evaluation) Explain() (*virtual.Explanation, error) {
	return e.resolver.Explain(e.winner(), e.Namespace, e.world)
}

// Object returns the virtual object of an evaluation that has a Result, at its kind's preferred
// version. It lacks what only a cluster can give: uid, resourceVersion, creationTimestamp and status.hash.
func (e Evaluation) Object() (*unstructured.Unstructured, error) {
	raw, err := json.Marshal(e.Result.Object(e.Result.Meta(e.Namespace)))
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber() // a float64 would round long integers
	if err := decoder.Decode(&object.Object); err != nil {
		return nil, err
	}
	kind := e.world.VirtualKind(e.Definition.VirtualKind)
	object.SetGroupVersionKind(kind.WithVersion(kind.Versions[0]))
	for _, path := range [][]string{{"metadata", "uid"}, {"metadata", "creationTimestamp"}, {"status", "hash"}} {
		unstructured.RemoveNestedField(object.Object, path...)
	}
	return object, nil
}
