package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

// These are steps of TestMigration, which shares one restart among them. Its server lets old-platform push by
// name and *-pushing by a glob, and excludes *-kept-out.

const argoSecretType = "argocd.argoproj.io/secret-type"

func pushTo(patterns string) string {
	return `annotations: {` + input.ReplicatorPrefix + `replicate-to: "` + patterns + `"}`
}

const replicatorsMarks = `annotations: {` + input.ReplicatorPrefix + `replicated-at: x}`

func directivesStayAndDoNotSpread(t *testing.T, h *harness.Test) {
	had, fresh := h.Namespace("had"), h.Namespace("fresh")
	const labels = "labels: {" + argoSecretType + ": repository, argocd.argoproj.io/instance: x}, "
	h.Apply(core("Secret", "had", "tenants", labels+replicatorsMarks, "stringData: {url: old}"))
	tenantOf(h, "pushing").Apply(core("Secret", "pushing", "tenants", labels+pushTo("${had},${fresh}"), "stringData: {url: one}"))
	adopted := realSecret(h, had, "tenants").awaitData("url", "one").GetLabels()
	assert.Equal(t, "repository", adopted[argoSecretType])
	assert.NotContains(t, adopted, "argocd.argoproj.io/instance")
	assert.NotContains(t, realSecret(h, fresh, "tenants").awaitData("url", "one").GetLabels(), argoSecretType)
	awaitWarning(h, realSecret(h, h.Name("pushing"), "tenants"), "no copy is given them: "+argoSecretType)

	// A credential whose source may not push does not go to a tenant who picks its name.
	h.Namespace("unlisted")
	h.Apply(core("Secret", "unlisted", "credential", pushTo("${had}"), "stringData: {url: real}") +
		core("Secret", "had", "credential", labels+replicatorsMarks, "stringData: {url: real}"))
	credential := realSecret(h, had, "credential").get()
	tenantOf(h, "pushing").Apply(core("Secret", "pushing", "credential", pushTo("${had}"), "stringData: {url: tenants}"))
	awaitWarning(h, realSecret(h, h.Name("pushing"), "credential"), "is not known to be a copy")
	realSecret(h, had, "credential").assertUnchanged(credential)

	h.Apply(`{apiVersion: v1, kind: Secret, stringData: {url: one}, metadata: {namespace: old-platform, name: repo, ` + pushTo("${fresh}") + `}}`)
	platforms := realSecret(h, fresh, "repo")
	platforms.awaitData("url", "one")
	oldObject(h, "secrets platform/repo").edit(`{"metadata": {"labels": {"` + argoSecretType + `": "repository"}}}`)
	platforms.awaitField("repository", "metadata", "labels", argoSecretType)
}

func aPushStaysWithinItsLimits(t *testing.T, h *harness.Test) {
	team, keptOut := h.Namespace("team"), h.Namespace("kept-out")
	h.Apply(core("ConfigMap", "team", "base", "labels: {part: app}", "data: {a: own}") +
		stored("Projection", "team", "base", `{virtual: {labels: {part: app}}, sources: [{name: base}]}`))
	tenantOf(h, "pushing").Apply(core("ConfigMap", "pushing", "planted", "labels: {part: app}, "+pushTo("${team},${kept-out}"), "data: {a: planted}"))
	h.AwaitConfigMap(team, "planted", map[string]string{"a": "planted"})
	realConfigMap(h, team, "planted").awaitData("a", "planted")

	h.Apply(stored("Projection", "team", "all", `{sources: [{group: virtual.kubemirage.dev, kind: VirtualConfigMap, selector: {matchLabels: {part: app}}}]}`))
	h.AwaitConfigMap(team, "all", map[string]string{"a": "own"})
	h.AwaitGone(harness.VirtualConfigMaps, keptOut, "planted")
	realConfigMap(h, keptOut, "planted").assertAbsent(t)
}

func aNamespaceThatMayNotPushBlocksNothing(_ *testing.T, h *harness.Test) {
	h.Namespace("outside")
	target := h.Namespace("target")
	h.Apply(core("ConfigMap", "target", "shared", replicatorsMarks, "data: {a: old}"))
	tenantOf(h, "outside").Apply(core("ConfigMap", "outside", "shared", pushTo("${target}"), "data: {a: tenants}"))
	h.Apply(`{apiVersion: v1, kind: ConfigMap, data: {a: platforms}, metadata: {namespace: old-platform, name: shared, ` + pushTo("${target}") + `}}`)
	realConfigMap(h, target, "shared").awaitData("a", "platforms")
}

