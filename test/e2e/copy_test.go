package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

func TestCopiesFollowTheSourceAndTheMatch(t *testing.T) {
	h := harness.New(t)
	platform := h.Namespace("platform")
	in := func(namespace string) realObject { return realConfigMap(h, namespace, "app") }
	a, b, c := in(h.Namespace("a", "tier=${ID}")), in(h.Namespace("b", "tier=${ID}")), in(h.Namespace("c"))
	definition, source := realClusterProjection(h, "${app}"), realConfigMap(h, platform, "base")
	h.Apply(stored("ClusterProjection", "", "${app}", `{namespaces: {selector: {matchLabels: {tier: ${ID}}}},
  sources: [{namespace: ${platform}, name: base}], virtual: {name: app, labels: {team: x}, annotations: {note: "1"}}, copy: {when: Always}}`))
	definition.awaitCopied(v1alpha1.ReasonNotServed, "2 namespaces")

	h.Apply(core("ConfigMap", "platform", "base", "", "data: {one: '1', two: '2'}"))
	first := a.awaitData("one", "1", "two", "2")
	definition.awaitCopied(v1alpha1.ReasonCopied, "ConfigMap app is up to date in 2 namespaces")
	h.AwaitReason(harness.ClusterProjections, "", h.Name("app"), v1alpha1.ReasonServed)
	assert.Regexp(t, `COPIED.*\n.* True +Served +True `, h.Kubectl("get", "clusterprojection", "${app}"))
	assert.Equal(t, map[string]string{"team": "x", "app.kubernetes.io/managed-by": "kubemirage"}, first.GetLabels())
	// These are spelled out, since later releases must read them.
	assert.Equal(t, map[string]string{
		"note":                           "1",
		"kubemirage.dev/copy":            a.namespace + "/app",
		"kubemirage.dev/copy-definition": "ClusterProjection/" + definition.name,
		"kubemirage.dev/copy-of":         "VirtualConfigMap.virtual.kubemirage.dev/app",
		"kubemirage.dev/copy-consent":    "none",
		"kubemirage.dev/copy-hash":       h.AwaitConfigMap(a.namespace, "app", map[string]string{"one": "1", "two": "2"}).Status.Hash,
	}, first.GetAnnotations())
	assert.Equal(t, []metav1.OwnerReference{{
		APIVersion: "kubemirage.dev/v1alpha1", Kind: "ClusterProjection", Name: definition.name, UID: definition.get().GetUID(),
	}}, first.GetOwnerReferences())
	require.Len(t, first.GetManagedFields(), 1)
	assert.Equal(t, "kubemirage Apply", first.GetManagedFields()[0].Manager+" "+string(first.GetManagedFields()[0].Operation))
	for _, object := range []realObject{a, definition, source} {
		assert.Empty(t, object.get().GetFinalizers(), object)
	}

	source.edit(`{"data": {"two": null}}`)
	a.awaitData("one", "1")
	b.awaitData("one", "1")
	source.remove()
	definition.awaitCopied(v1alpha1.ReasonNotServed)
	h.Apply(core("ConfigMap", "platform", "base", "", "data: {one: again}"))
	assert.Equal(t, first.GetUID(), a.awaitData("one", "again").GetUID(), "the copy did not outlast its source")

	c.assertAbsent(t)
	realNamespace(h, b.namespace).edit(`{"metadata": {"labels": {"tier": null}}}`)
	realNamespace(h, c.namespace).edit(`{"metadata": {"labels": {"tier": "${ID}"}}}`)
	b.awaitGone()
	c.awaitData("one", "again")
	in(h.Namespace("d", "tier=${ID}")).awaitData("one", "again")

	definition.edit(`{"spec": {"virtual": {"labels": null, "annotations": null}}}`)
	a.await(func(t *assert.CollectT, object *unstructured.Unstructured) {
		assert.NotContains(t, object.GetLabels(), "team")
		assert.NotContains(t, object.GetAnnotations(), "note")
	})
	definition.edit(`{"spec": {"copy": {"name": "renamed"}}}`)
	a.awaitGone()
	renamed := realConfigMap(h, a.namespace, "renamed")
	assert.NotNil(t, renamed.get(), "the old copy went before the new one came")
	definition.remove()
	renamed.awaitGone()
}

