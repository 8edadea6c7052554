package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

func TestNamespaceDeletionCompletes(t *testing.T) {
	h := harness.Alone(t)
	team, gadgets := oneGadget(h.Test)
	h.Apply(stored("ClusterProjection", "", "${app}", `{namespaces: {names: ["${team}"]}, sources: [{inline: {v: x}}], virtual: {name: app}}`))
	h.AwaitConfigMap(team, "app", map[string]string{"v": "x"})
	objects := h.Watch(collectionPath(harness.VirtualConfigMaps, team) + "?watch=true&fieldSelector=metadata.name=app")
	require.Equal(t, watch.Added, objects.Next().Type)

	// At their start the garbage collector and the quota controller look at every API.
	logged := len(h.Log("kube-controller-manager"))
	h.RestartControllers()
	require.NoError(t, h.Kube.CoreV1().Namespaces().Delete(t.Context(), team, metav1.DeleteOptions{}))
	h.Eventually(func(t *assert.CollectT) {
		namespace, err := h.Kube.CoreV1().Namespaces().Get(h.T.Context(), team, metav1.GetOptions{})
		assert.True(t, apierrors.IsNotFound(err), "%v: %+v", err, namespace.Status)
	})
	assert.Equal(t, watch.Deleted, objects.Next().Type)
	h.AwaitGone(gadgets, team, "app")

	var log string
	h.Eventually(func(t *assert.CollectT) {
		log = h.Log("kube-controller-manager")[logged:]
		assert.Contains(t, log, "projections.kubemirage.dev", "the quota controller has not looked yet")
	})
	ours := regexp.MustCompile(`kubemirage\.dev|` + regexp.QuoteMeta(gadgets.Group))
	for line := range strings.Lines(log) {
		assert.False(t, strings.ContainsAny(line[:1], "WEF") && ours.MatchString(line), line)
	}
}

// No test may add a group meanwhile, since a namespace's deletion backs off each time it meets a new one.
func checkTerminatingNamespace(h *harness.Test) {
	h.Namespace("platform")
	staying, going := realConfigMap(h, h.Namespace("team-a"), "app"), realConfigMap(h, h.Namespace("team-b"), "app")
	h.Apply(core("ConfigMap", "platform", "base", "", "data: {a: one}") + core("ConfigMap", "team-b", "blocker", "finalizers: [example.com/blocker]", "") +
		stored("ClusterProjection", "", "${app}", `{namespaces: {names: ["${team}-*"]}, sources: [{namespace: ${platform}, name: base}], virtual: {name: app}, copy: {when: Always}}`))
	definition := realClusterProjection(h, "${app}")
	definition.awaitCopied(v1alpha1.ReasonCopied, "2 namespaces")

	realNamespace(h, going.namespace).remove()
	going.awaitGone()
	realConfigMap(h, h.Name("platform"), "base").edit(`{"data": {"a": "two"}}`)
	staying.awaitData("a", "two")
	definition.awaitCopied(v1alpha1.ReasonCopied, "1 namespace")
	realConfigMap(h, going.namespace, "blocker").edit(`{"metadata": {"finalizers": null}}`)
	realNamespace(h, going.namespace).awaitGone()
	assert.Equal(h.T, []string{"patch"}, going.serverWrites(), "only the first copy is written")
}
