package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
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

// Each limit is so low or so high that the outcome does not depend on how fast the machine is.
// The parts share one test, since each restart of the server is costly.
func TestLimitsThatFlagsSet(t *testing.T) {
	d := harness.Alone(t)
	d.Restart("--restart-rate=0.0001", "--restart-delay=500ms", "--copy-grace=24h", "--demand-grace=0s",
		"--max-watches-per-user=1", "--max-requests-per-user=1")
	together(d.Test, map[string]func(*harness.Test){
		"a revert rolls only what started on the bad content": checkRevert,
		"a copy outlasts its source for the grace":            checkLongCopyGrace,
		"one user cannot starve another":                      checkLimitsPerUser,
	})
	t.Run("a rollout waits for the copy rate", func(t *testing.T) { checkCopyRate(&harness.Disruptor{Test: d.Sub(t)}) })
}

// The restart rate allows one roll in all, so any other did not wait for it.
func checkRevert(h *harness.Test) {
	platform := h.Namespace("platform")
	h.Apply(core("ConfigMap", "platform", "base", "", "data: {a: good}") + stored("ClusterProjection", "", "${app}",
		`{namespaces: {names: ["${team}-*"]}, sources: [{namespace: ${platform}, name: base}], copy: {when: Always, name: app, restart: OnChange}}`))
	base := realConfigMap(h, platform, "base")
	copyOf := func(workload realObject) realObject { return realConfigMap(h, workload.namespace, "app") }
	var waiting []realObject
	for i := range 5 {
		web := realDeployment(h, h.Namespace(fmt.Sprint("team-", i)), "web")
		copyOf(web).awaitData("a", "good")
		h.Apply(workloadUsing("Deployment", fmt.Sprint("team-", i), "web", "app"))
		startPod(web, time.Now().Add(-time.Hour))
		awaitRolls(copyOf(web), 0, web)
		waiting = append(waiting, web)
	}

	base.edit(`{"data": {"a": "bad"}}`)
	var first int
	h.Eventually(func(t *assert.CollectT) {
		first = slices.IndexFunc(waiting, func(w realObject) bool { return w.get().GetGeneration() > 1 })
		require.GreaterOrEqual(t, first, 0)
	})
	rolled := waiting[first]
	waiting = slices.Delete(waiting, first, first+1)
	crashed, waiting := waiting[0], waiting[1:]
	copyOf(crashed).awaitData("a", "bad")
	startPod(crashed, time.Now())
	awaitCopier(h, "platform")

	base.edit(`{"data": {"a": "good"}}`)
	rolls := map[realObject]int{rolled: 2, crashed: 1}
	for _, web := range append(waiting, rolled, crashed) {
		copyOf(web).awaitData("a", "good")
		awaitRolls(copyOf(web), rolls[web], web)
	}
}

// startPod does a kubelet's part: it reports that the container of a Deployment's Pod has started.
func startPod(workload realObject, at time.Time) {
	h := workload.h
	h.Eventually(func(t *assert.CollectT) {
		pods, err := h.Kube.CoreV1().Pods(workload.namespace).List(h.T.Context(), metav1.ListOptions{LabelSelector: "app=" + workload.name})
		require.NoError(t, err)
		require.Len(t, pods.Items, 1)
		pod := &pods.Items[0]
		pod.Status.Phase = corev1.PodRunning
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(at)}}}}
		_, err = h.Kube.CoreV1().Pods(pod.Namespace).UpdateStatus(h.T.Context(), pod, metav1.UpdateOptions{})
		require.NoError(t, err)
	})
}

func checkLongCopyGrace(h *harness.Test) {
	team := h.Namespace("grace")
	h.Apply(core("ConfigMap", "grace", "base", "", "data: {a: b}") + workloadUsing("DaemonSet", "grace", "web", "unused") +
		stored("Projection", "grace", "sourceless", `{sources: [{name: base}], copy: {when: Always}}`) +
		stored("Projection", "grace", "unused", `{sources: [{inline: {a: b}}], copy: {when: OnDemand}}`))
	sourceless, unused := realConfigMap(h, team, "sourceless"), realConfigMap(h, team, "unused")
	before := sourceless.awaitData("a", "b")
	unused.awaitData("a", "b")

	realConfigMap(h, team, "base").remove()
	realProjection(h, team, "sourceless").awaitCopied(v1alpha1.ReasonNotServed)
	// This copy has no grace, and loses its reference after the other lost its source.
	h.Kubectl("delete", "-n", team, "daemonset/web")
	unused.awaitGone()
	awaitCopier(h, "grace")
	sourceless.assertUnchanged(before)
}

