package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

const shortGrace = 3 * time.Second

// The parts share one test, since each restart of the server is costly.
func TestCopiesThroughGracesOutagesAndCrashes(t *testing.T) {
	d := harness.Alone(t)
	h := d.Test
	widgets := installWidgets(h)
	grantServer(h, "widgets", copyVerbs, widgets.Group, "widgets")
	team := h.Namespace("team")
	fleet := newCopyFleet(h, 100)
	fleet.checkFailureEverywhere()
	d.Restart(fmt.Sprint("--copy-grace=", shortGrace), fmt.Sprint("--demand-grace=", shortGrace),
		"--in-use-grace=0", "--copy-rate=25", "--restart-rate=0.01", "--tenant-copy-kinds=Widget."+widgets.Group)

	checkCopyGraces(h, team)
	fleet.checkRollout()
	checkCopiesThroughAnOutage(d, team)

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

	began := time.Now()
	h.Kubectl("delete", "-n", team, "configmap/retained-source", "daemonset/retained", "daemonset/wanted", "configmap/sourceless-source", "daemonset/idle")
	realConfigMap(h, team, "sourceless").awaitGone()
	realConfigMap(h, team, "idle").awaitGone()
	awaitCopier(h, "team")
	var deleted []string
	for _, write := range h.ServerWrites() {
		if write.Verb == "delete" && write.ObjectRef.Namespace == team {
			deleted = append(deleted, write.ObjectRef.Name)
			assert.GreaterOrEqual(h.T, write.Time.Sub(began), shortGrace, "%s went before its grace was over", write.ObjectRef.Name)
		}
	}
	assert.ElementsMatch(h.T, []string{"sourceless", "idle"}, deleted)
}

// A source and a reference are gone for longer than the graces, while the server cannot know for how long.
func checkCopiesThroughAnOutage(d *harness.Disruptor, team string) {
	h := d.Test
	h.Apply(core("ConfigMap", "team", "flaky-source", "", "data: {a: one}") + workloadUsing("DaemonSet", "team", "flaky", "flaky") +
		stored("Projection", "team", "flaky", `{sources: [{name: flaky-source}], copy: {when: OnDemand}}`))
	flaky, source := realConfigMap(h, team, "flaky"), realConfigMap(h, team, "flaky-source")
	before := flaky.awaitData("a", "one")

	d.CutWatches(harness.All)
	source.remove()
	h.Kubectl("delete", "-n", team, "daemonset/flaky")
	time.Sleep(shortGrace + time.Second)
	flaky.assertUnchanged(before)
	h.Apply(core("ConfigMap", "team", "flaky-source", "", "data: {a: two}") + workloadUsing("StatefulSet", "team", "flaky", "flaky"))
	source.edit(`{"data": {"a": "three"}}`)
	d.Restore(harness.All)
	assert.Equal(h.T, before.GetUID(), flaky.awaitData("a", "three").GetUID())
}

// copyFleet is many namespaces with one ClusterProjection's copies.
type copyFleet struct {
	h          *harness.Test
	names      []string
	definition realObject
}

func newCopyFleet(h *harness.Test, size int) *copyFleet {
	f := &copyFleet{h: h, definition: realClusterProjection(h, "${fleet}")}
	for i := range size {
		f.names = append(f.names, h.Namespace(fmt.Sprintf("fleet-%03d", i)))
	}
	h.Apply(stored("ClusterProjection", "", "${fleet}", `{namespaces: {names: ["${fleet}-*"]}, sources: [{inline: {a: one}}], copy: {when: Always}}`) +
		stored("ClusterProjection", "", "${urgent}", `{namespaces: {names: ["${fleet}-*"]}, sources: [{inline: {a: b}}], copy: {when: OnDemand}}`))
	f.definition.awaitCopied(v1alpha1.ReasonCopied, fmt.Sprint(size, " namespaces"))
	return f
}

func (f *copyFleet) selection() metav1.ListOptions {
	return metav1.ListOptions{FieldSelector: "metadata.name=" + f.definition.name}
}

func (f *copyFleet) copies() []corev1.ConfigMap {
	list, err := f.h.Kube.CoreV1().ConfigMaps("").List(f.h.T.Context(), f.selection())
	require.NoError(f.h.T, err)
	return list.Items
}

// watch starts with an event for each copy that exists, and those are skipped.
func (f *copyFleet) watch() watch.Interface {
	options := f.selection()
	options.TimeoutSeconds = new(int64(harness.Patience / time.Second))
	events, err := f.h.Kube.CoreV1().ConfigMaps("").Watch(f.h.T.Context(), options)
	require.NoError(f.h.T, err)
	for range f.names {
		require.Equal(f.h.T, watch.Added, (<-events.ResultChan()).Type)
	}
	return events
}

