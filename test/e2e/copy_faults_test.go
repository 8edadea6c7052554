package e2e

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

// The parts share one test, since each restart of the server is costly.
func TestCopiesThroughGracesOutagesAndCrashes(t *testing.T) {
	d := harness.Alone(t)
	h := d.Test
	widgets := installWidgets(h)
	grantServer(h, "widgets", copyVerbs, widgets.Group, "widgets")
	team := h.Namespace("team")
	fleet := newCopyFleet(h, 100)
	fleet.checkFailureEverywhere()
	d.Restart("--copy-grace=3s", "--demand-grace=3s", "--in-use-grace=0", "--restart-rate=0.01", "--tenant-copy-kinds=Widget."+widgets.Group)

	checkCopyGraces(h, team)
	fleet.checkRollout()
	checkCopiesThroughAnOutage(d, team, fleet.definition)

	// At this rate one workload rolls, and the other is still owed its restart at the crash.
	h.Apply(workloadUsing("Deployment", "team", "one", "app") + workloadUsing("Deployment", "team", "two", "app") +
		stored("Projection", "team", "app", `{sources: [{inline: {a: one}}], copy: {when: Always, restart: OnChange}}`) +
		stored("Projection", "team", "widget", `{sources: [{inline: {size: small}}], `+widgetCopy+`}`) +
		stored("ClusterProjection", "", "${steady}", `{namespaces: {names: [${team}]}, sources: [{inline: {size: small}}], `+strings.Replace(widgetCopy, "name: widget", "name: steady", 1)+`}`) +
		workloadUsing("Deployment", "team", "steady", "steady") +
		stored("Projection", "team", "steady", `{sources: [{inline: {a: one}}], copy: {when: OnDemand, restart: OnChange}}`))
	app, widget := realConfigMap(h, team, "app"), realObject{h, widgets, team, "widget"}
	workloads := []realObject{realDeployment(h, team, "one"), realDeployment(h, team, "two")}
	steady := []realObject{realConfigMap(h, team, "steady"), realDeployment(h, team, "steady"), {h, widgets, team, "steady"}}
	for _, name := range []string{"app", "widget", "steady"} {
		realProjection(h, team, name).awaitCopied(v1alpha1.ReasonCopied, "up to date")
	}
	realClusterProjection(h, "${steady}").awaitCopied(v1alpha1.ReasonCopied, "1 namespace")
	realProjection(h, team, "app").edit(`{"spec": {"sources": [{"inline": {"a": "two"}}]}}`)
	h.Eventually(func(t *assert.CollectT) {
		assert.EqualValues(t, 3, workloads[0].get().GetGeneration()+workloads[1].get().GetGeneration())
	})

	fleet.removeHalf()
	d.KillAndRelease()
	uninstalled := time.Now()
	h.Kubectl("delete", "validatingadmissionpolicybinding", "${brake}")
	realProjection(h, team, "widget").edit(`{"spec": {"copy": null}}`)
	// To uninstall is to stop the server and unregister it. A namespace must still go.
	reinstall := unregisterServer(h)
	doomed := realNamespace(h, fleet.names[0])
	doomed.remove()
	doomed.awaitGone()
	reinstall()
	d.Start(harness.All)

	h.Eventually(func(t *assert.CollectT) { assert.Empty(t, fleet.copies()) })
	widget.awaitGone()
	awaitRolls(app, 1, workloads...)
	awaitCopier(h, "team")
	for _, write := range h.ServerWrites() {
		isSteady := strings.HasPrefix(write.ObjectRef.Name, "steady") && write.ObjectRef.Namespace == team
		assert.False(t, isSteady && write.Time.After(uninstalled), "the new server wrote %+v", write)
	}
	for _, object := range steady {
		assert.LessOrEqual(t, object.get().GetGeneration(), int64(1), object)
	}
}

func unregisterServer(h *harness.Test) (reinstall func()) {
	service, err := h.APIServices.Get(h.T.Context(), harness.ReferenceAPIService, metav1.GetOptions{})
	require.NoError(h.T, err)
	require.NoError(h.T, h.APIServices.Delete(h.T.Context(), service.Name, metav1.DeleteOptions{}))
	service.ResourceVersion, service.UID = "", ""
	create := func() error {
		_, err := h.APIServices.Create(context.WithoutCancel(h.T.Context()), service, metav1.CreateOptions{})
		return err
	}
	// It is there already, unless the test has failed.
	h.T.Cleanup(func() { _ = create() })
	return func() { require.NoError(h.T, create()) }
}

func checkCopyGraces(h *harness.Test, team string) {
	for _, name := range []string{"sourceless", "idle", "retained", "wanted"} {
		policy := map[bool]string{true: "Retain", false: "Delete"}[name == "retained"]
		h.Apply(core("ConfigMap", "team", name+"-source", "", "data: {a: b}") + workloadUsing("DaemonSet", "team", name, name) +
			stored("Projection", "team", name, `{sources: [{name: `+name+`-source}], copy: {when: OnDemand, deletionPolicy: `+policy+`}}`))
		realConfigMap(h, team, name).awaitData("a", "b")
	}
	h.Apply(workloadUsing("StatefulSet", "team", "second-user", "wanted"))

	h.Kubectl("delete", "-n", team, "configmap/retained-source", "daemonset/retained", "daemonset/wanted", "configmap/sourceless-source", "daemonset/idle")
	realConfigMap(h, team, "sourceless").awaitGone()
	realConfigMap(h, team, "idle").awaitGone()
	awaitCopier(h, "team")
	var deleted []string
	for _, write := range h.ServerWrites() {
		if write.Verb == "delete" && write.ObjectRef.Namespace == team {
			deleted = append(deleted, write.ObjectRef.Name)
		}
	}
	assert.ElementsMatch(h.T, []string{"sourceless", "idle"}, deleted)
}

// A source and a reference are gone for longer than the graces, while the server cannot know for how long.
func checkCopiesThroughAnOutage(d *harness.Disruptor, team string, bystander realObject) {
	h := d.Test
	h.Apply(core("ConfigMap", "team", "flaky-source", "", "data: {a: one}") + workloadUsing("DaemonSet", "team", "flaky", "flaky") +
		stored("Projection", "team", "flaky", `{sources: [{name: flaky-source}], copy: {when: OnDemand}}`))
	flaky, source := realConfigMap(h, team, "flaky"), realConfigMap(h, team, "flaky-source")
	before := flaky.awaitData("a", "one")

	d.CutWatches(harness.All)
	source.remove()
	h.Kubectl("delete", "-n", team, "daemonset/flaky")
	// The server says this only when its watches have been down for longer than these graces.
	bystander.awaitCopied(v1alpha1.ReasonCopyPending, "until the server can list and watch", "configmaps")
	assert.Equal(h.T, metav1.ConditionUnknown, bystander.statusOfCopied())
	flaky.assertUnchanged(before)
	h.Apply(core("ConfigMap", "team", "flaky-source", "", "data: {a: two}") + workloadUsing("StatefulSet", "team", "flaky", "flaky"))
	source.edit(`{"data": {"a": "three"}}`)
	d.Restore(harness.All)
	assert.Equal(h.T, before.GetUID(), flaky.awaitData("a", "three").GetUID())
	bystander.awaitCopied(v1alpha1.ReasonCopied, "100 namespaces")
}
