package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

func TestViewReadsOnlyVirtualConfigMapsOfItsNamespace(t *testing.T) {
	h := harness.New(t)
	team, other := oneOfEachKind(h), h.Namespace("other")
	viewer, editor := h.User("viewer"), h.User("editor")
	h.Grant(viewer, team, "view")
	h.Grant(editor, team, "edit")

	const allowed, refused = http.StatusOK, http.StatusForbidden
	own := "/namespaces/" + team
	for path, want := range map[string]struct{ viewer, editor int }{
		own + "/virtualconfigmaps":                                 {allowed, allowed},
		own + "/virtualconfigmaps/app":                             {allowed, allowed},
		own + "/virtualconfigmaps/app/explanation":                 {allowed, allowed},
		own + "/virtualsecrets":                                    {refused, allowed},
		own + "/virtualsecrets/app":                                {refused, allowed},
		own + "/virtualsecrets/app/explanation":                    {refused, allowed},
		own + "/virtualsecrets?watch=true&timeoutSeconds=1":        {refused, allowed},
		own + "/virtualresources/app":                              {refused, allowed},
		"/namespaces/" + other + "/virtualconfigmaps":              {refused, refused},
		"/namespaces/" + other + "/virtualconfigmaps/app":          {refused, refused},
		"/virtualconfigmaps":                                       {refused, refused},
		"/virtualsecrets?fieldSelector=metadata.namespace=" + team: {refused, refused},
	} {
		// kube-apiserver decides what it proxies, and the server decides a request that goes past it.
		for _, client := range append(viewer.Replicas(), viewer) {
			assert.Equal(t, want.viewer, client.Do(http.MethodGet, builtInGroupPath+path, nil).Code, "viewer: %s%s", client.Config.Host, path)
		}
		for _, client := range append(editor.Replicas(), editor) {
			assert.Equal(t, want.editor, client.Do(http.MethodGet, builtInGroupPath+path, nil).Code, "editor: %s%s", client.Config.Host, path)
		}
	}
}

func TestWithdrawnShareRemovesTheObject(t *testing.T) {
	source := func(annotations string) string {
		return core("ConfigMap", "platform", "base", "annotations: {"+annotations+"}", `data: {a: b}`)
	}
	share := func(spec string) string { return source("") + stored("Share", "platform", "base", spec) }
	for name, c := range map[string]struct {
		grant    string
		withdraw []string
	}{
		"annotation removed": {
			source(`kubemirage.dev/share-with: "other, ${te}*"`),
			[]string{"annotate", "-n=${platform}", "configmap/base", "kubemirage.dev/share-with-"},
		},
		"annotation emptied": {
			source(`kubemirage.dev/share-with: "${team}"`),
			[]string{"annotate", "-n=${platform}", "configmap/base", "--overwrite", "kubemirage.dev/share-with="},
		},
		"namespace leaves the selector": {
			source(`kubemirage.dev/share-selector: "tier=${ID}"`),
			[]string{"label", "namespace/${team}", "tier-"},
		},
		"Share deleted": {
			share(`{source: {resource: configmaps, name: base}, allowedNamespaces: {names: ["${team}"]}}`),
			[]string{"delete", "-n=${platform}", "share/base"},
		},
		"Share narrowed": {
			share(`{source: {resource: configmaps}, allowedNamespaces: {names: ["${ID}-*"]}}`),
			[]string{"patch", "-n=${platform}", "share/base", "--type=merge", `-p={"spec": {"allowedNamespaces": {"except": ["${team}"]}}}`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := harness.New(t)
			h.Namespace("platform")
			team := h.Namespace("team", "tier=${ID}")
			h.Apply(c.grant + stored("Projection", "team", "app", `{sources: [{namespace: "${platform}", name: base}]}`))
			h.AwaitConfigMap(team, "app", map[string]string{"a": "b"})

			h.Kubectl(c.withdraw...)
			h.AwaitGone(harness.VirtualConfigMaps, team, "app")
			h.AwaitReason(harness.Projections, team, "app", "SourceNotFound")
			list, err := h.Virtual.VirtualConfigMaps(team).List(t.Context(), metav1.ListOptions{})
			require.NoError(t, err)
			assert.Empty(t, list.Items)
		})
	}
}

