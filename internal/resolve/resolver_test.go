package resolve_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/offline"
	"github.com/kubemirage/kubemirage/internal/resolve"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

func TestNamespacesWithEqualInputsShareOneResult(t *testing.T) {
	c := newCluster(t, "a", "b", "c")
	c.store(input.ConfigMaps, "a", "base", "", "data: {level: info}")
	c.store(input.ConfigMaps, "c", "overrides", "", "data: {level: debug}")
	c.projectEverywhere("app", "sources: [{namespace: a, name: base}, {name: overrides, optional: true}]")
	in := c.evaluate()
	require.NotNil(t, in[0].Result)
	assert.Same(t, in[0].Result, in[1].Result)
	assert.NotSame(t, in[0].Result, in[2].Result)
	assert.NotEqual(t, in[0].Result.Meta(in[0].Namespace).UID, in[1].Result.Meta(in[1].Namespace).UID)
}

// The engine resolves a definition once for all namespaces if it does not use its target.
func TestUsesTarget(t *testing.T) {
	for spec, want := range map[string]bool{
		"sources: [{inline: {a: b}}, {namespace: a, name: base}]":               false,
		"sources: [{namespace: a, selector: {}, where: object.data.a == 'b'}]":  false,
		"{sources: [], expressions: [{into: /a, expression: '1'}]}":             false,
		"{sources: [], expressions: [{into: /a, expression: namespaceObject}]}": true,
		"sources: [{name: base}]":                                                       true,
		"sources: [{search: {names: [a]}, name: base}]":                                 true,
		"sources: [{namespace: a, name: base, owners: true}]":                           true,
		"sources: [{namespace: a, nameExpression: namespaceObject.metadata.name}]":      true,
		"sources: [{namespace: a, selector: {}, where: has(namespaceObject.metadata)}]": true,
		"sources: [{namespace: a, name: base, " + virtualConfigMap + "}]":               true,
	} {
		assert.Equal(t, want, newCluster(t).projectEverywhere("app", spec).UsesTarget(), spec)
	}
}

func TestHashCannotTestAGuess(t *testing.T) {
	hash := func(key, name, password, labels string) string {
		c := newCluster(t, "team")
		c.store(input.Secrets, "team", "db", "", "data: {password: "+encode(password)+"}")
		c.project("team", name, "{sources: [{kind: Secret, name: db}], virtual: {name: app, labels: {"+labels+"}}}")
		e := evaluate(t, offline.New(c.Cluster), resolve.NewResolver([]byte(key)))[0]
		return e.Result.Object(e.Result.Meta(e.Namespace)).(*virtual.VirtualSecret).Status.Hash
	}
	first := hash("key", "app", "one", "")
	assert.Equal(t, first, hash("key", "app", "one", "a: b"), "equal content, on another replica")
	assert.NotEqual(t, first, hash("key", "app", "two", ""), "other content")
	assert.NotEqual(t, first, hash("other key", "app", "one", ""), "another key")
	assert.NotEqual(t, first, hash("key", "guess", "one", ""), "another definition")
}

// payloadWorld answers every request for a payload with one object, and notes what was asked for.
type payloadWorld struct {
	resolve.Inputs
	payload *input.Object
	asked   []string
}

func (w *payloadWorld) Object(_ input.Kind, meta *input.Meta) (*input.Object, error) {
	w.asked = append(w.asked, meta.Name)
	return w.payload, nil
}

func TestPayloadHasTheLastWordOnConsent(t *testing.T) {
	c, withdrawn := newCluster(t, "team", "platform"), newCluster(t)
	c.store(input.Secrets, "platform", "shared", "annotations: {kubemirage.dev/share-with: team}", "")
	c.store(input.Secrets, "platform", "unshared", "", "")
	withdrawn.store(input.Secrets, "platform", "shared", "", "data: {password: "+encode("newer")+"}")
	c.project("team", "app", "sources: [{kind: Secret, namespace: platform, selector: {}}]")

	world := &payloadWorld{Inputs: offline.New(c.Cluster).Inputs(), payload: withdrawn.Objects[0]}
	outcome, err := resolve.NewResolver(nil).Resolve(c.Definitions[0], c.Namespaces[0], world)
	require.NoError(t, err)
	require.NotNil(t, outcome.Failure)
	assert.Equal(t, "SourceNotFound", outcome.Failure.Reason)
	assert.Equal(t, []string{"shared"}, world.asked, "what is not shared is never fetched")
}

func TestPrecedence(t *testing.T) {
	early, late := time.Unix(1, 0), time.Unix(2, 0)
	ranked := []*resolve.Definition{
		{Kind: resolve.KindClusterProjection, Name: "z", Created: late},
		{Kind: resolve.KindProjection, Name: "z", Created: early},
		{Kind: resolve.KindProjection, Name: "a", Created: late},
		{Kind: resolve.KindProjection, Name: "b", Created: late},
	}
	for i, winner := range ranked {
		for _, loser := range ranked[i+1:] {
			assert.Negative(t, resolve.ComparePrecedence(winner, loser))
			assert.Positive(t, resolve.ComparePrecedence(loser, winner))
		}
	}
}

func TestRememberedResultDoesNotOutliveItsShare(t *testing.T) {
	c, resolver := newCluster(t, "team", "platform"), resolve.NewResolver(nil)
	c.store(input.Secrets, "platform", "tls", "", "data: {ca.crt: Y2E=, tls.key: a2V5}")
	c.project("team", "app", "{sources: [{kind: Secret, namespace: platform, name: tls, variable: v}], "+
		"expressions: [{into: /, expression: v.data}], virtual: {kind: VirtualConfigMap}}")
	sharing := func(fields string) *offline.Evaluation {
		c.Shares = nil
		c.share("platform", "{source: {resource: secrets}, allowedNamespaces: {names: [team]}, "+fields+"}")
		return evaluate(t, offline.New(c.Cluster), resolver)[0]
	}
	wide := sharing("keys: ['*'], publicKeys: [ca.crt, tls.key]")
	for _, narrower := range []string{"keys: [ca.crt], publicKeys: [ca.crt, tls.key]", "keys: ['*'], publicKeys: [ca.crt]"} {
		assert.Equal(t, map[string]any{"ca.crt": "ca"}, object(t, sharing(narrower)).Object["data"], narrower)
	}
	assert.Len(t, object(t, wide).Object["data"], 2)
}