func checkLimitsPerUser(h *harness.Test) {
	t := h.T
	team, greedy, modest := h.Namespace("readers"), h.User("greedy"), h.User("modest")
	h.Grant(greedy, team, "view")
	h.Grant(modest, team, "view")
	path := builtInGroupPath + "/namespaces/" + team + "/virtualconfigmaps"
	awaitRefusal := func(query, message string) {
		h.Eventually(func(t *assert.CollectT) {
			response := greedy.Do(http.MethodGet, path+query, nil)
			require.Equal(t, http.StatusTooManyRequests, response.Code)
			assert.Equal(t, "1", response.Header.Get("Retry-After"))
			assert.Contains(t, response.Body, message+" at once: the limit is 1 for the user "+greedy.UserName)
		})
	}

	var watchers []watch.Interface
	for _, c := range slices.Concat(greedy.Replicas(), modest.Replicas(), h.Replicas(), h.Replicas()) {
		watcher, err := c.Virtual.VirtualConfigMaps(team).Watch(t.Context(), metav1.ListOptions{})
		require.NoError(t, err, c.UserName)
		watchers = append(watchers, watcher)
	}
	awaitRefusal("?watch=true&timeoutSeconds=1", "too many watches")
	for _, watcher := range watchers {
		watcher.Stop()
	}
	h.Eventually(func(t *assert.CollectT) {
		assert.Equal(t, http.StatusOK, greedy.Do(http.MethodGet, path+"?watch=true&timeoutSeconds=1", nil).Code)
	})

	// A list from a version that is yet to come counts as a request for as long as the server waits for it.
	for _, replica := range greedy.Replicas() {
		defer readSteadily(replica, []int{http.StatusGatewayTimeout, http.StatusTooManyRequests}, path+"?resourceVersion=9000000000000000000")()
	}
	awaitRefusal("", "too many requests")
	assert.Equal(t, http.StatusOK, modest.Do(http.MethodGet, path, nil).Code)
}

func checkCopyRate(d *harness.Disruptor) {
	h, t := d.Test, d.T
	const size = 10
	platform := h.Namespace("rate")
	for i := range size {
		h.Namespace(fmt.Sprint("rate-", i))
	}
	h.Apply(core("ConfigMap", "rate", "base", "", "data: {a: one}") +
		stored("ClusterProjection", "", "${slow}", `{namespaces: {names: ["${rate}-*"]}, sources: [{namespace: ${rate}, name: base}], copy: {when: Always}}`) +
		stored("ClusterProjection", "", "${urgent}", `{namespaces: {names: ["${rate}-*"]}, sources: [{inline: {a: b}}], copy: {when: OnDemand}}`))
	definition := realClusterProjection(h, "${slow}")
	definition.awaitCopied(v1alpha1.ReasonCopied, "10 namespaces")
	realClusterProjection(h, "${urgent}").awaitCopied(v1alpha1.ReasonCopied)

	// At this rate one copy is written, and the others stay behind.
	d.Restart("--copy-rate=0.0001")
	realConfigMap(h, platform, "base").edit(`{"data": {"a": "two"}}`)
	message := definition.awaitCopied(v1alpha1.ReasonCopyPending, "and pending in")
	counts := regexp.MustCompile(`up to date in (\d+) namespaces?, and pending in (\d+)$`).FindStringSubmatch(message)
	require.NotNil(t, counts, message)
	pending, err := strconv.Atoi(counts[2])
	require.NoError(t, err)
	assert.GreaterOrEqual(t, pending, size-1)
	assert.Equal(t, strconv.Itoa(size-pending), counts[1])
	assert.Equal(t, metav1.ConditionTrue, definition.statusOfCopied(), "a pipeline is not held up by a source that changes")

	t.Log("the first copy for a new reference does not wait for the rollout")
	h.Apply(workloadUsing("DaemonSet", "rate-9", "user", h.Name("urgent")))
	realConfigMap(h, h.Name("rate-9"), h.Name("urgent")).awaitData("a", "b")

	definition.edit(`{"spec": {"virtual": {"labels": {"a": "b"}}}}`)
	definition.awaitCopied(v1alpha1.ReasonCopyPending, "pending in 10")
	assert.Equal(t, metav1.ConditionUnknown, definition.statusOfCopied(), "a pipeline waits for a new spec")
}
