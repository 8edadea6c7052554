package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

const (
	refreshPolicy = "artifacts/components/refresh-pods/policy.yaml"
	refreshRBAC   = "artifacts/components/refresh-pods/rbac.yaml"

	mountsApp = `volumes: [{name: v, configMap: {name: app}}], containers: [{name: main, image: example.com/main, volumeMounts: [{name: v, mountPath: /v}]}]`
)

// podIn creates a Pod with these fields in its spec, and does the kubelet's part of giving it a phase.
func podIn(h *harness.Test, namespace, name string, phase corev1.PodPhase, spec string) realObject {
	h.T.Helper()
	// The namespace's service account may be missing yet.
	h.Eventually(func(t *assert.CollectT) {
		assert.NoError(t, h.TryApply(core("Pod", namespace, name, "labels: {app: "+name+"}, annotations: {mine: mine}", "spec: {"+spec+"}")))
	})
	pod := realObject{h, corev1.SchemeGroupVersion.WithResource("pods"), h.Name(namespace), name}
	_, err := h.Kube.CoreV1().Pods(pod.namespace).Patch(h.T.Context(), name, types.MergePatchType, fmt.Appendf(nil, `{"status": {"phase": %q}}`, phase), metav1.PatchOptions{}, "status")
	require.NoError(h.T, err)
	return pod
}

// awaitRefresh waits until a Pod's annotation is no longer as it was, and returns it.
func (o realObject) awaitRefresh(last string) (next string) {
	o.h.T.Helper()
	o.h.Eventually(func(t *assert.CollectT) {
		pod, err := o.tryGet()
		require.NoError(t, err)
		next = pod.GetAnnotations()[v1alpha1.AnnotationRefreshed]
		assert.NotEqual(t, last, next, o)
	})
	return next
}

// refreshedApp makes a copy whose source is base, and waits for it.
func refreshedApp(h *harness.Test, namespace, more string) (base, app realObject) {
	h.T.Helper()
	h.Apply(core("ConfigMap", namespace, "base", "", "data: {a: one}") +
		stored("Projection", namespace, "app", `{sources: [{name: base}], copy: {when: Always, refreshPods: true, `+more+`}}`))
	app = realConfigMap(h, h.Name(namespace), "app")
	app.awaitData("a", "one")
	return realConfigMap(h, h.Name(namespace), "base"), app
}

func TestRefreshPods(t *testing.T) {
	d := harness.Alone(t)
	h := d.Test
	h.Namespace("early")
	early := podIn(h, "early", "web", corev1.PodRunning, mountsApp)
	base, app := refreshedApp(h, "early", "")
	definition := realProjection(h, h.Name("early"), "app")
	definition.awaitCopied(v1alpha1.ReasonCopyForbidden, "may not patch pods", "components/refresh-pods", "refreshPods.enabled")
	base.edit(`{"data": {"a": "two"}}`)
	app.awaitData("a", "two")

	h.ApplyFile(refreshPolicy)
	h.ApplyFile(refreshRBAC)
	definition.awaitCopied(v1alpha1.ReasonCopied)
	told := early.awaitRefresh("")
	together(h, map[string]func(*harness.Test){
		"once for each write": testEachWriteRefreshesMountingPodsOnce,
		"a refusal":           testAPodThatRefusesHoldsNoOtherBack,
		"the server's policy": testTheServerMayChangeOnlyItsAnnotation,
	})

	// A leader that has no allowance left dies with one Pod done and one to do.
	late := podIn(h, "early", "worker", corev1.PodRunning, mountsApp)
	d.KillAndRelease()
	base.edit(`{"data": {"a": "three"}}`)
	d.Start(harness.All, "--refresh-rate=0.001")
	early.awaitRefresh(told)
	awaitCopier(h, "early")
	writes, lateWrites := early.serverWrites(), late.serverWrites()
	assert.NotContains(t, late.get().GetAnnotations(), v1alpha1.AnnotationRefreshed)
	d.Restart()
	late.awaitRefresh("")
	assert.Equal(t, writes, early.serverWrites())
	h.Eventually(func(t *assert.CollectT) { assert.Len(t, late.serverWrites(), len(lateWrites)+1) })

	require.NoError(t, h.Kube.RbacV1().ClusterRoleBindings().Delete(t.Context(), "kubemirage-refresh-pods", metav1.DeleteOptions{}))
	h.Eventually(func(t *assert.CollectT) { assert.False(t, can(h, harness.ServerUser, "", "patch pods")) })
	base.edit(`{"data": {"a": "four"}}`)
	definition.awaitCopied(v1alpha1.ReasonCopyForbidden, "components/refresh-pods")
	app.awaitData("a", "four")
}

