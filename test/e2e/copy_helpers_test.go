package e2e

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

// realObject names a stored object, whether or not it exists.
type realObject struct {
	h               *harness.Test
	resource        schema.GroupVersionResource
	namespace, name string
}

func realConfigMap(h *harness.Test, namespace, name string) realObject {
	return realObject{h, corev1.SchemeGroupVersion.WithResource("configmaps"), namespace, name}
}

func realSecret(h *harness.Test, namespace, name string) realObject {
	return realObject{h, corev1.SchemeGroupVersion.WithResource("secrets"), namespace, name}
}

func realDeployment(h *harness.Test, namespace, name string) realObject {
	return realObject{h, appsv1.SchemeGroupVersion.WithResource("deployments"), namespace, name}
}

func realProjection(h *harness.Test, namespace, name string) realObject {
	return realObject{h, harness.Projections, namespace, name}
}

func realClusterProjection(h *harness.Test, name string) realObject {
	return realObject{h, harness.ClusterProjections, "", h.Expand(name)}
}

func realNamespace(h *harness.Test, name string) realObject {
	return realObject{h, corev1.SchemeGroupVersion.WithResource("namespaces"), "", name}
}

func (o realObject) String() string { return o.resource.Resource + " " + o.namespace + "/" + o.name }

func (o realObject) tryGet() (*unstructured.Unstructured, error) {
	return o.h.Dynamic.Resource(o.resource).Namespace(o.namespace).Get(o.h.T.Context(), o.name, metav1.GetOptions{})
}

func (o realObject) get() *unstructured.Unstructured {
	o.h.T.Helper()
	object, err := o.tryGet()
	require.NoError(o.h.T, err)
	return object
}

func (o realObject) await(check func(t *assert.CollectT, object *unstructured.Unstructured)) (object *unstructured.Unstructured) {
	o.h.T.Helper()
	o.h.Eventually(func(t *assert.CollectT) {
		var err error
		object, err = o.tryGet()
		require.NoError(t, err)
		check(t, object)
	})
	return object
}

// awaitData waits until a ConfigMap or Secret has exactly these keys, given as key, value, key, value.
func (o realObject) awaitData(pairs ...string) *unstructured.Unstructured {
	o.h.T.Helper()
	var want map[string]string
	for pair := range slices.Chunk(pairs, 2) {
		if want == nil {
			want = map[string]string{}
		}
		if want[pair[0]] = pair[1]; o.resource.Resource == "secrets" {
			want[pair[0]] = base64.StdEncoding.EncodeToString([]byte(pair[1]))
		}
	}
	return o.await(func(t *assert.CollectT, object *unstructured.Unstructured) {
		data, _, _ := unstructured.NestedStringMap(object.Object, "data")
		assert.Equal(t, want, data, o)
	})
}

func (o realObject) awaitField(want any, path ...string) *unstructured.Unstructured {
	o.h.T.Helper()
	return o.await(func(t *assert.CollectT, object *unstructured.Unstructured) {
		value, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
		assert.EqualValues(t, want, value, "%s: %v", o, path)
	})
}

func (o realObject) assertAbsent(t assert.TestingT) {
	_, err := o.tryGet()
	assert.True(t, apierrors.IsNotFound(err), "%s: want 404, got: %v", o, err)
}

func (o realObject) awaitGone() {
	o.h.T.Helper()
	o.h.Eventually(func(t *assert.CollectT) { o.assertAbsent(t) })
}

func (o realObject) assertUnchanged(before *unstructured.Unstructured) {
	o.h.T.Helper()
	assert.Equal(o.h.T, before, o.get(), o)
}

// edit sends a merge patch, as a user would.
func (o realObject) edit(patch string) *unstructured.Unstructured {
	o.h.T.Helper()
	object, err := o.h.Dynamic.Resource(o.resource).Namespace(o.namespace).
		Patch(o.h.T.Context(), o.name, types.MergePatchType, []byte(o.h.Expand(patch)), metav1.PatchOptions{FieldManager: "someone"})
	require.NoError(o.h.T, err)
	return object
}

func (o realObject) remove() { o.h.T.Helper(); o.removeWith(metav1.DeletePropagationBackground) }

func (o realObject) removeWith(policy metav1.DeletionPropagation) {
	o.h.T.Helper()
	require.NoError(o.h.T, o.h.Dynamic.Resource(o.resource).Namespace(o.namespace).Delete(o.h.T.Context(), o.name, metav1.DeleteOptions{PropagationPolicy: &policy}))
}

// serverWrites returns the verbs of the server's requests to change the object, failed ones too.
func (o realObject) serverWrites() (verbs []string) {
	for _, write := range o.h.ServerWrites() {
		if ref := write.ObjectRef; ref.Resource == o.resource.Resource && ref.Namespace == o.namespace && ref.Name == o.name {
			verbs = append(verbs, write.Verb)
		}
	}
	return verbs
}

func statusOfDefinition(t require.TestingT, object *unstructured.Unstructured) (status v1alpha1.ProjectionStatus) {
	fields, _ := object.Object["status"].(map[string]any)
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status))
	return status
}