func (f *copyFleet) checkRollout() {
	h, t := f.h, f.h.T
	realClusterProjection(h, "${urgent}").awaitCopied(v1alpha1.ReasonCopied)
	events := f.watch()
	defer events.Stop()
	began := time.Now()
	f.definition.edit(`{"spec": {"sources": [{"inline": {"b": "two"}}]}}`)
	for i := range f.names {
		// No copy is ever missing, or holds anything but the old content or the new.
		event := <-events.ResultChan()
		require.Equal(t, watch.Modified, event.Type)
		require.Equal(t, map[string]string{"b": "two"}, event.Object.(*corev1.ConfigMap).Data)
		if i == 0 {
			h.Apply(workloadUsing("DaemonSet", "fleet-099", "user", h.Name("urgent")))
		}
	}
	assert.Greater(t, time.Since(began), 3*time.Second, "100 copies came faster than 25 a second")

	realConfigMap(h, f.names[99], h.Name("urgent")).awaitData("a", "b")
	writes := slices.DeleteFunc(h.ServerWrites(), func(write harness.Write) bool {
		return write.ObjectRef.Resource != "configmaps" || write.Time.Before(began)
	})
	assert.Equal(t, f.definition.name, writes[len(writes)-1].ObjectRef.Name, "the on-demand copy waited for the rollout")
}

// A failure in all namespaces is one short message, and no line in the log for each.
func (f *copyFleet) checkFailureEverywhere() {
	h, t := f.h, f.h.T
	f.definition.edit(`{"spec": {"copy": {"kind": "Secret"}}}`)
	message := f.definition.awaitCopied(v1alpha1.ReasonCopyRejected, "fails in 100 namespaces; in ${fleet-000}: ")
	assert.Less(t, len(message), 300)
	assert.Less(t, strings.Count(h.ServerLogs(), h.Name("fleet-0")), 10)
	assert.Len(t, f.copies(), len(f.names), "copies went although their successors failed")
	f.definition.edit(`{"spec": {"copy": {"kind": null}}}`)
	f.definition.awaitCopied(v1alpha1.ReasonCopied)
}

// removeHalf ends the match, with a policy that holds the server up halfway through the copies.
func (f *copyFleet) removeHalf() {
	h := f.h
	h.Apply(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: "${brake}"}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [DELETE], resourceNames: ["${fleet}"]}]
  validations: [{expression: "request.namespace < '${fleet-050}'", message: held}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: "${brake}"}
spec: {policyName: "${brake}", validationActions: [Deny]}`)
	h.Eventually(func(t *assert.CollectT) {
		err := h.Kube.CoreV1().ConfigMaps(f.names[99]).Delete(h.T.Context(), f.definition.name, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
		assert.ErrorContains(t, err, "held")
	})
	f.definition.edit(`{"spec": {"namespaces": {"names": ["nowhere"]}}}`)
	f.definition.awaitCopied(v1alpha1.ReasonCopyRejected, "refuses to remove it", "held")
	h.Eventually(func(t *assert.CollectT) { assert.Len(t, f.copies(), 50) })
}

func TestWithoutTheCopyComponentTheServerIsReadOnly(t *testing.T) {
	h := harness.Alone(t).Test
	team := h.Namespace("team")
	bindings := h.Kube.RbacV1().ClusterRoleBindings()
	binding, err := bindings.Get(t.Context(), "kubemirage-copy", metav1.GetOptions{})
	require.NoError(t, err)
	require.NoError(t, bindings.Delete(t.Context(), binding.Name, metav1.DeleteOptions{}))
	binding.ResourceVersion, binding.UID = "", ""
	install := func() error {
		_, err := bindings.Create(context.WithoutCancel(t.Context()), binding, metav1.CreateOptions{})
		return err
	}
	// It is there already, unless the test has failed.
	t.Cleanup(func() { _ = install() })
	h.Eventually(func(t *assert.CollectT) { assert.False(t, can(h, harness.ServerUser, team, "patch configmaps")) })
	for _, right := range []string{"create secrets", "update secrets", "delete secrets", "create configmaps", "patch deployments.apps", "list pods"} {
		assert.False(t, can(h, harness.ServerUser, team, right), right)
	}

	h.Apply(stored("Projection", "team", "app", `{sources: [{inline: {a: b}}], copy: {when: Always}}`))
	definition, app := realProjection(h, team, "app"), realConfigMap(h, team, "app")
	definition.awaitCopied(v1alpha1.ReasonCopyForbidden, "may not patch configmaps", "artifacts/components/copy")
	h.AwaitConfigMap(team, "app", map[string]string{"a": "b"})
	app.assertAbsent(t)

	require.NoError(t, install())
	app.awaitData("a", "b")
	definition.awaitCopied(v1alpha1.ReasonCopied)
}