func TestUnsharedSourceReadsAsAMissingOne(t *testing.T) {
	h := harness.New(t)
	h.Namespace("platform")
	team := h.Namespace("team")
	h.Apply(stored("Projection", "team", "required", `{sources: [{kind: Secret, namespace: "${platform}", name: db, keys: [absent]}]}`) +
		stored("Projection", "team", "optional", `{sources: [{inline: {a: b}}, {kind: Secret, namespace: "${platform}", name: db, optional: true}]}`) +
		stored("Projection", "team", "witness", `{sources: [{kind: Secret, name: witness}]}`))

	// observe returns all that the team can see, once the server is past every Secret written before.
	observe := func(moment string) (seen []string) {
		h.Apply(core("Secret", "team", "witness", "", `stringData: {at: `+moment+`}`))
		h.AwaitSecret(team, "witness", map[string]string{"at": moment})
		ready := h.AwaitReason(harness.Projections, team, "required", "SourceNotFound")
		optional := h.AwaitSecret(team, "optional", map[string]string{"a": "b"})
		seen = append(seen, ready.String(), fmt.Sprintf("%+v", optional.Status))
		for _, path := range []string{"required", "required/explanation", "optional/explanation"} {
			seen = append(seen, h.Replicas()[0].Do(http.MethodGet, builtInGroupPath+"/namespaces/${team}/virtualsecrets/"+path, nil).Body)
		}
		return seen
	}
	h.AwaitReason(harness.Projections, team, "required", "SourceNotFound")
	missing := observe("missing")

	h.Apply(core("Secret", "platform", "db", "", `stringData: {password: x}`))
	assert.Equal(t, missing, observe("unshared"))
	h.Apply(core("Secret", "platform", "db", `annotations: {kubemirage.dev/share-with: "${other}"}`, `stringData: {password: x}`))
	assert.Equal(t, missing, observe("shared-with-another"))

	h.Apply(core("Secret", "platform", "db", `annotations: {kubemirage.dev/share-with: "${team}"}`, `stringData: {password: x}`))
	h.AwaitReason(harness.Projections, team, "required", "KeyNotFound")
}

// assertKept fails if the value, plain or encoded, is in anything that the namespace's definitions gave rise to.
func assertKept(h *harness.Test, namespace, value string, readers ...string) {
	h.T.Helper()
	seen := h.Kubectl("get", "-n", namespace, "-o=json", strings.Join(append(readers, "projections", "events"), ",")) + h.ServerLogs()
	for _, form := range []string{value, base64.StdEncoding.EncodeToString([]byte(value))} {
		assert.False(h.T, strings.Contains(seen, form), "%s leaked", form)
	}
}

func TestAuthorWhoCannotReadSecretsGetsNone(t *testing.T) {
	h := harness.New(t)
	team, mine := h.Namespace("team"), h.Namespace("mine")
	author := definitionAuthor(h, "author", team, harness.Rule("get,list", "", "configmaps"), harness.Rule("get,list", "virtual.kubemirage.dev", "*"))
	h.Grant(author, mine, "admin")
	password := h.Name("password")
	h.Apply(core("Secret", "team", "db", "", `stringData: {password: "${password}"}`))
	uid := h.Kubectl("get", "-n", team, "secret/db", "-o=jsonpath={.metadata.uid}")
	h.Apply(core("ConfigMap", "team", "owned", `ownerReferences: [{apiVersion: v1, kind: Secret, name: db, uid: "`+uid+`"}]`, `data: {a: b}`))

	assertForbidden(t, author.TryApply(stored("Projection", "team", "direct", `{sources: [{kind: Secret, name: db}]}`)), "get secrets")
	assertForbidden(t, author.TryApply(stored("Share", "team", "db", `{source: {resource: secrets}, keys: ["*"], allowedNamespaces: {names: ["${mine}"]}}`)), "all secrets")
	assertForbidden(t, author.TryApply(stored("ClusterProjection", "", "${all}", `{namespaces: {names: ["${mine}"]}, sources: [{kind: Secret, namespace: "${team}", name: db}]}`)), "clusterprojections")

	byOwner := stored("Projection", "team", "by-owner", `{sources: [{name: owned, owners: true}], virtual: {kind: VirtualSecret}}`)
	assertForbidden(t, author.TryApply(byOwner), "get secrets")

	// These are accepted, and must lead nowhere.
	h.Apply(byOwner)
	author.Apply(stored("Share", "team", "wrong-resource", `{source: {resource: configmaps, name: db}, allowedNamespaces: {names: ["${mine}"]}}`) +
		stored("Share", "mine", "wrong-namespace", `{source: {resource: secrets, name: db}, keys: ["*"], allowedNamespaces: {names: ["${mine}"]}}`) +
		stored("Projection", "mine", "by-name", `{sources: [{kind: Secret, namespace: "${team}", name: db}]}`) +
		stored("Projection", "mine", "by-search", `{sources: [{kind: Secret, search: {names: ["${team}"]}, name: db}]}`))
	h.AwaitReason(harness.Projections, team, "by-owner", "SourceNotFound")
	h.AwaitReason(harness.Projections, mine, "by-name", "SourceNotFound")
	h.AwaitReason(harness.Projections, mine, "by-search", "SourceNotFound")
	for _, namespace := range []string{team, mine} {
		assert.Empty(t, author.Kubectl("get", "-n", namespace, "vcm,vsecret,vres", "-o=name"))
		assertKept(h, namespace, password)
	}
}

