package kinds

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

func group(t *testing.T, spec string) *v1alpha1.VirtualGroup {
	t.Helper()
	declared := &v1alpha1.VirtualGroup{}
	declared.Name = "a.example.com"
	require.NoError(t, yaml.UnmarshalStrict([]byte(spec), &declared.Spec))
	return declared
}

func TestABrokenKindIsNamedAndSpoilsNoOther(t *testing.T) {
	property := func(schema string) string {
		return `plural: bs, schema: {type: object, properties: {p: ` + schema + `}}`
	}
	column := func(path string) string {
		return `plural: bs, additionalPrinterColumns: [{name: C, type: string, jsonPath: "` + path + `"}]`
	}
	rule := func(text string) string {
		return property(`{type: string, x-kubernetes-validations: [{rule: "` + text + `"}]}`)
	}
	const p = "spec.kinds[B].schema.properties[p]"

	for declaration, want := range map[string]string{
		`plural: bs, schema: {type: array}`:                                                                "spec.kinds[B].schema.type: Required value: must be object",
		property(`{}`):                                                                                     p + ".type: Required value",
		property(`{type: array}`):                                                                          p + ".items: Required value",
		property(`{type: string, maxlength: 1}`):                                                           p + ".maxlength: Forbidden: unknown keyword",
		property(`{type: string, maxLength: one}`):                                                         "maxLength",
		property(`{type: string, pattern: "("}`):                                                           p + ".pattern: Invalid value",
		property(`{type: string, default: 1}`):                                                             p + ".default: Invalid value",
		property(`{type: object, $ref: "#/a"}`):                                                            p + ".$ref: Forbidden",
		property(`{type: object, additionalProperties: false}`):                                            p + ".additionalProperties: Forbidden",
		property(`{type: array, items: [{type: string}]}`):                                                 p + ".items: Invalid value: must be a schema",
		property(`{type: string, anyOf: [{type: integer}]}`):                                               p + ".anyOf[0].type: Forbidden",
		property(`{type: string, description: "a\u007fb"}`):                                                "cannot be published as OpenAPI",
		property(`{type: string, description: ` + strings.Repeat("a", maxSchemaBytes) + `}`):               "Too long",
		property(strings.Repeat(`{type: array, items: `, 40) + `{type: string}` + strings.Repeat(`}`, 40)): "nested at most 32 deep",
		rule(`self.nothing()`):                                                                             "compilation failed",
		rule(`self == oldSelf`):                                                                            "cannot use oldSelf",
		column(`.data[`):                                                                                   "additionalPrinterColumns[C].jsonPath",
		column(`..a..b`):                                                                                   "must be one path",
		column(`.data['a','b']`):                                                                           "must be one path",
		column(`.a}{.b`):                                                                                   "must be one path",
		`plural: status`:                                                                                   "subresource of the namespace",
		`plural: bs, shortNames: [as]`:                                                                     "already in use by the kind A",
	} {
		usable, err := Compile(group(t, `kinds: [{kind: A, plural: as}, {kind: B, `+declaration+`}]`))
		assert.ErrorContains(t, err, want, "%.200s", declaration)
		if assert.Len(t, usable, 1, "%.200s", declaration) {
			assert.Equal(t, "A", usable[0].Kind)
		}
	}
}

func TestFaultsReadTheSameOnEveryReplica(t *testing.T) {
	declared := group(t, `kinds: [{kind: A, plural: as, schema: {type: object, properties: {a: {}, b: {}, c: {}, d: {}, e: {}, f: {}}}}]`)
	_, first := Compile(declared)
	require.Error(t, first)
	for range 5 {
		_, err := Compile(declared)
		assert.EqualError(t, err, first.Error())
	}
}

func TestAnUnchangedKindKeepsItsIdentity(t *testing.T) {
	before, err := Compile(group(t, `kinds: [{kind: A, plural: as}, {kind: B, plural: bs}]`))
	require.NoError(t, err)
	after, err := Compile(group(t, `kinds: [{kind: A, plural: as}, {kind: B, plural: bs, secret: true}]`), before...)
	require.NoError(t, err)
	assert.Same(t, before[0], after[0])
	assert.True(t, after[1].Secret)
	assert.False(t, before[1].Secret)
}

func TestVersionsAreInOrderOfPreference(t *testing.T) {
	assert.Equal(t, []string{"v1alpha1"}, Versions(group(t, `{}`)))
	assert.Equal(t, []string{"v10", "v2", "v3beta1", "v3alpha1", "next"}, Versions(group(t, `versions: [next, v3alpha1, v2, v3beta1, v10]`)))
}

func TestReservedGroups(t *testing.T) {
	for _, name := range []string{"", "apps", "k8s.io", "metrics.k8s.io", "a.b.kubernetes.io", "kubemirage.dev", "virtual.kubemirage.dev"} {
		assert.True(t, Reserved(name), name)
	}
	for _, name := range []string{"example.com", "cluster.x-k8s.io", "k8s.io.example.com", "notkubemirage.dev"} {
		assert.False(t, Reserved(name), name)
	}
}
