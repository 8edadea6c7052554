package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

func TestCopyExampleRestart(t *testing.T) {
	h := harness.New(t)
	h.ApplyFile("artifacts/examples/copies/restart.yaml")
	realConfigMap(h, "restart-team", "settings").awaitData("LOG_LEVEL", "debug", "PORT", "8080")
	realConfigMap(h, "restart-team", "overrides").edit(`{"data": {"LOG_LEVEL": "warn"}}`)
	realDeployment(h, "restart-team", "web").awaitField(2, "metadata", "generation")
}

// awaitRolls waits until a copy's restart is over, and then requires that each workload has rolled so often.
func awaitRolls(copied realObject, count int, workloads ...realObject) {
	copied.h.T.Helper()
	copied.awaitField(nil, "metadata", "annotations", v1alpha1.AnnotationRestartPending)
	for _, workload := range workloads {
		assert.EqualValues(copied.h.T, 1+count, workload.get().GetGeneration(), workload)
	}
}

func TestWorkloadsRollOncePerChangeOfContent(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	var workloads []realObject
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
		workload := realDeployment(h, team, strings.ToLower(kind))
		workload.resource.Resource = workload.name + "s"
		workloads = append(workloads, workload)
		h.Apply(workloadUsing(kind, "team", workload.name, "app"))
	}
	h.Apply(workloadUsing("DaemonSet", "team", "bystander", "other") + core("ConfigMap", "team", "app", "", "data: {a: adopted}") +
		core("ConfigMap", "team", "base", "", "data: {a: one, b: x}") +
		stored("Projection", "team", "app", `{sources: [{name: base}], copy: {when: Always, ifExists: Adopt, restart: OnChange}}`))
	app, definition := realConfigMap(h, team, "app"), realProjection(h, team, "app")
	app.awaitData("a", "one", "b", "x")

	// None of these changes the content: drift, a new first copy, a label, a new definition with a new hash.
	app.edit(`{"data": {"a": "drifted"}}`)
	app.awaitData("a", "one", "b", "x")
	awaitRolls(app, 0, workloads...)
	app.remove()
	app.awaitData("a", "one", "b", "x")
	definition.edit(`{"spec": {"virtual": {"labels": {"a": "b"}}}}`)
	app.awaitField("b", "metadata", "labels", "a")
	definition.removeWith(metav1.DeletePropagationOrphan)
	definition.awaitGone()
	h.Apply(stored("Projection", "team", "app", `{sources: [{name: base}], copy: {when: Always, restart: OnChange}}`))
	definition.awaitCopied(v1alpha1.ReasonCopied)
	awaitRolls(app, 0, workloads...)

	realConfigMap(h, team, "base").edit(`{"data": {"a": "two"}}`)
	app.awaitData("a", "two", "b", "x")
	awaitRolls(app, 1, workloads...)
	realConfigMap(h, team, "base").edit(`{"data": {"b": null}}`)
	app.awaitData("a", "two")
	awaitRolls(app, 2, workloads...)
	bystander := realObject{h, workloads[2].resource, team, "bystander"}
	awaitRolls(app, 0, bystander)

	annotations, _, err := unstructured.NestedStringMap(workloads[0].get().Object, "spec", "template", "metadata", "annotations")
	require.NoError(t, err)
	assert.Len(t, annotations, 1)
	_, err = time.Parse(time.RFC3339Nano, annotations["restart.kubemirage.dev/configmap.app"])
	assert.NoError(t, err, "a workload's annotation is a time, and says nothing of the content")

	for _, workload := range workloads {
		assert.Len(t, workload.serverWrites(), 2, "each roll of %s is one request", workload)
	}
	assert.Empty(t, bystander.serverWrites())
}

