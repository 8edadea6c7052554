package consumer

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestWhatAPodMounts(t *testing.T) {
	type usages = map[Reference]Usage
	app := Reference{"VirtualConfigMap", "app"}
	long := strings.Repeat("a", maxMatchSteps)
	for _, c := range []struct {
		attributes, subPath string
		want                usages
	}{
		{`{name: app}`, "", usages{app: {All: true, Required: true}}},
		{`{name: " app ", optional: "true"}`, "", usages{app: {All: true}}},
		{`{kind: VirtualSecret, name: db}`, "", usages{{"VirtualSecret", "db"}: {All: true, Required: true}}},
		{`{kind: Database.example.com, name: db}`, "", usages{{"Database.example.com", "db"}: {All: true, Required: true}}},
		{`{name: app, keys: "b, *.pem"}`, "", usages{app: {Keys: []string{"*.pem", "b"}, Required: true}}},
		{`{name: app}`, "a", usages{app: {Keys: []string{"a"}, Required: true}}},
		{`{name: app, keys: "*.pem"}`, "ca.pem", usages{app: {Keys: []string{"ca.pem"}, Required: true}}},
		{`{name: app, keys: "*.pem"}`, "a", usages{app: {Required: true}}},
		{`{name: app, keys: "*.pem"}`, long, usages{app: {Keys: []string{long}, Required: true}}},
		{`{naem: app}`, "", usages{}},
		{`{kind: Secret, name: app}`, "", usages{}},
	} {
		var pod corev1.PodSpec
		require.NoError(t, yaml.UnmarshalStrict([]byte(`
containers: [{volumeMounts: [{name: v, subPath: "`+c.subPath+`"}]}]
volumes:
- {name: v, csi: {driver: csi.kubemirage.dev, volumeAttributes: `+c.attributes+`}}
- {name: another-driver, csi: {driver: csi.example.com, volumeAttributes: {name: other}}}
- {name: copy, configMap: {name: app}}`), &pod))
		assert.Equal(t, c.want, Mounts(&pod), "%s, subPath %q", c.attributes, c.subPath)
		assert.Equal(t, []Reference{{"ConfigMap", "app"}}, Refreshable(&pod))
	}
}
