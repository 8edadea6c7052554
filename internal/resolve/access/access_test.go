package access

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

var (
	team = &input.Namespace{Name: "team-a", Labels: map[string]string{"tier": "app"}}

	services       = input.Kind{GroupVersionKind: schema.GroupVersionKind{Version: "v1", Kind: "Service"}, Resource: "services", Namespaced: true}
	nodes          = input.Kind{GroupVersionKind: schema.GroupVersionKind{Version: "v1", Kind: "Node"}, Resource: "nodes"}
	virtualSecrets = input.Kind{GroupVersionKind: virtual.SchemeGroupVersion.WithKind("VirtualSecret"), Resource: "virtualsecrets", Namespaced: true}
	lookalikes     = input.Kind{GroupVersionKind: schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "ConfigMap"}, Resource: "configmaps", Namespaced: true}
)

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), value))
	return value
}

func decode(t *testing.T, kind input.Kind, manifest string) *input.Object {
	t.Helper()
	raw, err := yaml.YAMLToJSON([]byte(manifest))
	require.NoError(t, err)
	object, err := input.Decode(kind, raw)
	require.NoError(t, err)
	return object
}

// request is that of a Projection in team-a, with Shares of these specs in platform.
func request(t *testing.T, kind input.Kind, specs ...string) *Request {
	t.Helper()
	var shares []*v1alpha1.Share
	for _, spec := range specs {
		shares = append(shares, parse[v1alpha1.Share](t, "{metadata: {namespace: platform}, spec: "+spec+"}"))
	}
	return &Request{Kind: kind, Target: team, SecretResult: true, Shares: func(string) []*v1alpha1.Share { return shares }}
}

// seen returns the keys that a view shows, or nil if there is no view.
func seen(view *View) []string {
	if view == nil {
		return nil
	}
	keys := []string{}
	for _, member := range view.Default().Members() {
		keys = append(keys, member.Key)
	}
	return keys
}

func documentJSON(t *testing.T, view *View) string {
	t.Helper()
	raw, err := json.Marshal(view.Document().Go())
	require.NoError(t, err)
	return string(raw)
}

func TestWhoNeedsAShare(t *testing.T) {
	ownKinds := []input.Kind{input.ConfigMaps, input.Secrets, virtualSecrets}
	for _, kind := range append([]input.Kind{services, nodes, lookalikes}, ownKinds...) {
		for _, namespace := range []string{"team-a", "platform", ""} {
			tenant := Request{Kind: kind, Target: team}
			assert.Equal(t, namespace != "team-a" || !slices.Contains(ownKinds, kind), tenant.NeedsShare(namespace), "%v in %q", kind, namespace)
			administrator := Request{Kind: kind, Target: team, Administrator: true}
			assert.False(t, administrator.NeedsShare(namespace))
			for _, route := range []Route{Search, Owner} {
				tenant.Route, administrator.Route = route, route
				assert.True(t, tenant.NeedsShare(namespace) && administrator.NeedsShare(namespace), "%v in %q by route %d", kind, namespace, route)
			}
		}
	}
}

func TestShares(t *testing.T) {
	const (
		with, selector, keys = "kubemirage.dev/share-with: ", "kubemirage.dev/share-selector: ", "kubemirage.dev/share-keys: "
		base, toTeam         = "source: {resource: configmaps, name: base}", "allowedNamespaces: {names: [team-a]}"
	)
	all := []string{"a1", "a2", "b"}
	for name, c := range map[string]struct {
		annotations string
		shares      []string
		want        []string
	}{
		"nothing":                      {},
		"a list of globs":              {annotations: with + "'other , team-?'", want: all},
		"a part of the name":           {annotations: with + "team"},
		"an empty list":                {annotations: with + "''"},
		"a negation":                   {annotations: with + "'*, !team-a'"},
		"a regular expression":         {annotations: with + "'team-.*'"},
		"a selector":                   {annotations: selector + "'tier in (app, db)'", want: all},
		"a selector that fails":        {annotations: selector + "tier=db"},
		"an empty selector":            {annotations: selector + "' '"},
		"names and a broken selector":  {annotations: with + "'*', " + selector + "'tier in'"},
		"a selector and other names":   {annotations: with + "other, " + selector + "tier=app"},
		"keys":                         {annotations: with + "'*', " + keys + "a*", want: []string{"a1", "a2"}},
		"keys that it lacks":           {annotations: with + "'*', " + keys + "c", want: []string{}},
		"empty keys":                   {annotations: with + "'*', " + keys + "''"},
		"keys alone":                   {annotations: keys + "'*'"},
		"a Share":                      {shares: []string{base + ", " + toTeam}, want: all},
		"a Share of every ConfigMap":   {shares: []string{"source: {resource: configmaps}, " + toTeam}, want: all},
		"a Share of another name":      {shares: []string{"source: {resource: configmaps, name: other}, " + toTeam}},
		"a Share of another resource":  {shares: []string{"source: {resource: services}, " + toTeam}},
		"a Share of another group":     {shares: []string{"source: {group: example.com, resource: configmaps}, " + toTeam}},
		"a Share with nobody":          {shares: []string{base}},
		"shares add up":                {annotations: with + "team-a, " + keys + "b", shares: []string{base + ", keys: [a1], " + toTeam}, want: []string{"a1", "b"}},
		"a wide share beats a narrow":  {annotations: with + "team-a, " + keys + "b", shares: []string{base + ", " + toTeam}, want: all},
		"another's keys are not added": {annotations: with + "other", shares: []string{base + ", keys: [a1], " + toTeam}, want: []string{"a1"}},
	} {
		t.Run(name, func(t *testing.T) {
			object := decode(t, input.ConfigMaps, "{metadata: {namespace: platform, name: base, annotations: {"+c.annotations+"}}, data: {a1: x, a2: x, b: x}}")
			var specs []string
			for _, share := range c.shares {
				specs = append(specs, "{"+share+"}")
			}
			r := request(t, input.ConfigMaps, specs...)
			assert.Equal(t, c.want, seen(r.View(object)))
			assert.Equal(t, c.want != nil, r.Allows(object.Meta))
		})
	}
}

