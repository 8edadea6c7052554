package e2e

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

// readSteadily gets the paths in turn, with no retry, until stop is called. Each answer must have one of the codes.
func readSteadily(c *harness.Client, codes []int, paths ...string) (stop func()) {
	ctx, cancel := context.WithCancel(c.T.Context())
	var (
		reading sync.WaitGroup
		reads   atomic.Int64
	)
	reading.Go(func() {
		wait.UntilWithContext(ctx, func(context.Context) {
			path := paths[int(reads.Add(1))%len(paths)]
			if response, err := c.TryDo(http.MethodGet, path, nil); ctx.Err() == nil && assert.NoError(c.T, err) {
				assert.Contains(c.T, codes, response.Code, "%s: %s", path, response.Body)
			}
		}, 20*time.Millisecond)
	})
	c.T.Cleanup(reading.Wait)
	return func() {
		cancel()
		reading.Wait()
		assert.Positive(c.T, reads.Load())
	}
}

func goroutinesOf(t require.TestingT, replica *harness.Client) int {
	match := regexp.MustCompile(`(?m)^go_goroutines (\d+)$`).FindStringSubmatch(replica.Do(http.MethodGet, "/metrics", nil).Body)
	require.NotNil(t, match)
	count, err := strconv.Atoi(match[1])
	require.NoError(t, err)
	return count
}

func TestGroupsComeAndGoAndLeaveNothing(t *testing.T) {
	const rounds, perRound = 2, 10
	h := harness.Alone(t)
	team := oneOfEachKind(h.Test)
	h.AwaitReason(harness.Projections, team, "config", "Served") // so that the count includes a leader's controllers
	var before []int
	for _, replica := range h.Replicas() {
		before = append(before, goroutinesOf(t, replica))
	}
	registrations, err := h.APIServices.Watch(t.Context(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/managed-by=kubemirage"})
	require.NoError(t, err)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer registrations.Stop()
	watching.Go(func() {
		for event := range registrations.ResultChan() {
			if clone, ok := event.Object.(*apiService); ok && strings.Contains(clone.Name, h.ID) {
				assert.NotEmpty(t, clone.Spec.CABundle)
				for _, available := range clone.Status.Conditions {
					assert.Equal(t, apiregistrationv1.ConditionTrue, available.Status, "%s: %s", clone.Name, available.Message)
				}
			}
		}
	})

	stopReading := readSteadily(h.Client, []int{http.StatusOK}, builtInGroupPath+"/namespaces/${team}/virtualconfigmaps/app", "/apis")
	for round := range rounds {
		var (
			groups []ownGroup
			paths  []string
		)
		for i := range perRound {
			g := newOwnGroup(h.Test, fmt.Sprint("g", round, "-", i))
			g.apply(onlyCats)
			h.Apply(g.project("Cat", g.name, `{inline: {a: b}}`))
			groups, paths = append(groups, g), append(paths, "/apis/"+g.name+"/v1alpha1/cats")
		}
		stop := readSteadily(h.Replicas()[round%2], []int{http.StatusOK, http.StatusNotFound, http.StatusTooManyRequests}, append(paths, "/openapi/v3")...)
		for _, g := range groups {
			g.await("Served")
			h.AwaitData(g.resource("v1alpha1", "cats"), team, g.name, `{"a": "b"}`)
			for _, replica := range h.Replicas() {
				// Left open, for the server to end.
				_, err := replica.Dynamic.Resource(g.resource("v1alpha1", "cats")).Watch(t.Context(), metav1.ListOptions{})
				require.NoError(t, err)
			}
			g.delete()
		}
		stop()
	}
	stopReading()

	h.Everywhere(func(t *assert.CollectT, c *harness.Client) {
		for _, accept := range []string{"application/json", "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"} {
			assert.NotContains(t, c.Do(http.MethodGet, "/apis", nil, "Accept", accept).Body, h.ID)
		}
	})
	assert.NotContains(t, h.Kubectl("get", "apiservices", "-o=name"), h.ID)
	for i, replica := range h.Replicas() {
		assert.NotContains(t, replica.Do(http.MethodGet, "/openapi/v2", nil).Body, h.ID)
		// One left for each group would be twice this margin, which is for connections.
		h.Eventually(func(t *assert.CollectT) { assert.LessOrEqual(t, goroutinesOf(t, replica), before[i]+rounds*perRound/2) })
	}
}

func TestStoppingReplicaServesUntilItsDelayEnds(t *testing.T) {
	h := harness.Alone(t)
	team, replica := h.Namespace("team"), h.Replicas()[0]
	watcher, err := replica.Virtual.VirtualConfigMaps(team).Watch(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	defer watcher.Stop()

	var stopping sync.WaitGroup
	defer stopping.Wait()
	stopping.Go(func() { h.Stop(1) })
	h.Eventually(func(t *assert.CollectT) {
		assert.Contains(t, replica.Do(http.MethodGet, "/readyz", nil).Body, "[-]shutdown")
	})
	h.Apply(stored("Projection", "team", "late", `{sources: [{inline: {a: b}}]}`))
	var events []watch.EventType
	for event := range watcher.ResultChan() {
		events = append(events, event.Type)
	}
	assert.Equal(t, []watch.EventType{watch.Added}, events, "it follows the cluster to the end, and then ends the watch with no error")
	h.AwaitReason(harness.Projections, team, "late", "Served")
}

func TestLeaseOfAnEarlierReleaseGetsAnOwner(t *testing.T) {
	h := harness.Alone(t)
	h.KillAndRelease()
	h.Apply(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: kubemirage, namespace: ` + harness.SystemNamespace + `}}`)
	h.Start(harness.All)
	account := h.Kubectl("get", "serviceaccount/kubemirage", "-n", harness.SystemNamespace, "-o=jsonpath={.metadata.uid}")
	h.Eventually(func(t *assert.CollectT) {
		lease, err := h.Kube.CoordinationV1().Leases(harness.SystemNamespace).Get(h.T.Context(), "kubemirage", metav1.GetOptions{})
		require.NoError(t, err)
		require.NotNil(t, lease.Spec.HolderIdentity)
		require.Len(t, lease.OwnerReferences, 1)
		assert.EqualValues(t, account, lease.OwnerReferences[0].UID)
	})
}

func TestDeletedHashKeyIsPutBack(t *testing.T) {
	h := harness.Alone(t)
	const name = "kubemirage-hash-key"
	secrets := h.Kube.CoreV1().Secrets(harness.SystemNamespace)
	before, err := secrets.Get(t.Context(), name, metav1.GetOptions{})
	require.NoError(t, err)
	require.Len(t, before.Data["key"], 32)

	require.NoError(t, secrets.Delete(t.Context(), name, metav1.DeleteOptions{}))
	h.Eventually(func(t *assert.CollectT) {
		after, err := secrets.Get(h.T.Context(), name, metav1.GetOptions{})
		require.NoError(t, err)
		assert.Equal(t, before.Data, after.Data)
	})
}