// pushMarks are those that the first release gave a pushed copy. They hold no proof, so anyone can write them.
func pushMarks(kind, source, namespace, name string) string {
	return fmt.Sprintf(`{"%s": "%s/%s", "%s": "ClusterProjection/push:%s:%s:%[3]s"}`,
		v1alpha1.AnnotationCopy, namespace, name, v1alpha1.AnnotationCopyDefinition, kind, source)
}

func awaitProof(o realObject) *unstructured.Unstructured {
	o.h.T.Helper()
	o.awaitAnnotation(v1alpha1.AnnotationCopyProof)
	return o.get()
}

func copiesOfTheFirstReleaseAreTakenUpOrReleased(t *testing.T, h *harness.Test) {
	h.Namespace("app")
	prod := h.Namespace("app-prod")
	earlier := func(name, annotations string) (realObject, *unstructured.Unstructured) {
		h.Apply(core("ConfigMap", "app-prod", name, "", "data: {a: b}"))
		h.Apply(`{apiVersion: v1, kind: ConfigMap, data: {a: b}, metadata: {namespace: old-platform, name: ` + name + `, annotations: {` + annotations + `}}}`)
		pushed := realConfigMap(h, prod, name)
		return pushed, pushed.edit(`{"metadata": {"annotations": ` + pushMarks("ConfigMap", "old-platform", prod, name) + `}}`)
	}
	const replicator, reflector = input.ReplicatorPrefix, input.ReflectorPrefix
	for name, annotations := range map[string]string{
		"alternatives": reflector + `reflection-allowed: "true", ` + reflector + `reflection-auto-enabled: "true", ` + reflector + `reflection-auto-namespaces: "${app}|${app-prod}"`,
		"relayed":      replicator + `replicate-to: "${app-prod}", ` + replicator + `replicate-from: old-shop/nothing`,
	} {
		pushed, before := earlier(name, annotations)
		after := pushed.awaitField(nil, "metadata", "annotations")
		assert.Equal(t, before.GetUID(), after.GetUID(), name)
		assert.Equal(t, before.Object["data"], after.Object["data"], name)
	}

	// With its proof, the copy goes with its push. Released, it would be an object that selectors find.
	pushed, before := earlier("wanted", replicator+`replicate-to: "${app-prod}"`)
	assert.Equal(t, before.GetUID(), awaitProof(pushed).GetUID())
	oldObject(h, "configmaps platform/wanted").edit(`{"metadata": {"annotations": {"` + replicator + `replicate-from": "old-shop/nothing"}}}`)
	pushed.awaitGone()
}

func forgedMarksGetNothingDeleted(_ *testing.T, h *harness.Test) {
	home, victim := h.Name("pushing"), h.Namespace("victim")
	annotate := patcherOf(h, home, victim)
	const frozen = "immutable: true\nstringData: {a: b}"
	h.Apply(core("Secret", "victim", "nothing", "", frozen) + core("Secret", "victim", "plain", "", "stringData: {a: b}") +
		core("Secret", "victim", "alike", "", frozen) + core("Secret", "pushing", "alike", "", frozen) + core("Secret", "pushing", "real", "", frozen))
	marked := map[string]*unstructured.Unstructured{}
	for _, name := range []string{"nothing", "plain"} {
		marked[name] = annotate(realSecret(h, victim, name), pushMarks("Secret", home, victim, name))
	}
	marked["alike"] = annotate(realSecret(h, victim, "alike"), `{"`+input.ReplicatorPrefix+`replicated-at": "x", "`+input.ReplicatorPrefix+`replicated-keys": "a"}`)
	for _, name := range []string{"alike", "real"} {
		annotate(realSecret(h, home, name), `{"`+input.ReplicatorPrefix+`replicate-to": "${victim}"}`)
	}
	awaitWarning(h, realSecret(h, home, "alike"), "cannot be changed in place")

	// A real copy's proof holds for no other object.
	proof := awaitProof(realSecret(h, victim, "real")).GetAnnotations()[v1alpha1.AnnotationCopyProof]
	marked["plain"] = annotate(realSecret(h, victim, "plain"), `{"`+v1alpha1.AnnotationCopyProof+`": "`+proof+`"}`)
	for _, name := range []string{"alike", "real"} {
		annotate(realSecret(h, home, name), "null")
	}
	realSecret(h, victim, "real").awaitGone()
	awaitCopier(h, "victim")
	for name, before := range marked {
		realSecret(h, victim, name).assertUnchanged(before)
	}
}