func TestCopyIsByteForByte(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	source := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "base"},
		Data: map[string]string{
			"empty": "", "text": "\ufeffa\r\n\tb \x00\x1b\x7f\u0085\u009f\u00a0\u2028\ufffe\uffff \\u0041 <é> 🙂  \n", "010": "1.10",
			strings.Repeat("k", 253): strings.Repeat("long ", 40_000),
		},
		BinaryData: map[string][]byte{"blob": {0, 0xff, 0xfe, '\n'}},
	}
	configMaps := h.Kube.CoreV1().ConfigMaps(team)
	_, err := configMaps.Create(t.Context(), source, metav1.CreateOptions{})
	require.NoError(t, err)
	h.Apply(stored("Projection", "team", "app", `{sources: [{name: base}], copy: {when: Always}}`))
	realProjection(h, team, "app").awaitCopied(v1alpha1.ReasonCopied)
	copied, err := configMaps.Get(t.Context(), "app", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, source.Data, copied.Data)
	assert.Equal(t, source.BinaryData, copied.BinaryData)
}

func TestSecretCopyHasItsTypeAndOnlyWhatIsShared(t *testing.T) {
	h := harness.New(t)
	platform, team := h.Namespace("platform"), h.Namespace("team")
	h.Apply(core("Secret", "platform", "tls", `labels: {app.kubernetes.io/instance: x, app.kubernetes.io/managed-by: Helm, tier: web},
  annotations: {kubemirage.dev/share-with: ${team}, meta.helm.sh/release-name: x, kubectl.kubernetes.io/last-applied-configuration: private}`,
		"type: kubernetes.io/tls\nstringData: {tls.crt: certificate, tls.key: private}") +
		core("Secret", "platform", "issued", "", "type: kubernetes.io/tls\nstringData: {ca.crt: authority, tls.crt: certificate, tls.key: private}") +
		stored("Share", "platform", "issued", `{source: {resource: secrets, name: issued}, keys: [ca.crt], allowedNamespaces: {names: [${team}]}}`) +
		stored("Projection", "team", "ca", `{sources: [{kind: Secret, namespace: ${platform}, name: issued}], copy: {when: Always}}`) +
		stored("Projection", "team", "tls", `{sources: [{kind: Secret, namespace: ${platform}, name: tls}],
  virtual: {inherit: {labels: ["*"], annotations: ["*"]}}, copy: {when: Always}}`))

	realSecret(h, team, "ca").awaitData("ca.crt", "authority")
	tls := realSecret(h, team, "tls")
	first := tls.awaitData("tls.crt", "certificate", "tls.key", "private")
	assert.Equal(t, "kubernetes.io/tls", first.Object["type"])
	assert.Equal(t, map[string]string{"tier": "web", "app.kubernetes.io/managed-by": "kubemirage"}, first.GetLabels())
	for key := range first.GetAnnotations() {
		assert.True(t, strings.HasPrefix(key, "kubemirage.dev/copy"), "the copy has the annotation %s", key)
	}
	h.Eventually(func(t *assert.CollectT) { assert.Equal(t, []string{"patch"}, tls.serverWrites()) })

	// A Secret's type is immutable, and so is all of one that a user has frozen.
	realProjection(h, team, "tls").edit(`{"spec": {"virtual": {"type": "Opaque"}}}`)
	assert.NotEqual(t, first.GetUID(), tls.awaitField("Opaque", "type").GetUID())
	tls.edit(`{"immutable": true}`)
	realSecret(h, platform, "tls").edit(`{"stringData": {"tls.key": "rotated"}}`)
	tls.awaitData("tls.crt", "certificate", "tls.key", "rotated")

	h.Apply(stored("Projection", "team", "leak", `{sources: [{kind: Secret, namespace: ${platform}, name: tls}], copy: {when: Always, kind: ConfigMap}}`))
	realProjection(h, team, "leak").awaitCopied(v1alpha1.ReasonCopyRejected, "only to a Secret")
	realConfigMap(h, team, "leak").assertAbsent(t)
}

