package manifest

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubemirage/kubemirage/internal/model/input"
)

var widgets = input.Kind{GroupVersionKind: schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}, Resource: "widgets", Namespaced: true}

func decode(t *testing.T, text string) (value map[string]any) {
	require.NoError(t, yaml.Unmarshal([]byte(text), &value))
	return value
}

func TestEveryCharacterSurvivesTheAPIsYAMLParser(t *testing.T) {
	var text strings.Builder
	for r := range rune(0x10100) {
		text.WriteString(string(r) + " ")
	}
	m := &Manifest{kind: input.ConfigMaps, content: map[string]any{"data": map[string]any{"all": text.String()}}}
	body, err := m.Apply(Base{}, nil)
	require.NoError(t, err)
	assert.True(t, covers(decode(t, string(body)), m.content))
}

func TestAnApplyIsNeverUnconditional(t *testing.T) {
	m := &Manifest{kind: input.Secrets, namespace: "team", name: "app"}
	for base, want := range map[Base]string{{}: `{resourceVersion: "1"}`, {"u", "7"}: `{uid: u, resourceVersion: "7"}`} {
		body, err := m.Apply(base, nil)
		require.NoError(t, err)
		assert.Subset(t, decode(t, string(body))["metadata"], decode(t, want))
	}
}

func TestStructuredContent(t *testing.T) {
	for _, c := range []struct {
		kind                  input.Kind
		data, into, want, err string
	}{
		{kind: widgets, data: "{size: 1}", into: "/spec/a~1b", want: "{spec: {a/b: {size: 1}}}"},
		{kind: widgets, data: "{apiVersion: v1, kind: Pod, metadata: {}, status: {}, spec: {kind: x}}", into: "/", want: "{spec: {kind: x}}"},
		{kind: widgets, data: "{name: other}", into: "/metadata", want: "{}"},
		{kind: input.Secrets, data: "{data: {a: eA==, b: eA==}, stringData: {b: z}}", want: "{type: Opaque, data: {a: eA==, b: eg==}}"},
		{kind: input.ConfigMaps, data: "{data: {a: b}, immutable: true}", want: "{data: {a: b}, immutable: true}"},
		{kind: input.ConfigMaps, data: "{a: 31337}", into: "/data", err: "values are text"},
		{kind: input.Secrets, data: "{a: not base64 31337}", into: "/data", err: "/stringData"},
		{kind: input.Secrets, data: "{type: bootstrap.kubernetes.io/token}", err: "tokens"},
	} {
		content, err := structuredContent(decode(t, c.data), c.kind, c.into)
		if c.err == "" {
			require.NoError(t, err, c.data)
			assert.Equal(t, decode(t, c.want), content, c.data)
		} else {
			require.ErrorContains(t, err, c.err, c.data)
			assert.NotContains(t, err.Error(), "31337")
		}
	}
}

func TestCoversAllowsOnlyDefaults(t *testing.T) {
	wanted := decode(t, "{spec: {enabled: false, none: [], ports: [{port: 80}]}}")
	for stored, want := range map[string]bool{
		"{enabled: false, ports: [{port: 80, protocol: TCP}], policy: Default}": true,
		"{ports: [{port: 80}]}":                             false,
		"{enabled: false, ports: [{port: '80'}]}":           false,
		"{enabled: false, ports: [{port: 80}, {port: 81}]}": false,
		"{enabled: false, ports: [{port: 80}], none: [1]}":  false,
		"{enabled: {a: b}, ports: [[80]]}":                  false,
	} {
		assert.Equal(t, want, covers(decode(t, "{spec: "+stored+"}"), wanted), stored)
	}
}

func TestALongMarkNeverMakesACopyInvalid(t *testing.T) {
	marks := map[string]string{"short": "x", "long": strings.Repeat("x", 1000), "ended": ""}
	assert.ElementsMatch(t, []string{"own", "short", "long"}, slices.Collect(maps.Keys(withMarks(map[string]string{"own": "x", "ended": "x"}, marks))))
	assert.ElementsMatch(t, []string{"own", "short"}, slices.Collect(maps.Keys(withMarks(map[string]string{"own": strings.Repeat("x", 255<<10)}, marks))))
}

func TestPruneRemovesOnlyAdditionsToTheContent(t *testing.T) {
	m := &Manifest{kind: widgets, content: decode(t, "{spec: {size: 1}}")}
	for other, prunes := range map[string]bool{
		`fieldsV1: {"f:spec": {"f:extra": {}}}`:                        true,
		`fieldsV1: {"f:spec": {".": {}, "f:size": {}}}`:                false,
		`fieldsV1: {"f:secrets": {}, "f:metadata": {"f:labels": {}}}`:  false,
		`fieldsV1: {"f:spec": {"f:replicas": {}}}, subresource: scale`: false,
	} {
		var stored metav1.ObjectMeta
		require.NoError(t, yaml.Unmarshal([]byte(`{resourceVersion: "7", managedFields: [
			{manager: kubemirage, operation: Apply, fieldsV1: {"f:spec": {"f:size": {}}}}, {manager: other, operation: Update, `+other+`}]}`), &stored))
		patch, err := m.Prune(&stored)
		require.NoError(t, err)
		if !prunes {
			assert.Nil(t, patch, other)
			continue
		}
		own, err := json.Marshal(stored.ManagedFields[:1])
		require.NoError(t, err)
		assert.JSONEq(t, `[{"op": "replace", "path": "/metadata/resourceVersion", "value": "7"},
			{"op": "replace", "path": "/metadata/managedFields", "value": `+string(own)+`},
			{"op": "add", "path": "/spec", "value": {"size": 1}}]`, string(patch))
	}
}

func TestOwningTheParentOfAnAppliedFieldAddsNothing(t *testing.T) {
	parse := func(text string) *fieldpath.Set {
		return parseFields(metav1.ManagedFieldsEntry{FieldsV1: metav1.NewFieldsV1(text)})
	}
	applied := parse(`{"f:limits": {"f:cpu": {}}, "f:ports": {"k:{\"port\":80}": {".": {}, "f:port": {}}}}`)
	for owned, want := range map[string]bool{
		`{"f:limits": {}}`:                                 false,
		`{"f:limits": {".": {}, "f:cpu": {}}}`:             false,
		`{"f:limits": {"f:memory": {}}}`:                   true,
		`{"f:limits": {"f:cpu": {"f:deeper": {}}}}`:        true,
		`{"f:ports": {"k:{\"port\":80}": {"f:port": {}}}}`: false,
		`{"f:ports": {"k:{\"port\":81}": {}}}`:             true,
	} {
		assert.Equal(t, want, exceeds(parse(owned), applied), owned)
	}
}
