package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

// oldObject is one of artifacts/examples/migration, written as "secrets team-a/registry".
func oldObject(h *harness.Test, place string) realObject {
	resource, name, _ := strings.Cut(place, " ")
	namespace, name, _ := strings.Cut(name, "/")
	version := corev1.SchemeGroupVersion
	if strings.HasPrefix(resource, "role") {
		version = rbacv1.SchemeGroupVersion
	}
	return realObject{h, version.WithResource(resource), "old-" + namespace, name}
}

var (
	// oldCopies are to be taken over in place, and oldBystanders never written.
	oldCopies = []string{
		"secrets team-a/registry", "secrets team-b/registry", "configmaps team-a/app", "roles team-a/support",
		"rolebindings team-a/support", "serviceaccounts team-a/builder", "secrets team-a/certificate", "secrets team-b/certificate",
	}
	oldBystanders = []string{
		"secrets team-c/registry", "secrets team-c/certificate", "secrets team-a/retired", "configmaps shop/retired", "configmaps team-b/app",
	}
)

type oldState map[string]*unstructured.Unstructured

func readOld(h *harness.Test, places []string) oldState {
	state := oldState{}
	for _, place := range places {
		state[place] = oldObject(h, place).get()
	}
	return state
}

func (s oldState) assertUntouched(h *harness.Test) {
	h.T.Helper()
	for place, before := range s {
		oldObject(h, place).assertUnchanged(before)
	}
}

// awaitTakeover waits for the marks of a translated or a stored definition, and allows no other change.
func (s oldState) awaitTakeover(h *harness.Test, translated bool) {
	h.T.Helper()
	for place, before := range s {
		after := oldObject(h, place).await(func(t *assert.CollectT, object *unstructured.Unstructured) {
			writer := object.GetAnnotations()[v1alpha1.AnnotationCopyDefinition]
			assert.True(t, writer != "" && strings.Contains(writer, ":") == translated, "%s is written by %q", place, writer)
		})
		assert.Equal(h.T, before.GetUID(), after.GetUID(), place)
		for key, value := range before.GetAnnotations() {
			if !strings.HasPrefix(key, v1alpha1.GroupName) {
				assert.Equal(h.T, value, after.GetAnnotations()[key], "%s: %s", place, key)
			}
		}
		after.Object["metadata"] = before.Object["metadata"]
		assert.Equal(h.T, before, after, place)
	}
}

// rotateOld changes each source, and gives the Secret registry another second key.
func rotateOld(h *harness.Test, value, lastKey, nextKey string) {
	h.T.Helper()
	old, encoded := func(place string) realObject { return oldObject(h, place) }, base64.StdEncoding.EncodeToString([]byte(value))
	old("secrets platform/registry").edit(fmt.Sprintf(`{"data": {"token": %q, %q: null, %q: %[1]q}}`, encoded, lastKey, nextKey))
	old("secrets platform/certificate").edit(fmt.Sprintf(`{"data": {"tls.crt": %q, "tls.key": %[1]q}}`, encoded))
	old("configmaps platform/settings").edit(fmt.Sprintf(`{"data": {"level": %q}}`, value))
	old("configmaps platform/theme").edit(fmt.Sprintf(`{"data": {"colour": %q}}`, value))
	others := map[string]*unstructured.Unstructured{
		"roles team-a/support":           old("roles platform/support").edit(fmt.Sprintf(`{"rules": [{"apiGroups": [""], "resources": [%q], "verbs": ["get"]}]}`, value)),
		"rolebindings team-a/support":    old("rolebindings platform/support").edit(fmt.Sprintf(`{"subjects": [{"kind": "Group", "name": %q}]}`, value)),
		"serviceaccounts team-a/builder": old("serviceaccounts platform/builder").edit(fmt.Sprintf(`{"imagePullSecrets": [{"name": %q}]}`, value)),
	}

	old("secrets team-a/registry").awaitData("token", value, nextKey, value)
	withOwn := old("secrets team-b/registry").awaitData("token", value, nextKey, value, "mine", "kept")
	assert.Equal(h.T, nextKey+",token", withOwn.GetAnnotations()[input.ReplicatorPrefix+"replicated-keys"])
	for _, namespace := range []string{"team-a", "team-b", "shop"} {
		old("secrets "+namespace+"/certificate").awaitData("tls.crt", value, "tls.key", value)
	}
	old("configmaps team-a/app").awaitData("level", value, "mine", "kept")
	old("configmaps shop/theme").awaitData("colour", value)
	for place, source := range others {
		for _, field := range []string{"rules", "subjects", "imagePullSecrets"} {
			old(place).awaitField(source.Object[field], field)
		}
	}
	old("serviceaccounts team-a/builder").awaitField(false, "automountServiceAccountToken")
}

