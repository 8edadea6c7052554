package mount

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/model/kinds"
)

type texts = map[string]string

func TestAttributes(t *testing.T) {
	app := Object{kinds.ConfigMap.GroupKind, "app"}
	for _, c := range []struct {
		given texts
		want  Attributes
	}{
		{texts{"name": "app"}, Attributes{Object: app, Mode: 0o644}},
		{texts{"name": " app\n", "kind": "", "keys": "", KubeletPrefix + "pod.name": "web"}, Attributes{Object: app, Mode: 0o644}},
		{texts{"name": "app", "kind": "VirtualConfigMap.virtual.kubemirage.dev", "mode": "440"}, Attributes{Object: app, Mode: 0o440}},
		{texts{"name": "app", "keys": "a.yaml, *.pem,\r\nb\n", "mode": "0o755", "optional": "True"},
			Attributes{Object: app, Keys: []string{"a.yaml", "*.pem", "b"}, Mode: 0o755, Optional: true}},
		{texts{"name": "a.b", "kind": "Database.example.com"},
			Attributes{Object: Object{schema.GroupKind{Group: "example.com", Kind: "Database"}, "a.b"}, Mode: 0o644}},
	} {
		got, err := ParseAttributes(c.given)
		require.NoError(t, err, c.given)
		assert.Equal(t, c.want, got)

		back, err := ParseMountName(got.MountName())
		require.NoError(t, err)
		assert.Equal(t, got.Object, back)
	}
}

func TestEveryBuiltInKindCanBeMounted(t *testing.T) {
	for _, kind := range kinds.BuiltIn() {
		got, err := ParseMountName(kind.Kind + ":a")
		require.NoError(t, err)
		assert.Equal(t, kind.GroupKind, got.Kind)
	}
}

func TestABadAttributeIsNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"naem", "app", `unknown attribute "naem"`},
		{"namespace", "other", `unknown attribute "namespace"`},
		{"name", "", "name is required"},
		{"name", "other/app", `name "other/app"`},
		{"name", "..", `name ".."`},
		{"kind", "Secret", `kind "Secret" must be`},
		{"kind", "vsecret", `kind "vsecret" must be`},
		{"kind", "databases.example.com", "such as Database.example.com"},
		{"kind", "Database.example.com/v1", `kind "Database.example.com/v1"`},
		{"keys", "[a, b]", `keys has "[a"`},
		{"keys", ",", "has 0"},
		{"keys", strings.Repeat("a,", 65), "has 65"},
		{"mode", "420", `mode "420"`},
		{"mode", "256", `mode "256"`},
		{"mode", "4755", `mode "4755"`},
		{"mode", "rw", `mode "rw"`},
		{"optional", "yes", `optional "yes"`},
	} {
		given := texts{"name": "app"}
		given[c[0]] = c[1]
		_, err := ParseAttributes(given)
		assert.ErrorContains(t, err, c[2])
	}
}

func TestSelect(t *testing.T) {
	keys := []string{"a", "b.pem", "c.pem"}
	selected := func(a Attributes) []string {
		got, err := a.Select(keys)
		require.NoError(t, err)
		return got
	}
	assert.Equal(t, []string{"b.pem", "c.pem"}, selected(Attributes{Keys: []string{"*.pem", "*.key"}}))
	assert.Equal(t, []string{"a"}, selected(Attributes{Keys: []string{"a", "z"}, Optional: true}))
	assert.Equal(t, []string{"a", "b.pem", "c.pem"}, selected(Attributes{}))

	_, err := Attributes{Keys: []string{"a", "z"}}.Select(keys)
	assert.ErrorContains(t, err, `no key "z"`)
}

func TestSelectHasABudget(t *testing.T) {
	keys := slices.Repeat([]string{strings.Repeat("a", 250)}, 4000)
	_, err := Attributes{Keys: slices.Repeat([]string{"*.pem"}, maxKeys)}.Select(keys)
	require.NoError(t, err)
	_, err = Attributes{Keys: slices.Repeat([]string{"*" + strings.Repeat("a", 125) + "b"}, maxKeys)}.Select(keys)
	assert.ErrorContains(t, err, "use fewer or shorter globs")
}