func TestSecretDataReachesOnlySecretKinds(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	h.Apply(core("Secret", "team", "tls", `annotations: {kubemirage.dev/public-keys: ca.crt}`,
		`stringData: {ca.crt: public, tls.key: "${private}", broken.yaml: "a: [${private}"}`) +
		stored("Projection", "team", "secret", `{sources: [{kind: Secret, name: tls, keys: [tls.key]}]}`) +
		stored("Projection", "team", "public", `{sources: [{kind: Secret, name: tls, keys: [ca.crt]}], virtual: {kind: VirtualConfigMap}}`))
	h.AwaitSecret(team, "secret", map[string]string{"tls.key": h.Name("private")})
	h.AwaitConfigMap(team, "public", map[string]string{"ca.crt": "public"})

	for name, c := range map[string]struct{ spec, reason string }{
		"config":   {`{sources: [{kind: Secret, name: tls}], virtual: {kind: VirtualConfigMap}}`, "SecretNotAllowed"},
		"resource": {`{sources: [{kind: Secret, name: tls}], virtual: {kind: VirtualResource}}`, "SecretNotAllowed"},
		"chain":    {`{sources: [{kind: VirtualSecret, group: virtual.kubemirage.dev, name: secret}], virtual: {kind: VirtualConfigMap}}`, "SecretNotAllowed"},
		"variable": {`{sources: [{kind: Secret, name: tls, variable: s}], expressions: [{into: /a, expression: "s.data['tls.key']"}], virtual: {kind: VirtualConfigMap}}`, "ExpressionError"},
		"error":    {`{sources: [{kind: Secret, name: tls, variable: s}], expressions: [{into: /a, expression: "{'a': 'b'}[s.data['tls.key']]"}]}`, "ExpressionError"},
		"parse":    {`{sources: [{kind: Secret, name: tls, from: /data/broken.yaml/a}]}`, "ParseError"},
	} {
		h.Apply(stored("Projection", "team", name, c.spec))
		h.AwaitReason(harness.Projections, team, name, c.reason)
	}
	assertKept(h, team, h.Name("private"), "virtualconfigmaps", "virtualresources")
}

func TestServiceAccountTokensAreNeverSources(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	h.Apply(core("Secret", "team", "token", `annotations: {kubernetes.io/service-account.name: default}`,
		"type: kubernetes.io/service-account-token\nstringData: {token: x}") +
		core("Secret", "team", "plain", "", `stringData: {a: b}`) +
		stored("ClusterProjection", "", "${token}", `
  namespaces: {names: ["${team}"]}
  sources: [{kind: Secret, name: token, optional: true}, {kind: Secret, name: plain}]`))
	h.AwaitSecret(team, h.Name("token"), map[string]string{"a": "b"})
}

func TestSourcesAreSeenThroughAFilter(t *testing.T) {
	h := harness.New(t)
	h.Namespace("platform")
	team := h.Namespace("team")
	// A client-side apply, which leaves stringData in clear in an annotation.
	apply := h.KubectlCommand("apply", "-f=-")
	apply.Stdin = strings.NewReader(h.Expand(`
apiVersion: v1
kind: Secret
metadata:
  name: whole
  namespace: ${platform}
  labels: {keep: label, app.kubernetes.io/instance: platform, app.kubernetes.io/managed-by: Helm}
  annotations: {keep: annotation, meta.helm.sh/release-name: platform, kubemirage.dev/share-with: "${team}"}
stringData: {password: "${password}"}
---
apiVersion: v1
kind: Secret
metadata:
  name: part
  namespace: ${platform}
  labels: {hidden: "${private}"}
  annotations: {kubemirage.dev/share-with: "${team}", kubemirage.dev/share-keys: "ca.*"}
stringData: {ca.crt: public, tls.key: "${private}"}`))
	require.NoError(t, harness.Run(apply).Err)

	inherit := `virtual: {inherit: {labels: ["*"], annotations: ["*"]}}`
	h.Apply(stored("Projection", "team", "whole", `{sources: [{kind: Secret, namespace: "${platform}", name: whole}], `+inherit+`}`) +
		stored("Projection", "team", "annotations", `{sources: [{kind: Secret, namespace: "${platform}", name: whole, from: /metadata/annotations}]}`) +
		stored("Projection", "team", "part", `{sources: [{kind: Secret, namespace: "${platform}", name: part}], `+inherit+`}`) +
		stored("Projection", "team", "part-metadata", `{sources: [{kind: Secret, namespace: "${platform}", name: part, from: /metadata}]}`) +
		stored("Projection", "team", "part-key", `{sources: [{kind: Secret, namespace: "${platform}", name: part, from: /data/tls.key, into: /key}]}`))

	whole := h.AwaitSecret(team, "whole", map[string]string{"password": h.Name("password")})
	assert.Equal(t, map[string]string{"keep": "label"}, whole.Labels)
	assert.Equal(t, map[string]string{"keep": "annotation"}, whole.Annotations)
	h.AwaitSecret(team, "annotations", map[string]string{"keep": "annotation"})

	assert.Empty(t, h.AwaitSecret(team, "part", map[string]string{"ca.crt": "public"}).Labels)
	h.AwaitSecret(team, "part-metadata", map[string]string{"name": "part", "namespace": h.Name("platform")})
	h.AwaitReason(harness.Projections, team, "part-key", "KeyNotFound")
	assertKept(h, team, h.Name("private"), "virtualsecrets")
}