// awaitCopied waits for a definition's Copied condition, with this reason and these texts in its message.
func (o realObject) awaitCopied(reason string, texts ...string) (message string) {
	o.h.T.Helper()
	o.await(func(t *assert.CollectT, object *unstructured.Unstructured) {
		condition := meta.FindStatusCondition(statusOfDefinition(t, object).Conditions, v1alpha1.ConditionCopied)
		require.NotNil(t, condition, "%s has no Copied condition", o)
		require.Equal(t, object.GetGeneration(), condition.ObservedGeneration)
		require.Equal(t, reason, condition.Reason, condition.Message)
		if reason != v1alpha1.ReasonCopyPending {
			assert.Equal(t, reason == v1alpha1.ReasonCopied || reason == v1alpha1.ReasonCopyHeld, condition.Status == metav1.ConditionTrue)
		}
		for _, text := range texts {
			assert.Contains(t, condition.Message, o.h.Expand(text))
		}
		message = condition.Message
	})
	return message
}

func (o realObject) statusOfCopied() metav1.ConditionStatus {
	return meta.FindStatusCondition(statusOfDefinition(o.h.T, o.get()).Conditions, v1alpha1.ConditionCopied).Status
}

// awaitCopier has a copy made and updated in a test's namespace, so that the copier has had its turn at
// what happened there before. It is for showing that nothing was written.
func awaitCopier(h *harness.Test, namespace string) {
	h.T.Helper()
	for range 2 {
		value := "v" + rand.String(8)
		h.Apply(stored("Projection", namespace, "canary", `{sources: [{inline: {a: `+value+`}}], copy: {when: Always}}`))
		realConfigMap(h, h.Name(namespace), "canary").awaitData("a", value)
	}
}

// awaitCollector waits until the garbage collector has seen the ConfigMaps written so far.
// It orphans only the dependents that it has seen, and deletes the others when it does.
func awaitCollector(h *harness.Test, namespace string) {
	h.T.Helper()
	h.Apply(core("ConfigMap", namespace, "garbage", `ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: absent, uid: "${absent}"}]`, ""))
	realConfigMap(h, h.Name(namespace), "garbage").awaitGone()
}

// workloadUsing is a manifest of a workload whose Pods have a ConfigMap as their environment.
func workloadUsing(kind, namespace, name, configMap string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: %s
metadata: {namespace: "${%s}", name: %s}
spec:
  selector: {matchLabels: {app: %[3]s}}
  template:
    metadata: {labels: {app: %[3]s}}
    spec: {containers: [{name: main, image: example.com/main, envFrom: [{configMapRef: {name: %s}}]}]}
`, kind, namespace, name, configMap)
}

// grantServer gives the server a ClusterRole, as an operator would, until the test ends.
func grantServer(h *harness.Test, name, verbs, group, resource string) {
	h.T.Helper()
	h.Apply(fmt.Sprintf(`---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, rules: [{apiGroups: [%q], resources: [%s], verbs: [%s]}],
  metadata: {name: "${%s}", labels: {kubemirage.dev/aggregate-to-server: "true"}}}`, group, resource, verbs, name))
}

const copyVerbs = "get, list, watch, create, patch, delete"

// workloadWith is a manifest of a Deployment whose Pods have these fields, in a YAML flow map.
func workloadWith(namespace, name, podSpec string) string {
	before, _, _ := strings.Cut(workloadUsing("Deployment", namespace, name, ""), "spec: {containers")
	return before + "spec: {" + podSpec + "}\n"
}

// withEnvFrom is a podSpec for workloadWith.
func withEnvFrom(sources string) string {
	return "containers: [{name: main, image: example.com/main, envFrom: [" + sources + "]}]"
}

// awaitEvent waits for an event about the object, which may be gone, and returns its message.
func (o realObject) awaitEvent(eventType, reason, text string) (message string) {
	o.h.T.Helper()
	o.h.Eventually(func(t *assert.CollectT) {
		events, err := o.h.Kube.CoreV1().Events(o.namespace).List(o.h.T.Context(), metav1.ListOptions{
			FieldSelector: "type=" + eventType + ",reason=" + reason + ",involvedObject.name=" + o.name,
		})
		require.NoError(t, err)
		found := slices.IndexFunc(events.Items, func(event corev1.Event) bool { return strings.Contains(event.Message, text) })
		require.GreaterOrEqual(t, found, 0, "%s has no event with %q among %v", o, text, events.Items)
		message = events.Items[found].Message
	})
	return message
}

// awaitAnnotation waits until the object has an annotation, and returns its value.
func (o realObject) awaitAnnotation(key string) string {
	o.h.T.Helper()
	return o.await(func(t *assert.CollectT, object *unstructured.Unstructured) {
		assert.Contains(t, object.GetAnnotations(), key, o)
	}).GetAnnotations()[key]
}

// together runs the parts of a test that has the plane to itself at the same time.
func together(h *harness.Test, parts map[string]func(*harness.Test)) {
	var running sync.WaitGroup
	for name, part := range parts {
		running.Go(func() { h.T.Run(name, func(t *testing.T) { part(h.Sub(t)) }) })
	}
	running.Wait()
}