func TestDriftIsReverted(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	h.Apply(stored("Projection", "team", "app", `{sources: [{inline: {a: "1", b: "2"}}], copy: {when: Always}}`))
	app := realConfigMap(h, team, "app")
	first := app.awaitData("a", "1", "b", "2")
	for _, drift := range []string{
		`{"data": {"a": "changed"}}`,
		`{"data": {"b": null}}`,
		`{"data": {"added": "x"}, "binaryData": {"blob": "AA=="}}`,
		`{"metadata": {"labels": null, "annotations": null}}`,
		`{"metadata": {"ownerReferences": null}}`,
	} {
		app.edit(drift)
		app.await(func(t *assert.CollectT, object *unstructured.Unstructured) {
			for _, each := range []*unstructured.Unstructured{first, object} {
				each.SetResourceVersion("")
				each.SetManagedFields(nil)
			}
			assert.Equal(t, first, object, drift)
		})
	}
	app.remove()
	app.awaitData("a", "1", "b", "2")

	// Neither a user's own metadata nor an edit that gives the same result is a change of content.
	awaitCopier(h, "team")
	writes := app.serverWrites()
	labelled := app.edit(`{"metadata": {"labels": {"mine": "x"}, "annotations": {"mine": "x"}}}`)
	realProjection(h, team, "app").edit(`{"spec": {"sources": [{"inline": {"a": "1"}}, {"inline": {"b": "2"}}]}}`)
	realProjection(h, team, "app").awaitCopied(v1alpha1.ReasonCopied)
	app.assertUnchanged(labelled)
	assert.Equal(t, writes, app.serverWrites())
}

func TestForeignObjectIsNeverTouched(t *testing.T) {
	h := harness.New(t)
	platform, a, b := h.Namespace("platform"), h.Namespace("a"), h.Namespace("b")
	h.Apply(core("Secret", "platform", "token", "", "stringData: {key: shared}") +
		core("Secret", "a", "token", "labels: {app.kubernetes.io/managed-by: kubemirage}", "stringData: {key: mine}"))
	mine, source := realSecret(h, a, "token"), realSecret(h, platform, "token")
	before, sourceBefore := mine.get(), source.get()
	h.Apply(stored("ClusterProjection", "", "${token}", `{namespaces: {names: ["${ID}-*"]},
  sources: [{kind: Secret, namespace: ${platform}, name: token}], virtual: {name: token}, copy: {when: Always}}`))
	definition := realClusterProjection(h, "${token}")
	definition.awaitCopied(v1alpha1.ReasonCopyConflict, "fails in 2 namespaces; in ${a}: Secret token exists and is not this definition's copy")

	// A clone has every mark, and is its maker's all the same.
	clone := realSecret(h, b, "token").awaitData("key", "shared")
	clone.SetName("clone")
	clone.SetResourceVersion("")
	clone, err := h.Dynamic.Resource(mine.resource).Namespace(b).Create(t.Context(), clone, metav1.CreateOptions{})
	require.NoError(t, err)

	definition.edit(`{"spec": {"namespaces": {"names": ["${platform}"]}, "copy": {"ifExists": "Adopt"}}}`)
	realSecret(h, b, "token").awaitGone()
	definition.awaitCopied(v1alpha1.ReasonCopyConflict, "is a source of this definition")
	realSecret(h, b, "clone").assertUnchanged(clone)
	mine.assertUnchanged(before)
	source.assertUnchanged(sourceBefore)
	assert.Empty(t, append(mine.serverWrites(), source.serverWrites()...))

	definition.edit(`{"spec": {"namespaces": {"names": ["${a}"]}, "copy": {"ifExists": "Fail"}}}`)
	definition.awaitCopied(v1alpha1.ReasonCopyConflict)
	mine.remove()
	mine.awaitData("key", "shared")
	definition.awaitCopied(v1alpha1.ReasonCopied)
}

