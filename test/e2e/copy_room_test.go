package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

// fillMetadataRoom leaves a namespace less than 200 KB of its room, until empty is called.
func fillMetadataRoom(h *harness.Test, namespace string) (empty func()) {
	for i := range 50 {
		name := fmt.Sprint("filler-", i)
		h.Apply(core("ConfigMap", namespace, name, "labels: {filler: filler}", ""))
		// What is there may grow further than what is new.
		realConfigMap(h, h.Name(namespace), name).edit(fmt.Sprintf(`{"metadata": {"annotations": {%q: %q, %q: "Projection/none", %q: %q}}}`,
			v1alpha1.AnnotationCopy, h.Name(namespace)+"/"+name, v1alpha1.AnnotationCopyDefinition, v1alpha1.AnnotationCopyConsent, strings.Repeat("x", 200_000)))
	}
	awaitCopier(h, namespace)
	return func() {
		require.NoError(h.T, h.Kube.CoreV1().ConfigMaps(h.Name(namespace)).DeleteCollection(h.T.Context(), metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "filler"}))
	}
}

func TestACopyWithoutRoomIsLeftAsItIs(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	h.Namespace("other")
	h.Apply(workloadUsing("Deployment", "team", "web", "updated"))
	for _, name := range []string{"updated", "removed"} {
		h.Apply(stored("Projection", "team", name, `{sources: [{inline: {a: one}}], copy: {when: Always, restart: OnChange}}`))
		realConfigMap(h, team, name).awaitData("a", "one")
	}
	empty := fillMetadataRoom(h, "team")

	updated, removed := realConfigMap(h, team, "updated"), realConfigMap(h, team, "removed")
	large := fmt.Sprintf(`{"metadata": {"annotations": {%q: "2999-01-01T00:00:00Z", %q: %q}}}`,
		v1alpha1.AnnotationRestartPending, v1alpha1.AnnotationRestartHistory, strings.Repeat("x", 250_000))
	updatedBefore, removedBefore := updated.edit(large), removed.edit(large)
	realProjection(h, team, "removed").awaitCopied(v1alpha1.ReasonLimitExceeded, "ConfigMap removed is left as it is", "the namespace ${team} may take 8Mi")
	realProjection(h, team, "removed").edit(`{"spec": {"copy": {"when": "Never"}}}`)
	realProjection(h, team, "updated").edit(`{"spec": {"sources": [{"inline": {"a": "two"}}]}}`)
	realProjection(h, team, "updated").awaitCopied(v1alpha1.ReasonLimitExceeded)
	awaitCopier(h, "team")
	awaitCopier(h, "other")
	updated.assertUnchanged(updatedBefore)
	removed.assertUnchanged(removedBefore)
	assert.Empty(t, realDeployment(h, team, "web").serverWrites())

	empty()
	updated.awaitData("a", "two")
	realProjection(h, team, "updated").awaitCopied(v1alpha1.ReasonCopied)
	realDeployment(h, team, "web").awaitField(2, "metadata", "generation")
	removed.awaitGone()
}

func TestAConsumerWithoutRoomMayReferToAnything(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	h.Apply(stored("Projection", "team", "used", `{sources: [{inline: {a: one}}], copy: {when: Always, restart: OnChange}}`) +
		stored("Projection", "team", "demanded", `{sources: [{inline: {a: one}}], copy: {when: OnDemand}}`))
	used, demanded := realConfigMap(h, team, "used"), realConfigMap(h, team, "demanded")
	used.awaitData("a", "one")
	empty := fillMetadataRoom(h, "team")

	references := "{configMapRef: {name: used}}, {configMapRef: {name: demanded}}"
	for i := range 1000 {
		references += fmt.Sprintf(", {configMapRef: {name: absent-%d}}", i)
	}
	// It has no Pods or ReplicaSets, so it is the only consumer.
	h.Apply(strings.Replace(workloadWith("team", "web", withEnvFrom(references)), "Deployment", "StatefulSet", 1))
	// Reading that one again must not depend on its being the only one of its kind.
	h.Namespace("other")
	h.Apply(strings.Replace(workloadWith("other", "web", withEnvFrom("")), "Deployment", "StatefulSet", 1))
	web := realDeployment(h, team, "web")
	web.resource.Resource = "statefulsets"
	realProjection(h, team, "demanded").awaitCopied(v1alpha1.ReasonLimitExceeded, "a StatefulSet refers to very many objects")

	// A restart and a deletion go by what the cluster lists.
	realProjection(h, team, "used").edit(`{"spec": {"sources": [{"inline": {"a": "two"}}]}}`)
	used.awaitData("a", "two")
	awaitRolls(used, 1, web)
	realProjection(h, team, "used").edit(`{"spec": {"copy": null}}`)
	used.awaitAnnotation(v1alpha1.AnnotationHeldUntil)
	demanded.assertAbsent(t)

	empty()
	demanded.awaitData("a", "one")
	realProjection(h, team, "demanded").awaitCopied(v1alpha1.ReasonCopied)
}