func TestShareReachesOnlyItsOwnNamespace(t *testing.T) {
	const toAll = "allowedNamespaces: {names: ['*']}"
	assert.False(t, request(t, services, "{source: {resource: services}, "+toAll+"}").Allows(&input.Meta{Namespace: "other", Name: "db"}))
	assert.False(t, request(t, nodes, "{source: {resource: nodes}, "+toAll+"}").Allows(&input.Meta{Name: "node"}))
}

func TestShareOfSecretsMustListKeys(t *testing.T) {
	meta := &input.Meta{Namespace: "platform", Name: "db"}
	for _, kind := range []input.Kind{input.Secrets, virtualSecrets} {
		spec := "{source: {group: '" + kind.Group + "', resource: " + kind.Resource + "}, allowedNamespaces: {names: ['*']}"
		assert.False(t, request(t, kind, spec+"}").Allows(meta), kind.Kind)
		assert.True(t, request(t, kind, spec+", keys: ['*']}").Allows(meta), kind.Kind)
	}
}

func TestAliasTakesThePlaceOfTheName(t *testing.T) {
	object := decode(t, services, "{metadata: {namespace: platform, name: pg-7, annotations: {kubemirage.dev/share-with: '*', kubemirage.dev/share-alias: db}}}")
	r := request(t, services,
		"{source: {resource: services, name: pg-7}, alias: main, allowedNamespaces: {names: [team-a]}}",
		"{source: {resource: services, name: pg-7}, alias: theirs, allowedNamespaces: {names: [team-b]}}")
	r.Route = Search
	for name, want := range map[string]bool{"db": true, "main": true, "pg-7": false, "theirs": false} {
		r.SearchName = name
		assert.Equal(t, want, r.Allows(object.Meta), name)
	}
}

func TestSecretsThatAreNeverSources(t *testing.T) {
	r := request(t, input.Secrets)
	r.Administrator = true
	for secretType, readable := range map[string]bool{
		"Opaque": true, "kubernetes.io/service-account-token": false, "bootstrap.kubernetes.io/token": false, "helm.sh/release.v1": false,
	} {
		object := decode(t, input.Secrets, "{metadata: {namespace: platform, name: x}, type: "+secretType+"}")
		assert.Equal(t, readable, r.View(object) != nil, secretType)
	}
	release := &input.Meta{Namespace: "platform", Name: "sh.helm.release.v1.app.v1", Labels: map[string]string{"owner": "helm"}}
	assert.False(t, r.Allows(release), "a release's payload is not even asked for")

	r.Route = Owner
	assert.Nil(t, r.View(decode(t, input.Secrets, "{metadata: {namespace: platform, name: x, annotations: {kubemirage.dev/share-with: '*'}}}")))
}