// awaitWarning waits for the one Warning about an object that has a text in it.
func awaitWarning(h *harness.Test, about realObject, text string) {
	h.T.Helper()
	uid := about.get().GetUID()
	h.Eventually(func(t *assert.CollectT) {
		events, err := h.Kube.CoreV1().Events(about.namespace).List(h.T.Context(), metav1.ListOptions{FieldSelector: "type=Warning,involvedObject.uid=" + string(uid)})
		require.NoError(t, err)
		var count int32
		for _, event := range events.Items {
			if strings.Contains(event.Message, text) {
				count += event.Count
			}
		}
		assert.EqualValues(t, 1, count, "events about %s: %v", about, events.Items)
	})
}

func TestMigration(t *testing.T) {
	d := harness.Alone(t)
	d.ApplyFile("artifacts/components/replicator-kinds/rbac.yaml")
	for _, file := range []string{"1-namespaces", "2-replicator", "3-reflector"} {
		d.ApplyFile("artifacts/examples/migration/" + file + ".yaml")
	}
	for _, name := range []string{"leaving", "switched-off"} {
		d.Apply(`{apiVersion: v1, kind: ConfigMap, data: {a: b}, metadata: {namespace: old-platform, name: ` + name + `,
  annotations: {replicator.v1.mittwald.de/replicate-to: "old-team-[abc]"}}}`)
	}
	before, bystanders := readOld(d.Test, oldCopies), readOld(d.Test, oldBystanders)
	step := func(name string, run func(t *testing.T, h *harness.Test)) {
		if !t.Run(name, func(t *testing.T) { h := d.Sub(t); run(t, h); bystanders.assertUntouched(h) }) {
			t.FailNow()
		}
	}

	step("the report changes nothing", func(t *testing.T, h *harness.Test) {
		want, err := os.ReadFile(h.Path("internal/plugin/testdata/migration.report"))
		require.NoError(t, err)
		report := strings.Join(strings.Fields(h.Plugin("migrate")), " ")
		findings, _, _ := strings.Cut(string(want), "\n\n")
		for line := range strings.Lines(findings) {
			assert.Contains(t, report, strings.Join(strings.Fields(line), " "))
		}
		before.assertUntouched(h)
	})

	d.Restart("--honor-annotations=replicator,reflector", "--annotation-push-from=old-platform,*-pushing", "--annotation-exclude-namespaces=*-kept-out", "--copy-grace=0s")
	step("copies are adopted in place", func(t *testing.T, h *harness.Test) {
		before.awaitTakeover(h, true)
		created := oldObject(h, "secrets shop/certificate").awaitData("tls.crt", "one", "tls.key", "one")
		assert.Equal(t, "kubernetes.io/tls", created.Object["type"])
		assert.Subset(t, created.GetAnnotations(), map[string]string{input.ReflectorPrefix + "reflects": "old-platform/certificate", input.ReflectorPrefix + "auto-reflects": "True"})
		oldObject(h, "configmaps shop/theme").awaitData("colour", "one")
		assert.Equal(t, map[string]string{"purpose": "registry", v1alpha1.LabelManagedBy: v1alpha1.ManagedBy}, oldObject(h, "secrets team-a/registry").get().GetLabels())
		assert.Equal(t, map[string]string{v1alpha1.LabelManagedBy: "Helm"}, oldObject(h, "configmaps team-a/app").get().GetLabels())
		h.AwaitSecret("old-team-a", "registry", map[string]string{"token": "one", "spare": "one"})
		assert.Contains(t, h.Plugin("explain", "virtualconfigmap/app", "-n", "old-team-a"), "old-platform/settings")
		h.AwaitGone(harness.VirtualConfigMaps, "old-team-b", "app")
	})
	step("rotation", func(_ *testing.T, h *harness.Test) { rotateOld(h, "two", "spare", "second") })
	step("a new namespace, and a change that cannot be patched", func(t *testing.T, h *harness.Test) {
		d.Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: old-team-d}}`)
		created := oldObject(h, "secrets team-d/registry").awaitData("token", "two", "second", "two")
		assert.Equal(t, "second,token", created.GetAnnotations()[input.ReplicatorPrefix+"replicated-keys"])
		assert.NotContains(t, created.GetLabels(), "app.kubernetes.io/instance")

		// An immutable copy can only follow its source as a new object.
		frozen := oldObject(h, "secrets team-d/registry")
		awaitProof(frozen)
		frozen.edit(`{"immutable": true, "data": {"token": "eA=="}}`)
		assert.NotEqual(t, created.GetUID(), frozen.awaitData("token", "two", "second", "two").GetUID())
	})
	step("faults get one event", func(_ *testing.T, h *harness.Test) {
		h.Apply(`{apiVersion: v1, kind: Secret, metadata: {namespace: old-team-c, name: planted, annotations: {replicator.v1.mittwald.de/replicate-to: old-shop}}}`)
		awaitWarning(h, oldObject(h, "secrets team-c/planted"), "--annotation-push-from")
		oldObject(h, "secrets shop/planted").assertAbsent(h.T)
		oldObject(h, "secrets team-c/planted").remove()
		awaitWarning(h, oldObject(h, "configmaps platform/settings"), `write "old-team-.*"`)
		awaitWarning(h, oldObject(h, "configmaps platform/theme"), "cannot be honoured")
		awaitWarning(h, oldObject(h, "configmaps team-b/app"), "whose annotations allow old-team-b")
		awaitWarning(h, oldObject(h, "secrets platform/registry"), "in old-team-c")
	})
	step("no orphan is left, and nothing of a user's goes", func(_ *testing.T, h *harness.Test) {
		source, plain, withOwn := oldObject(h, "configmaps platform/leaving"), oldObject(h, "configmaps team-a/leaving"), oldObject(h, "configmaps team-b/leaving")
		for _, namespace := range []string{"team-a", "team-b", "team-c"} {
			oldObject(h, "configmaps "+namespace+"/leaving").awaitData("a", "b")
			oldObject(h, "configmaps "+namespace+"/switched-off").awaitData("a", "b")
		}
		withOwn.edit(`{"data": {"mine": "kept"}}`)
		source.edit(`{"metadata": {"annotations": {"replicator.v1.mittwald.de/replicate-to": "old-team-[ab]", "reflector.v1.k8s.emberstack.com/reflection-allowed": "true"}}}`)
		oldObject(h, "configmaps team-c/leaving").awaitGone()
		// A pull that came before its permission would draw the same warning as the source's deletion.
		h.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: old-shop, name: leaving, annotations: {reflector.v1.k8s.emberstack.com/reflects: old-platform/leaving}}}`)
		pulled := oldObject(h, "configmaps shop/leaving").awaitData("a", "b")
		source.remove()
		plain.awaitGone()
		withOwn.awaitData("mine", "kept")
		awaitWarning(h, oldObject(h, "configmaps shop/leaving"), "old-platform/leaving is not found")
		oldObject(h, "configmaps shop/leaving").assertUnchanged(pulled)
	})
	step("a copy that has become a source stays", func(_ *testing.T, h *harness.Test) {
		h.Apply(`{apiVersion: v1, kind: ConfigMap, data: {a: b}, metadata: {namespace: old-platform, name: moving, annotations: {replicator.v1.mittwald.de/replicate-to: "old-team-[ab]"}}}`)
		source, heir, plain := oldObject(h, "configmaps platform/moving"), oldObject(h, "configmaps team-a/moving"), oldObject(h, "configmaps team-b/moving")
		heir.awaitData("a", "b")
		plain.awaitData("a", "b")
		promoted := heir.edit(`{"metadata": {"annotations": {"replicator.v1.mittwald.de/replicate-to": "old-shop"}}, "data": {"a": "newer"}}`)
		awaitWarning(h, source, "is a source now")
		unmarked := heir.awaitField(map[string]any{input.ReplicatorPrefix + "replicate-to": "old-shop"}, "metadata", "annotations")
		assert.Equal(h.T, promoted.GetUID(), unmarked.GetUID())
		assert.Equal(h.T, promoted.Object["data"], unmarked.Object["data"])

		// It stays its user's when it stops pushing, as it does once a definition has taken that over.
		retired := heir.edit(`{"metadata": {"annotations": null}}`)
		awaitWarning(h, source, "is not known to be a copy")
		source.remove()
		plain.awaitGone()
		heir.assertUnchanged(retired)
		heir.remove()
	})
	step("a tenant cannot hold back a pushed RoleBinding", func(_ *testing.T, h *harness.Test) {
		h.Apply(`{apiVersion: kubemirage.dev/v1alpha1, kind: Projection, metadata: {namespace: old-team-a, name: squatter},
  spec: {sources: [{inline: {a: b}}], virtual: {kind: VirtualResource, name: rolebinding.support}}}`)
		realProjection(h, "old-team-a", "squatter").await(func(t *assert.CollectT, object *unstructured.Unstructured) {
			assert.Contains(t, fmt.Sprint(object.Object["status"]), v1alpha1.ReasonNameConflict)
		})
		source := oldObject(h, "rolebindings platform/support").edit(`{"subjects": [{"kind": "Group", "name": "fewer"}]}`)
		oldObject(h, "rolebindings team-a/support").awaitField(source.Object["subjects"], "subjects")
	})
	pushing := d.Namespace("pushing")
	step("directives stay, and spread only from a named namespace", directivesStayAndDoNotSpread)
	step("a push reaches no excluded namespace and no selector", aPushStaysWithinItsLimits)
	step("a namespace that may not push blocks no adoption", aNamespaceThatMayNotPushBlocksNothing)
	step("copies of the first release are taken up or released", copiesOfTheFirstReleaseAreTakenUpOrReleased)
	step("forged marks get nothing deleted", forgedMarksGetNothingDeleted)

	// The definitions must outlive their step, so the whole test applies them.
	before = readOld(d.Test, oldCopies)
	printed := d.Plugin("migrate", "-o", "yaml")
	var list unstructured.UnstructuredList
	require.NoError(t, yaml.Unmarshal([]byte(printed), &list))
	for _, item := range list.Items {
		if manifest, err := item.MarshalJSON(); assert.NoError(t, err) && !strings.Contains(item.GetName(), "switched-off") {
			d.Apply(string(manifest))
		}
	}
	step("the printed definitions take over in place", func(_ *testing.T, h *harness.Test) { before.awaitTakeover(h, false) })

	// One tool is switched off, one namespace may no longer push, and sources go while the server is down.
	d.Apply(core("ConfigMap", "pushing", "barred", pushTo("old-shop"), "data: {a: b}"))
	awaitProof(oldObject(d.Test, "configmaps shop/barred"))
	d.Apply(`{apiVersion: v1, kind: ConfigMap, data: {a: b}, metadata: {namespace: old-platform, name: missed, annotations: {replicator.v1.mittwald.de/replicate-to: old-shop}}}`)
	oldObject(d.Test, "configmaps shop/missed").awaitData("a", "b")
	awaitProof(oldObject(d.Test, "configmaps shop/missed"))
	kept := readOld(d.Test, []string{"configmaps team-a/switched-off", "configmaps team-b/switched-off", "configmaps team-c/switched-off", "configmaps shop/barred"})
	d.KillAndRelease()
	oldObject(d.Test, "configmaps platform/missed").remove()
	realConfigMap(d.Test, pushing, "barred").remove()
	d.Start(harness.All, "--honor-annotations=reflector", "--annotation-push-from=old-platform", "--copy-grace=0s")
	step("definitions need no annotations, and a flag deletes nothing", func(t *testing.T, h *harness.Test) {
		oldObject(h, "configmaps shop/missed").awaitGone()
		for _, place := range []string{"secrets platform/registry", "secrets platform/certificate", "configmaps platform/theme"} {
			oldObject(h, place).edit(`{"metadata": {"annotations": null}}`)
		}
		rotateOld(h, "three", "second", "third")
		kept.assertUntouched(h)
		for place, object := range before {
			assert.Equal(t, object.GetUID(), oldObject(h, place).get().GetUID(), place)
		}
	})
	d.Restart("--copy-grace=0s")
	step("with the flag off, translated copies stay", func(_ *testing.T, h *harness.Test) {
		oldObject(h, "configmaps platform/switched-off").remove()
		rotateOld(h, "four", "third", "fourth")
		kept.assertUntouched(h)
	})
	step("deleting a definition spares what is a user's", func(_ *testing.T, h *harness.Test) {
		users := readOld(h, []string{"secrets team-b/registry", "configmaps team-a/app"})
		realProjection(h, "old-team-a", "configmap.app").remove()
		realClusterProjection(h, "secret.old-platform.registry").remove()
		oldObject(h, "secrets team-a/registry").awaitGone()
		users.assertUntouched(h)
	})
}