func TestAdoption(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	adopter := func(name, target string) string {
		return stored("Projection", "team", name, `{sources: [{inline: {same: "1", new: "2"}}], copy: {when: Always, ifExists: Adopt, name: `+target+`}}`)
	}
	h.Apply(core("ConfigMap", "team", "old", "labels: {mine: x}", "data: {same: '1', stale: x}") + core("ConfigMap", "team", "input", "", "data: {a: b}") +
		stored("Projection", "team", "reader", `{sources: [{name: input}]}`))
	h.AwaitReason(harness.Projections, team, "reader", v1alpha1.ReasonServed)
	old, input := realConfigMap(h, team, "old"), realConfigMap(h, team, "input")
	before, inputBefore := old.get(), input.get()

	h.Apply(adopter("first", "old"))
	adopted := old.awaitData("same", "1", "new", "2")
	assert.Equal(t, before.GetUID(), adopted.GetUID())
	assert.Equal(t, "x", adopted.GetLabels()["mine"])

	h.Apply(adopter("a-rival", "old") + adopter("greedy", "input"))
	realProjection(h, team, "a-rival").awaitCopied(v1alpha1.ReasonCopyConflict, "is the copy of Projection ${team}/first")
	realProjection(h, team, "greedy").awaitCopied(v1alpha1.ReasonCopyConflict, "is a source")
	old.assertUnchanged(adopted)
	input.assertUnchanged(inputBefore)

	// The earlier writer had this key too, so an apply alone would leave it.
	realProjection(h, team, "first").edit(`{"spec": {"sources": [{"inline": {}}]}}`)
	old.awaitData()

	h.Apply(core("Secret", "team", "release", "", "type: helm.sh/release.v1\nstringData: {release: x}") +
		stored("Projection", "team", "helm", `{sources: [{inline: {a: b}}], virtual: {kind: VirtualSecret}, copy: {when: Always, ifExists: Adopt, name: release}}`))
	realProjection(h, team, "helm").awaitCopied(v1alpha1.ReasonCopyConflict, "never adopted")
	assert.Empty(t, realSecret(h, team, "release").serverWrites())
}

func TestDeletionPolicy(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	define := func(name, value, policy string) (definition, copied realObject) {
		h.Apply(stored("Projection", "team", name, `{sources: [{inline: {a: `+value+`}}], copy: {when: Always, deletionPolicy: `+policy+`}}`))
		copied = realConfigMap(h, team, name)
		copied.awaitData("a", value)
		return realProjection(h, team, name), copied
	}

	for name, edit := range map[string]string{"never": `{"when": "Never"}`, "dropped": "null"} {
		definition, copied := define(name, "one", "Delete")
		definition.awaitCopied(v1alpha1.ReasonCopied)
		definition.edit(`{"spec": {"copy": ` + edit + `}}`)
		copied.awaitGone()
		definition.await(func(t *assert.CollectT, object *unstructured.Unstructured) {
			assert.Len(t, statusOfDefinition(t, object).Conditions, 1, "Ready is the only one left")
		})
	}

	definition, copied := define("released", "one", "Delete")
	definition.edit(`{"spec": {"copy": {"when": "Never", "deletionPolicy": "Retain"}}}`)
	copied.awaitField(nil, "metadata", "ownerReferences")

	// A definition that is applied again, as after an uninstall, carries on with its copy.
	for name, policy := range map[string]string{"retained": "Retain", "orphaned": "Delete"} {
		definition, copied := define(name, "one", policy)
		awaitCollector(h, "team")
		definition.removeWith(map[string]metav1.DeletionPropagation{"Retain": metav1.DeletePropagationForeground, "Delete": metav1.DeletePropagationOrphan}[policy])
		definition.awaitGone()
		awaitCopier(h, "team")
		kept := copied.get()
		assert.Empty(t, kept.GetOwnerReferences(), name)
		define(name, "two", policy)
		assert.Equal(t, kept.GetUID(), copied.get().GetUID(), name)
	}
	copied.awaitData("a", "one")
}