func TestViewHasNoTrackingMetadata(t *testing.T) {
	object := decode(t, services, `
metadata:
  namespace: platform
  name: db
  uid: u1
  managedFields: [{manager: kubectl}]
  labels:
    app.kubernetes.io/name: db
    app.kubernetes.io/instance: x
    app.kubernetes.io/managed-by: x
    helm.sh/chart: x
    helm.toolkit.fluxcd.io/name: x
    kapp.k14s.io/app: x
    overwhelm.sh/kept: x
  annotations:
    note: kept
    kubectl.kubernetes.io/last-applied-configuration: x
    kapp.k14s.io/original: x
    meta.helm.sh/release-name: x
    argocd.argoproj.io/tracking-id: x
    kubemirage.dev/share-with: "*"
    replicator.v1.mittwald.de/replicate-to: x
    reflector.v1.k8s.emberstack.com/reflects: x
spec: {type: ClusterIP}
status: {ready: true}`)
	view := request(t, services).View(object)
	assert.JSONEq(t, `{"apiVersion": "v1", "kind": "Service", "spec": {"type": "ClusterIP"}, "status": {"ready": true}, "metadata": {
		"namespace": "platform", "name": "db", "uid": "u1",
		"labels": {"app.kubernetes.io/name": "db", "overwhelm.sh/kept": "x"}, "annotations": {"note": "kept"}}}`, documentJSON(t, view))
	assert.Equal(t, []string{"spec"}, seen(view))
	assert.Equal(t, object.Content.Size()+len("note"+"kept"+"app.kubernetes.io/name"+"db"+"overwhelm.sh/kept"+"x"+"uid"+"u1")+1, view.Size())
}

func TestViewOfPartOfASecret(t *testing.T) {
	for name, c := range map[string]struct {
		annotation   string
		shares       []string
		secretResult bool
	}{
		"a share of one key":      {annotation: "kubemirage.dev/share-keys: ca.crt", secretResult: true},
		"a public key":            {annotation: "kubemirage.dev/public-keys: ca.crt"},
		"a public key of a Share": {shares: []string{"{source: {resource: secrets, name: tls}, keys: [none], publicKeys: [ca.crt]}"}},
		"a public key, unshared":  {annotation: "kubemirage.dev/share-keys: ca.crt, kubemirage.dev/public-keys: 'ca.crt, tls.key'"},
	} {
		t.Run(name, func(t *testing.T) {
			object := decode(t, input.Secrets, `
metadata: {namespace: platform, name: tls, uid: u1, labels: {a: b}, annotations: {c: d, kubemirage.dev/share-with: "*", `+c.annotation+`}}
type: example.com/tls
data: {ca.crt: Y2E=, tls.key: a2V5}`)
			r := request(t, input.Secrets, c.shares...)
			r.SecretResult = c.secretResult
			view := r.View(object)
			assert.JSONEq(t, `{"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": "platform", "name": "tls"},
				"type": "example.com/tls", "data": {"ca.crt": "ca"}}`, documentJSON(t, view))
			assert.Empty(t, view.Labels())
			assert.Empty(t, view.Annotations())
			assert.Equal(t, view.Default().Size(), view.Size())
		})
	}
}

func TestPublicKeysGrantNoAccess(t *testing.T) {
	object := decode(t, input.Secrets, "{metadata: {namespace: platform, name: tls, annotations: {kubemirage.dev/public-keys: ca.crt}}, data: {ca.crt: Y2E=}}")
	assert.Nil(t, request(t, input.Secrets, "{source: {resource: secrets}, keys: ['*'], publicKeys: [ca.crt]}").View(object))
}

func TestMatchesNamespace(t *testing.T) {
	for match, want := range map[string]bool{
		`{}`:                                     false,
		`{names: []}`:                            false,
		`{except: [other]}`:                      false,
		`{selector: {}}`:                         false,
		`{names: ["*"]}`:                         true,
		`{names: [team]}`:                        false,
		`{names: ["team-*"], except: ["*-a"]}`:   false,
		`{selector: {matchLabels: {tier: app}}}`: true,
		`{selector: {matchLabels: {zone: ""}}}`:  false,
		`{names: [other], selector: {matchLabels: {tier: app}}}`:                        false,
		`{names: [], selector: {matchLabels: {tier: app}}}`:                             false,
		`{selector: {matchExpressions: [{key: tier, operator: In, values: [app]}]}}`:    true,
		`{selector: {matchExpressions: [{key: zone, operator: In, values: [""]}]}}`:     false,
		`{selector: {matchExpressions: [{key: tier, operator: NotIn, values: [app]}]}}`: false,
		`{selector: {matchExpressions: [{key: zone, operator: NotIn, values: [app]}]}}`: true,
		`{selector: {matchExpressions: [{key: tier, operator: Exists}]}}`:               true,
		`{selector: {matchExpressions: [{key: tier, operator: DoesNotExist}]}}`:         false,
		`{selector: {matchExpressions: [{key: tier, operator: Unknown}]}}`:              false,
	} {
		assert.Equal(t, want, MatchesNamespace(parse[v1alpha1.NamespaceMatch](t, match), team), match)
	}
}