func testEachWriteRefreshesMountingPodsOnce(h *harness.Test) {
	team := h.Namespace("team")
	const main = "containers: [{name: main, image: example.com/main"
	bystanders := []realObject{
		podIn(h, "team", "done", corev1.PodSucceeded, mountsApp),
		podIn(h, "team", "pending", corev1.PodPending, mountsApp),
		podIn(h, "team", "environment", corev1.PodRunning, withEnvFrom("{configMapRef: {name: app}}")),
		podIn(h, "team", "sub-path", corev1.PodRunning, "volumes: [{name: v, configMap: {name: app}}], "+main+", volumeMounts: [{name: v, mountPath: /a, subPath: a}]}]"),
		podIn(h, "team", "plain-copy", corev1.PodRunning, "volumes: [{name: v, configMap: {name: canary}}], "+main+"}]"),
		podIn(h, "team", "forged", corev1.PodRunning, "volumes: [{name: v, configMap: {name: forged}}], "+main+"}]"),
	}
	pods := []realObject{
		podIn(h, "team", "projected", corev1.PodRunning, "volumes: [{name: v, projected: {sources: [{configMap: {name: app}}]}}], "+main+"}]"),
		podIn(h, "team", "web", corev1.PodRunning, mountsApp),
	}
	// The marks of a restart are written to the copy too, and are no change.
	h.Apply(workloadUsing("StatefulSet", "team", "restarted", "app"))
	base, app := refreshedApp(h, "team", "restart: OnChange")
	_, err := h.Kube.CoreV1().ConfigMaps(team).Create(h.T.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Name: "forged", Annotations: map[string]string{v1alpha1.AnnotationCopy: team + "/forged", v1alpha1.AnnotationCopyDefinition: "Projection/app"},
	}}, metav1.CreateOptions{FieldManager: "kubemirage"})
	require.NoError(h.T, err)

	told := make([]string, len(pods))
	awaitAll := func() {
		for i, pod := range pods {
			told[i] = pod.awaitRefresh(told[i])
		}
		app.awaitField(nil, "metadata", "annotations", v1alpha1.AnnotationRestartPending)
	}
	awaitAll()
	base.edit(`{"data": {"a": "two"}}`)
	awaitAll()
	app.edit(`{"metadata": {"labels": {"no": "change"}}}`)
	awaitCopier(h, "team")
	// The kubelet may have seen the edit, so its repair counts.
	app.edit(`{"data": {"a": "drifted"}}`)
	awaitAll()
	for _, pod := range pods {
		h.Eventually(func(t *assert.CollectT) {
			assert.Equal(t, slices.Repeat([]string{"patch"}, 3), pod.serverWrites(), pod)
		})
		assert.Equal(h.T, "mine", pod.get().GetAnnotations()["mine"])
	}
	for _, pod := range bystanders {
		assert.Empty(h.T, pod.serverWrites(), pod)
	}
}