func TestARestartOutlastsARecreationThatIsHeldUp(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	h.Apply(workloadUsing("Deployment", "team", "web", "app") + core("ConfigMap", "team", "base", "", "data: {a: one}") +
		stored("Projection", "team", "app", `{sources: [{name: base}], copy: {when: Always, restart: OnChange}}`))
	app := realConfigMap(h, team, "app")
	app.awaitData("a", "one")
	frozen := app.edit(`{"immutable": true, "metadata": {"finalizers": ["example.com/hold"]}}`)
	awaitCopier(h, "team")
	app.assertUnchanged(frozen)

	realConfigMap(h, team, "base").edit(`{"data": {"a": "two"}}`)
	realProjection(h, team, "app").awaitCopied(v1alpha1.ReasonCopyConflict, "held by a finalizer")
	app.edit(`{"metadata": {"finalizers": null}}`)
	app.awaitData("a", "two")
	awaitRolls(app, 1, realDeployment(h, team, "web"))
}

func TestAWorkloadThatStartedAfterTheChangeIsNotRolled(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	h.Apply(workloadUsing("Deployment", "team", "web", "app") +
		stored("Projection", "team", "app", `{sources: [{inline: {a: one}}], copy: {when: OnDemand, restart: OnChange}}`))
	app, web := realConfigMap(h, team, "app"), realDeployment(h, team, "web")
	app.awaitData("a", "one")
	for rolls, changedAt := range []time.Time{time.Now().Add(-time.Hour), time.Now()} {
		app.edit(`{"metadata": {"annotations": {"` + v1alpha1.AnnotationRestartPending + `": "` + changedAt.UTC().Format(time.RFC3339Nano) + `"}}}`)
		awaitRolls(app, rolls, web)
	}
}

func TestOneApplyOfThreeSourcesIsOneRollout(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	names := []string{"one", "two", "three"}
	sources := func(value string) (manifests string) {
		for _, name := range names {
			manifests += core("ConfigMap", "team", name+"-source", "", "data: {"+name+": "+value+"}")
		}
		return manifests
	}
	h.Apply(sources("old") + workloadWith("team", "web", withEnvFrom("{configMapRef: {name: one}}, {configMapRef: {name: two}}, {configMapRef: {name: three}}")))
	for _, name := range names {
		h.Apply(stored("Projection", "team", name, `{sources: [{name: `+name+`-source}], copy: {when: OnDemand, restart: OnChange}}`))
		realConfigMap(h, team, name).awaitData(name, "old")
	}
	h.Apply(sources("new"))
	for _, name := range names {
		realConfigMap(h, team, name).awaitData(name, "new")
		awaitRolls(realConfigMap(h, team, name), 1, realDeployment(h, team, "web"))
	}
}

func TestAChangeThatCannotMatterRollsNothing(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	const main = "containers: [{name: main, image: example.com/main"
	h.Apply(core("Secret", "team", "base", "", "stringData: {username: app, password: old}") +
		stored("Projection", "team", "login", `{sources: [{kind: Secret, name: base}], copy: {when: Always, restart: OnChange}}`) +
		workloadWith("team", "puller", "imagePullSecrets: [{name: login}], "+main+"}]") +
		workloadWith("team", "mounter", "volumes: [{name: v, secret: {secretName: login}}], "+main+", volumeMounts: [{name: v, mountPath: /u, subPath: username}]}]"))
	for _, key := range []string{"username", "password"} {
		h.Apply(workloadWith("team", key, main+", env: [{name: V, valueFrom: {secretKeyRef: {name: login, key: "+key+"}}}]}]"))
	}
	login := realSecret(h, team, "login")
	login.awaitData("username", "app", "password", "old")
	realSecret(h, team, "base").edit(`{"stringData": {"password": "new"}}`)
	login.awaitData("username", "app", "password", "new")
	awaitRolls(login, 1, realDeployment(h, team, "password"))
	awaitRolls(login, 0, realDeployment(h, team, "username"), realDeployment(h, team, "puller"), realDeployment(h, team, "mounter"))
	assert.NotContains(t, login.get().GetAnnotations(), v1alpha1.AnnotationRestartHistory)
}