func TestCopyIsSharedOnwardAndALoopIsReported(t *testing.T) {
	h := harness.New(t)
	_, hub, spoke := h.Namespace("platform"), h.Namespace("hub"), h.Namespace("spoke")
	share := func(namespace, name, with string) string {
		return stored("Share", namespace, name, `{source: {resource: secrets, name: `+name+`}, keys: ["*"], allowedNamespaces: {names: ["${`+with+`}"]}}`)
	}
	h.Apply(core("Secret", "platform", "token", "", "stringData: {key: one}") +
		share("platform", "token", "hub") + share("hub", "token", "spoke") + share("spoke", "token", "hub") +
		stored("Projection", "hub", "token", `{sources: [{kind: Secret, namespace: ${platform}, name: token}], virtual: {labels: {a: b}}, copy: {when: Always}}`) +
		stored("Projection", "spoke", "token", `{sources: [{kind: Secret, namespace: ${hub}, name: token}], copy: {when: Always}}`))
	last := realSecret(h, spoke, "token")
	last.awaitData("key", "one")
	realSecret(h, h.Name("platform"), "token").edit(`{"stringData": {"key": "two"}}`)
	kept := last.awaitData("key", "two")

	h.Apply(stored("Projection", "hub", "selects", `{sources: [{kind: Secret, selector: {matchLabels: {a: b}}}]}`) +
		stored("Projection", "spoke", "searches", `{sources: [{kind: Secret, search: {names: [${hub}]}, name: token}]}`))
	h.AwaitReason(harness.Projections, hub, "selects", v1alpha1.ReasonSourceNotFound)
	h.AwaitReason(harness.Projections, spoke, "searches", v1alpha1.ReasonSourceNotFound)

	realProjection(h, hub, "token").edit(`{"spec": {"sources": [{"kind": "Secret", "namespace": "${spoke}", "name": "token"}]}}`)
	h.AwaitReason(harness.Projections, hub, "token", v1alpha1.ReasonCycle)
	h.AwaitReason(harness.Projections, spoke, "token", v1alpha1.ReasonCycle)
	realProjection(h, spoke, "token").awaitCopied(v1alpha1.ReasonNotServed)
	last.assertUnchanged(kept)
}

func TestRefusedCopyKeepsTheLastGoodOneAndShowsNoSecret(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	h.Apply(core("Secret", "team", "base", "", "stringData: {key: good}") +
		stored("Projection", "team", "app", `{sources: [{kind: Secret, name: base}], copy: {when: Always}}`) + `---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: "${frozen}"}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: "${team}"}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [UPDATE], resourceNames: [app]}]
  validations: [{expression: "false", messageExpression: "'frozen: ' + string(object.data.key)"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: "${frozen}"}
spec: {policyName: "${frozen}", validationActions: [Deny]}`)
	app, definition := realSecret(h, team, "app"), realProjection(h, team, "app")
	good := app.awaitData("key", "good")
	h.Eventually(func(t *assert.CollectT) {
		assert.Contains(t, h.TryKubectl("label", "--dry-run=server", "-n", team, "secret/app", "a=b").Stderr, "frozen: ")
	})

	const value, encoded = "hunter2-hunter2", "aHVudGVyMi1odW50ZXIy"
	realSecret(h, team, "base").edit(`{"stringData": {"key": "` + value + `"}}`)
	message := definition.awaitCopied(v1alpha1.ReasonCopyRejected, "422")
	app.assertUnchanged(good)
	assert.NotRegexp(t, value+"|"+encoded, message+h.ServerLogs())

	h.Kubectl("delete", "validatingadmissionpolicybinding", "${frozen}")
	assert.Equal(t, good.GetUID(), app.awaitData("key", value).GetUID())
	definition.awaitCopied(v1alpha1.ReasonCopied)
}