func testAPodThatRefusesHoldsNoOtherBack(h *harness.Test) {
	team := h.Namespace("guarded")
	first, second := podIn(h, "guarded", "first", corev1.PodRunning, mountsApp), podIn(h, "guarded", "second", corev1.PodRunning, mountsApp)
	h.Apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: "${frozen}"}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE], resourceNames: [first]}]},
  validations: [{expression: "request.namespace != '${guarded}'", message: this Pod is frozen}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: "${frozen}"}, spec: {policyName: "${frozen}", validationActions: [Deny]}}`)
	h.Eventually(func(t *assert.CollectT) {
		assert.ErrorContains(t, first.tryEditAs(h.Client, `{"metadata": {"labels": {"a": "b"}}}`), "frozen")
	})

	refreshedApp(h, "guarded", "")
	second.awaitRefresh("")
	realProjection(h, team, "app").awaitCopied(v1alpha1.ReasonCopyRejected, "refuses to refresh a Pod that mounts it", "this Pod is frozen")
	require.NoError(h.T, h.Kube.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().Delete(h.T.Context(), h.Name("frozen"), metav1.DeleteOptions{}))
	first.awaitRefresh("")
	realProjection(h, team, "app").awaitCopied(v1alpha1.ReasonCopied)
}

func testTheServerMayChangeOnlyItsAnnotation(h *harness.Test) {
	team := h.Namespace("policy")
	podIn(h, "policy", "web", corev1.PodRunning, mountsApp)
	server := h.UserNamed(harness.ServerUser)
	pods := server.Kube.CoreV1().Pods(team)
	try := func(patch string, subresources ...string) error {
		_, err := pods.Patch(h.T.Context(), "web", types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}, subresources...)
		return err
	}
	const message = "may change nothing of a Pod but the annotation"
	h.Eventually(func(t *assert.CollectT) {
		assert.ErrorContains(t, try(`{"metadata": {"labels": {"a": "b"}}}`), message)
	})
	assert.NoError(h.T, try(`{"metadata": {"annotations": {"kubemirage.dev/refreshed": "a"}}}`))
	for _, patch := range []string{
		`{"spec": {"containers": [{"name": "main", "image": "example.com/other"}]}}`,
		`{"spec": {"activeDeadlineSeconds": 1}}`,
		`{"metadata": {"labels": null}}`,
		`{"metadata": {"generateName": "a"}}`,
		`{"metadata": {"annotations": {"kubemirage.dev/refreshed": "a", "other": "a"}}}`,
		`{"metadata": {"annotations": {"mine": "changed"}}}`,
		`{"metadata": {"annotations": null}}`,
		`{"metadata": {"finalizers": ["example.com/hold"]}}`,
	} {
		assertForbidden(h.T, try(patch), message, patch)
	}
	for _, subresource := range []string{"status", "ephemeralcontainers", "resize"} {
		assertForbidden(h.T, try(`{}`, subresource), "cannot patch resource", subresource)
	}
	// The plane refuses new owners to those who may not delete, before any policy is asked. Not every cluster does.
	h.Allow(server, team, harness.Rule("delete", "", "pods"))
	assertForbidden(h.T, try(absentOwner), message)
	h.Eventually(func(t *assert.CollectT) {
		policy, err := h.Kube.AdmissionregistrationV1().ValidatingAdmissionPolicies().Get(h.T.Context(), "kubemirage-server-pods", metav1.GetOptions{})
		require.NoError(t, err)
		require.NotNil(t, policy.Status.TypeChecking)
		assert.Empty(t, policy.Status.TypeChecking.ExpressionWarnings)
	})
}

func TestRefreshPodsNeedsAnAuthorWhoMayPatchPods(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	const copier = "get,create,update,delete configmaps"
	without, with := definitionAuthor(h, "without", team, rulesFor(copier)...), definitionAuthor(h, "with", team, rulesFor(copier, "patch pods")...)
	definition := func(copied string) string {
		return stored("Projection", "team", "app", `{sources: [{inline: {a: b}}], copy: {`+copied+`}}`)
	}
	assertForbidden(t, without.TryApply(definition("when: Always, refreshPods: true")), "must be able to patch pods")
	require.NoError(t, without.TryApply(definition("when: Never, refreshPods: true")))
	assertForbidden(t, without.TryApply(definition("when: OnDemand, refreshPods: true")), "must be able to patch pods")
	require.NoError(t, with.TryApply(definition("when: Always, refreshPods: true")))
	assertForbidden(t, realProjection(h, team, "app").tryEditAs(without, `{"spec": {"sources": [{"inline": {"a": "c"}}]}}`), "must be able to patch pods")
	assert.ErrorContains(t, h.TryApply(definition("when: Always, kind: ServiceAccount, refreshPods: true")), "Pods mount only a ConfigMap or Secret")
}
