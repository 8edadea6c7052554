package resolve_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kubemirage/kubemirage/internal/document"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/offline"
	"github.com/kubemirage/kubemirage/internal/resolve"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

// observe is all that can be read of an evaluation.
func observe(t require.TestingT, e *offline.Evaluation) string {
	seen := []any{explain(t, e)}
	if e.Result != nil {
		seen = append(seen, e.Result.Object(e.Result.Meta(e.Namespace)), e.Result.Fingerprint)
	}
	text, err := json.Marshal(seen)
	require.NoError(t, err)
	return string(text)
}

func observeAll(t require.TestingT, evaluations []*offline.Evaluation) (seen []string) {
	for _, e := range evaluations {
		if slices.Contains(tenants, e.Namespace.Name) {
			seen = append(seen, observe(t, e))
		}
	}
	return seen
}

func TestSecretValuesShapeOnlySecretKinds(t *testing.T) {
	reasons := map[string]bool{}
	rapid.Check(t, func(t *rapid.T) {
		s := newScenario(t)
		for i := range 10 {
			s.project("a", fmt.Sprint("extra", i), s.spec())
		}
		// Each probe publishes all that it can get of a VirtualSecret.
		for _, definition := range s.Definitions {
			if definition.VirtualKind == kinds.Secret.GroupKind {
				s.project(definition.Namespace, "probe-"+definition.Name, "{sources: [{"+virtualSecret+", name: "+definition.Name+", variable: v}], "+
					"expressions: [{into: /, expression: v}], virtual: {kind: VirtualResource}}")
			}
		}
		before := s.evaluate()
		s.rotateSecrets()
		for i, e := range s.evaluate() {
			switch {
			case e.Failure != nil:
				reasons[e.Failure.Reason] = true
				require.NotContains(t, e.Failure.Message, secretMark)
			case e.Definition.VirtualKind == kinds.Secret.GroupKind:
				require.NotContains(t, toYAML(t, explain(t, e)), secretMark)
			default:
				reasons["Served"] = true
				require.NotContains(t, observe(t, e), secretMark)
				if before[i].Result != nil {
					require.Equal(t, observe(t, before[i]), observe(t, e))
				}
			}
		}
	})
	assert.Subset(t, slices.Collect(maps.Keys(reasons)),
		[]string{"Served", "ParseError", "MergeConflict", "ExpressionError", "InvalidResult", "SecretNotAllowed", "KeyNotFound", "Cycle"},
		"the scenarios must reach every kind of message")
}

func TestWhatIsNotSharedChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newScenario(t)
		before := observeAll(t, s.evaluate())
		s.fill("hidden", "others")
		require.Equal(t, before, observeAll(t, s.evaluate()))
	})
}

func TestRememberedWorkChangesNoOutcome(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, resolver := newScenario(t), resolve.NewResolver(nil)
		remembered := evaluate(t, offline.New(s.Cluster), resolver)
		if rapid.Bool().Draw(t, "rotate") {
			s.rotateSecrets()
		}
		s.Shares = nil
		for _, namespace := range tenants {
			s.addShares(namespace, "*")
		}
		require.Equal(t, observeAll(t, s.evaluate()), observeAll(t, evaluate(t, offline.New(s.Cluster), resolver)))
		runtime.KeepAlive(remembered)
	})
}

// slowWorld has each payload pending for a random number of requests.
type slowWorld struct {
	resolve.Inputs
	t      *rapid.T
	loaded map[*input.Meta]bool
}

func (w slowWorld) Object(kind input.Kind, meta *input.Meta) (*input.Object, error) {
	if w.loaded[meta] = w.loaded[meta] || !rapid.Bool().Draw(w.t, "pending"); !w.loaded[meta] {
		return nil, input.ErrPending
	}
	return w.Inputs.Object(kind, meta)
}

func TestOrderOfArrivalChangesNoOutcome(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, resolver := newScenario(t), resolve.NewResolver(nil)
		for _, want := range s.evaluate() {
			world := slowWorld{offline.New(s.Cluster).Inputs(), t, map[*input.Meta]bool{}}
			got, err := resolver.Resolve(want.Definition, want.Namespace, world)
			for err != nil {
				require.ErrorIs(t, err, input.ErrPending)
				got, err = resolver.Resolve(want.Definition, want.Namespace, world)
			}
			require.Equal(t, want.Failure, got.Failure)
			if want.Result != nil {
				require.Equal(t, want.Result.Fingerprint, got.Result.Fingerprint)
			}
		}
	})
}

func TestInputIsNeverChanged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newScenario(t)
		snapshot := func() string {
			all := []any{s.projections, s.Shares, s.Namespaces, s.Objects}
			for _, object := range s.Objects {
				all = append(all, object.Content.Identity())
			}
			text, err := json.Marshal(all)
			require.NoError(t, err)
			return string(text)
		}
		before := snapshot()
		observeAll(t, s.evaluate())
		require.Equal(t, before, snapshot())
	})
}

func TestExplanationMatchesTheResult(t *testing.T) {
	traced := 0
	rapid.Check(t, func(t *rapid.T) {
		for _, e := range newScenario(t).evaluate() {
			explanation := explain(t, e)
			require.Equal(t, e.Result != nil, explanation.Served)
			if e.Failure != nil {
				require.Equal(t, []string{e.Failure.Reason, e.Failure.Message}, []string{explanation.Reason, explanation.Message})
				continue
			}
			var served struct {
				Data   map[string]any
				Status virtual.Status
			}
			raw, err := json.Marshal(object(t, e))
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(raw, &served))

			unexplained := maps.Clone(served.Data)
			for _, field := range explanation.Fields {
				for _, source := range append(field.Overrode, field.Source) {
					require.True(t, source.Kind == "Expression" || slices.Contains(served.Status.Sources, source), "%v is no source", source)
				}
				path, err := document.ParsePointer(field.Path)
				require.NoError(t, err)
				if len(path) == 0 {
					clear(unexplained)
					continue
				}
				require.Contains(t, served.Data, path[0])
				delete(unexplained, path[0])
				// A plain value names the stored object that held it.
				value, _ := served.Data[path[0]].(string)
				if source := field.Source; source.Group == "" && source.Kind != "Expression" && path[0] == "pub" &&
					(strings.HasPrefix(value, "ConfigMap-") || strings.HasPrefix(value, "Secret-")) {
					require.Equal(t, source.Kind+"-"+source.Namespace+"-"+source.Name, value)
					traced++
				}
			}
			require.Empty(t, unexplained)
		}
	})
	assert.Positive(t, traced)
}
