package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

func TestNothingIsWrittenWhileNothingChanges(t *testing.T) {
	h := harness.New(t)
	team, _ := oneGadget(h)
	h.Apply(stored("Projection", "team", "failing", `{sources: [{name: absent}]}`) +
		stored("ClusterProjection", "", "${app}", `{namespaces: {names: ["${team}"]}, sources: [{name: base}]}`) +
		stored("Share", "team", "base", `{source: {resource: configmaps, name: base}, allowedNamespaces: {names: ["${other}"]}}`))
	h.AwaitReason(harness.Projections, team, "failing", "SourceNotFound")
	h.AwaitReason(harness.ClusterProjections, "", h.Name("app"), "Served")
	h.AwaitReason(harness.Shares, team, "base", "Shared")
	require.NotEmpty(t, writesAbout(h, time.Time{}))

	// The events of all tests are written from one queue, and this is the last of this test's.
	h.Eventually(func(t *assert.CollectT) {
		events, err := h.Kube.CoreV1().Events(team).List(h.T.Context(), metav1.ListOptions{FieldSelector: "involvedObject.name=failing"})
		require.NoError(t, err)
		assert.NotEmpty(t, events.Items)
	})
	// A write that was under way may still meet its conflict.
	time.Sleep(3 * time.Second)
	quiet := time.Now()
	time.Sleep(time.Minute)
	assert.Empty(t, writesAbout(h, quiet))

	own := sets.New[string]()
	for _, write := range h.ServerWrites() {
		if write.Time.After(quiet) && (write.ObjectRef.Namespace == harness.SystemNamespace || write.ObjectRef.Name == harness.ReferenceAPIService) {
			own.Insert(write.ObjectRef.Resource)
		}
	}
	assert.Equal(t, []string{"leases"}, sets.List(own))
}

// This has the default graces, and the quiet minute is also what outlasts the shorter one.
func TestIdleCopiesDrawNoWriteAndOutliveFailures(t *testing.T) {
	h := harness.New(t)
	platform, team := h.Namespace("platform"), h.Namespace("team")
	shared := func(name string) string {
		return core("ConfigMap", "platform", name, "annotations: {kubemirage.dev/share-with: ${team}}", "data: {a: b}") +
			stored("Projection", "team", name, `{sources: [{namespace: ${platform}, name: `+name+`, keys: [a]}], copy: {when: OnDemand, restart: OnChange}}`)
	}
	names := []string{"steady", "broken", "undemanded", "unshared"}
	for _, name := range names {
		h.Apply(shared(name) + workloadUsing("DaemonSet", "team", name, name))
	}
	for _, name := range names {
		realConfigMap(h, team, name).awaitData("a", "b")
		awaitRolls(realConfigMap(h, team, name), 0)
		realProjection(h, team, name).awaitCopied(v1alpha1.ReasonCopied, "up to date")
		h.AwaitReason(harness.Projections, team, name, v1alpha1.ReasonServed)
	}
	realConfigMap(h, platform, "broken").edit(`{"data": {"a": null}}`)
	realConfigMap(h, platform, "unshared").edit(`{"metadata": {"annotations": null}}`)
	h.Kubectl("delete", "-n", team, "daemonset/undemanded")
	for name, reason := range map[string]string{"broken": v1alpha1.ReasonKeyNotFound, "unshared": v1alpha1.ReasonSourceNotFound} {
		realProjection(h, team, name).awaitCopied(v1alpha1.ReasonNotServed)
		h.AwaitReason(harness.Projections, team, name, reason)
	}

	// Statuses are watched and events are written in order, so after this one's none of the above is outstanding.
	h.Apply(stored("Projection", "platform", "last", `{sources: [{name: absent}], copy: {when: Always}}`))
	last := realProjection(h, platform, "last")
	last.awaitCopied(v1alpha1.ReasonNotServed)
	awaitWarning(h, last, "absent is not found")

	quietSince := time.Now()
	realConfigMap(h, team, "unshared").awaitGone()
	time.Sleep(time.Minute - time.Since(quietSince))
	var writes []string
	for _, write := range h.ServerWrites() {
		// On a slow machine the grace can end before the quiet begins.
		ref := write.ObjectRef
		if ref.Namespace == team && (write.Time.After(quietSince) || write.Verb == "delete" || ref.Resource == "daemonsets" || len(writes) > 0) {
			name, _, _ := strings.Cut(ref.Name, ".")
			writes = append(writes, write.Verb+" "+ref.Resource+"/"+name)
		}
	}
	// The workload is given a label of what it started with, and does not roll.
	assert.Equal(t, []string{"patch daemonsets/unshared", "delete configmaps/unshared", "create events/unshared"}, writes)
	assert.EqualValues(t, 1, realObject{h, appsv1.SchemeGroupVersion.WithResource("daemonsets"), team, "unshared"}.get().GetGeneration())
}
