package resolve_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// scenario is a random cluster. Its names are few, so that its parts meet often.
type scenario struct {
	*cluster
	t           *rapid.T
	projections []*v1alpha1.Projection
	// secrets each add a Secret, with fresh secret values each time.
	secrets []func()
}

var (
	tenants = []string{"a", "b"}

	secretValues = []string{
		"", "SECRET", "SECRET-longer", "[SECRET", "a: SECRET\n", "SECRET: {SECRET: 1}\n", "SECRET: [SECRET]\n",
		"SECRET KEY: 1\n", "SECRET: 1\nSECRET: 2\n", "a: *SECRET\n", "pub: null\n", "SECRET: .inf\n",
	}
	sourceKinds = []string{"kind: Secret", "kind: Secret", "kind: ConfigMap", virtualSecret, virtualConfigMap}
	sourceNames = []string{
		"name: p0", "name: p0", "name: p1", "selector: {matchLabels: {part: app}}",
		`selector: {matchLabels: {part: app}}, where: "object.data.?key.orValue('').size() < 7"`,
		`selector: {matchLabels: {part: app}}, where: "object.data[object.data.key] == ''"`,
	}
	sourcePlaces = []string{"", "", "", ", namespace: a", ", namespace: b", ", namespace: hidden", ", search: {names: ['*']}"}
	sourcePicks  = []string{
		"", "", "", ", keys: [pub]", ", keys: [pub]", ", keys: [key, app.yaml]", ", from: /data/app.yaml", ", from: /data/app.yaml/a, into: /pub",
		", from: /data/key, into: /app.yaml/a", ", from: /metadata/annotations", ", from: /, into: /all", ", owners: true",
	}
	expressions = []string{
		`{into: /out, expression: data}`, `{into: /out, expression: v}`, `{into: /, expression: "v == null ? {} : v.data"}`,
		`{into: /pub, expression: "size(v.data.key)"}`, `{into: /, expression: "{v.data.key: 1}"}`, `{into: /out, expression: "{v.data.key: 1}"}`,
		`{into: /out, expression: "url(data.key)"}`, `{label: out, expression: v.data.key}`, `{annotation: out, expression: "data.?key"}`,
	}
)

func (s *scenario) oneOf(choices ...string) string {
	return rapid.SampledFrom(choices).Draw(s.t, "choice")
}

func newScenario(t *rapid.T) *scenario {
	s := &scenario{cluster: newCluster(t, "a", "b", "hidden"), t: t}
	for _, namespace := range tenants {
		s.fill(namespace, "*")
	}
	return s
}

// fill adds sources, definitions and shares to a namespace.
func (s *scenario) fill(namespace, sharedWith string) {
	for _, name := range []string{"p0", "p1"} {
		annotations := func() string {
			share := "kubemirage.dev/share-with: '" + sharedWith + "', "
			return s.oneOf("", share, share, share+"kubemirage.dev/share-keys: pub, ")
		}
		// A plain value names the object that holds it.
		origin := namespace + "-" + name
		s.store(input.ConfigMaps, namespace, name, "labels: {part: app}, annotations: {"+annotations()+"}",
			fmt.Sprintf(`data: {pub: ConfigMap-%s, app.yaml: "a: ConfigMap-%[1]s"}`, origin))

		metadata := "labels: {part: app, hint: SECRET}, annotations: {" + annotations() + "hint: SECRET, kubemirage.dev/public-keys: pub}"
		addSecret := func() {
			s.store(input.Secrets, namespace, name, metadata, fmt.Sprintf("data: {pub: %q, key: %q, app.yaml: %q}",
				encode("Secret-"+origin), encode(s.oneOf(secretValues...)), encode(s.oneOf(secretValues...))))
		}
		addSecret()
		s.secrets = append(s.secrets, addSecret)
	}
	for i := range 3 {
		s.projections = append(s.projections, s.project(namespace, fmt.Sprint("p", i), s.spec()))
	}
	s.addShares(namespace, sharedWith)
}

func (s *scenario) addShares(namespace, sharedWith string) {
	for _, resource := range []string{"virtual.kubemirage.dev, resource: virtualconfigmaps", "virtual.kubemirage.dev, resource: virtualsecrets", "'', resource: secrets"} {
		if keys := s.oneOf("", "pub", "*"); keys != "" {
			s.share(namespace, fmt.Sprintf("{source: {group: %s}, keys: [%q], allowedNamespaces: {names: [%q]}}", resource, keys, sharedWith))
		}
	}
}

func (s *scenario) spec() string {
	source := func() string {
		return "{optional: " + s.oneOf("true", "true", "false") + ", " + s.oneOf(sourceKinds...) + ", " + s.oneOf(sourceNames...) + s.oneOf(sourcePlaces...)
	}
	var sources, computed []string
	for range rapid.IntRange(1, 3).Draw(s.t, "sources") {
		sources = append(sources, source()+s.oneOf(sourcePicks...)+"}")
	}
	if rapid.Bool().Draw(s.t, "computes") {
		sources = append(sources, source()+", variable: v}")
		computed = rapid.SliceOfN(rapid.SampledFrom(expressions), 1, 2).Draw(s.t, "expressions")
	}
	return fmt.Sprintf("{sources: [%s], expressions: [%s], merge: {%s}, virtual: {kind: %s, labels: {%s}, inherit: {labels: [hint], annotations: ['*']}}}",
		strings.Join(sources, ", "), strings.Join(computed, ", "),
		s.oneOf("", "", "onConflict: Fail", "onConflict: FirstWins", "types: Strict", "emptyValues: Skip"),
		s.oneOf("VirtualSecret", "VirtualSecret", "VirtualConfigMap", "VirtualResource"), s.oneOf("", "part: app"))
}

// rotateSecrets gives every Secret other secret values.
func (s *scenario) rotateSecrets() {
	s.Objects = slices.DeleteFunc(slices.Clone(s.Objects), func(object *input.Object) bool { return object.Kind == input.Secrets })
	for _, add := range s.secrets {
		add()
	}
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
