package e2e

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

func (o realObject) statusOfCopied() metav1.ConditionStatus {
	return meta.FindStatusCondition(statusOfDefinition(o.h.T, o.get()).Conditions, v1alpha1.ConditionCopied).Status
}

func TestCopiedCountsWhatIsPendingAndSaysWhatItWaitsFor(t *testing.T) {
	d := harness.Alone(t)
	h := d.Test
	const size = 10
	platform := h.Namespace("platform")
	for i := range size {
		h.Namespace(fmt.Sprint("team-", i))
	}
	h.Apply(core("ConfigMap", "platform", "base", "", "data: {a: one}") +
		stored("ClusterProjection", "", "${app}", `{namespaces: {names: ["${team}-*"]}, sources: [{namespace: ${platform}, name: base}], copy: {when: Always}}`))
	definition := realClusterProjection(h, "${app}")
	definition.awaitCopied(v1alpha1.ReasonCopied, "10 namespaces")

	d.CutWatches(harness.All)
	definition.awaitCopied(v1alpha1.ReasonCopyPending, "until the server can list and watch", "configmaps")
	assert.Equal(t, metav1.ConditionUnknown, definition.statusOfCopied())
	d.Restore(harness.All)
	definition.awaitCopied(v1alpha1.ReasonCopied, "10 namespaces")

	// At this rate one copy is written, and the others stay behind.
	d.KillAndRelease()
	d.Start(harness.All, "--copy-rate=0.0001")
	realConfigMap(h, platform, "base").edit(`{"data": {"a": "two"}}`)
	message := definition.awaitCopied(v1alpha1.ReasonCopyPending, "and pending in")
	counts := regexp.MustCompile(`up to date in (\d+) namespaces?, and pending in (\d+)$`).FindStringSubmatch(message)
	require.NotNil(t, counts, message)
	pending, err := strconv.Atoi(counts[2])
	require.NoError(t, err)
	assert.GreaterOrEqual(t, pending, size-1)
	assert.Equal(t, strconv.Itoa(size-pending), counts[1])
	assert.Equal(t, metav1.ConditionTrue, definition.statusOfCopied(), "a pipeline is not held up by a source that changes")

	definition.edit(`{"spec": {"virtual": {"labels": {"a": "b"}}}}`)
	definition.awaitCopied(v1alpha1.ReasonCopyPending, "pending in 10")
	assert.Equal(t, metav1.ConditionUnknown, definition.statusOfCopied(), "but it waits for a new spec")
}

func TestCopiesCarryOnWithoutCRDs(t *testing.T) {
	d := harness.Alone(t)
	h := d.Test
	team := h.Namespace("team")
	install := func() { h.Kubectl("apply", "--server-side", "--force-conflicts", "-k", h.Path("artifacts/crds")) }
	defer install()
	h.Apply(core("ConfigMap", "team", "base", "", "data: {a: one}") + workloadUsing("DaemonSet", "team", "web", "orphan") +
		stored("Projection", "team", "app", `{sources: [{name: base}], copy: {when: OnDemand, name: orphan, deletionPolicy: WhenUnused}}`) +
		stored("Projection", "team", "live", `{sources: [{name: base}], copy: {when: Always}}`))
	base, live, orphan := realConfigMap(h, team, "base"), realConfigMap(h, team, "live"), realConfigMap(h, team, "orphan")
	orphan.awaitAnnotation(v1alpha1.AnnotationCopyProof)

	h.Kubectl("delete", "crd", "sourceclusters.kubemirage.dev", "virtualgroups.kubemirage.dev", "shares.kubemirage.dev", "clusterprojections.kubemirage.dev")
	base.edit(`{"data": {"a": "two"}}`)
	live.awaitData("a", "two")
	d.Restart("--copy-grace=1s")
	base.edit(`{"data": {"a": "three"}}`)
	live.awaitData("a", "three")
	orphan.awaitData("a", "three")
	realProjection(h, team, "live").awaitCopied(v1alpha1.ReasonCopied)

	h.Kubectl("delete", "crd", "projections.kubemirage.dev")
	orphan.awaitAnnotation(v1alpha1.AnnotationHeldUntil)
	h.Kubectl("delete", "-n", team, "daemonset/web")
	orphan.awaitGone()

	install()
	h.Eventually(func(t *assert.CollectT) {
		assert.NoError(t, h.TryApply(stored("ClusterProjection", "", "${again}", `{namespaces: {names: [${team}]}, sources: [{name: base}], copy: {when: Always}}`)))
	})
	realConfigMap(h, team, h.Name("again")).awaitData("a", "three")
	awaitCopier(h, "team")
}
