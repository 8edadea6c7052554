package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

func TestWatcherThatStopsReadingIsEnded(t *testing.T) {
	h := harness.New(t)
	// Together they are more than the client's 4 MiB window and the server's buffers hold.
	const objects, size = 48, 256 << 10
	// The kind is this test's own, so that the server's count of its watches is too.
	team, g := h.Namespace("team"), newOwnGroup(h, "pets")
	g.serve(onlyCats)
	for i := range objects {
		h.Apply(g.project("Cat", fmt.Sprint("p", i), `{name: base}`))
	}
	h.Apply(core("ConfigMap", "team", "base", "", "data: {v: "+strings.Repeat("x", size)+"}"))
	h.AwaitReason(harness.Projections, team, fmt.Sprint("p", objects-1), "Served")

	replica, url := h.Replicas()[0], collectionPath(g.resource("v1alpha1", "cats"), team)+"?watch=true"
	stalled, healthy := replica.Watch(url), replica.Watch(url, "Accept", acceptMetadata)
	for range objects {
		require.Equal(t, watch.Added, healthy.Next().Type)
	}

	// Reading would end the stall, so only the metric can tell that the server has given up.
	h.Eventually(func(t *assert.CollectT) {
		assert.Equal(t, 1, metricOf(replica, `kubemirage_watchers\{group="`+g.name+`",resource="cats"\}`))
	})
	events := stalled.Rest()
	require.Less(t, len(events), objects)
	assertExpired(t, events[len(events)-1])

	h.Kubectl("delete", "projection", "p0", "-n", team)
	assert.Equal(t, watch.Deleted, healthy.Next().Type)
}

func TestDefinitionFailingEverywhereStaysSmall(t *testing.T) {
	h := harness.New(t)
	const namespaces = 200
	name := h.Name("everywhere")
	h.Apply(stored("ClusterProjection", "", name, `{namespaces: {names: ["${ID}-*"]}, sources: [{name: absent}]}`))
	for i := range namespaces {
		h.Namespace(strconv.Itoa(i))
	}

	h.Eventually(func(t *assert.CollectT) {
		definition, err := h.Mirage.KubemirageV1alpha1().ClusterProjections().Get(h.T.Context(), name, metav1.GetOptions{})
		require.NoError(t, err)
		require.EqualValues(t, namespaces, definition.Status.Failing)
		assert.Len(t, definition.Status.Failures, 10)
		status, err := json.Marshal(definition.Status)
		require.NoError(t, err)
		assert.Less(t, len(status), 5000)
	})
	assert.Contains(t, h.AwaitReason(harness.ClusterProjections, "", name, "SourceNotFound").Message, "200 of 200")

	// The status controller's own test checks how often a status is written.
	h.Eventually(func(t *assert.CollectT) {
		var others []string
		for _, write := range writesAbout(h, time.Time{}) {
			if write.ObjectRef.Subresource != "status" {
				others = append(others, write.Verb+" "+write.ObjectRef.Resource)
			}
		}
		assert.Equal(t, []string{"create events"}, others)
	})
	assert.Less(t, strings.Count(h.ServerLogs(), h.ID), 10)
}

// writesAbout returns the server's writes since a moment that concern one of the test's names.
func writesAbout(h *harness.Test, since time.Time) (writes []harness.Write) {
	for _, write := range h.ServerWrites() {
		if write.Time.After(since) && strings.Contains(write.ObjectRef.Namespace+write.ObjectRef.Name, h.ID) {
			writes = append(writes, write)
		}
	}
	return writes
}

func TestUnrelatedSecretsAreNeitherFetchedNorHeld(t *testing.T) {
	h := harness.Alone(t)
	const count, size = 100, 200 << 10
	team := h.Namespace("team")
	h.Apply(stored("Projection", "team", "app", `{sources: [{kind: Secret, name: used}]}`))
	// A change to this Secret shows only after all that came before it in the same watch.
	catchUp := func(value string) {
		h.Apply(core("Secret", "team", "used", "", "stringData: {v: "+value+"}"))
		h.AwaitSecret(team, "app", map[string]string{"v": value})
	}
	create := func(secret *corev1.Secret) {
		secret.GenerateName = "unrelated-"
		for range count {
			_, err := h.Kube.CoreV1().Secrets(team).Create(t.Context(), secret, metav1.CreateOptions{})
			require.NoError(t, err)
		}
	}
	// Other tests list Secrets too.
	defer func() {
		assert.NoError(t, h.Kube.CoreV1().Secrets(team).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	}()
	catchUp("first")

	t.Log("payloads are not sent, to a replica that runs or to one that starts")
	before := h.Plane().Replicas
	payload := make([]byte, size)
	rand.Read(payload) // so that compression hides nothing
	create(&corev1.Secret{Type: "helm.sh/release.v1", Data: map[string][]byte{"release": payload}})
	create(&corev1.Secret{Data: map[string][]byte{"key": payload}})
	h.Kill(1)
	h.Start(1)
	catchUp("second")
	for i, replica := range h.Plane().Replicas {
		received := replica.Received - before[i].Received
		assert.Positive(t, received)
		assert.Less(t, received, int64(count*size/2), replica.Name)
	}

	t.Log("last-applied comes with the metadata, and is dropped")
	replica := h.Replicas()[1]
	held := metric(t, replica, "go_gc_heap_live_bytes")
	create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: strings.Repeat("x", size)}}})
	catchUp("third")
	collections := metric(t, replica, "go_gc_cycles_total_gc_cycles_total")
	h.Eventually(func(t *assert.CollectT) {
		require.Greater(t, metric(t, replica, "go_gc_cycles_total_gc_cycles_total"), collections)
		assert.Less(t, metric(t, replica, "go_gc_heap_live_bytes")-held, float64(count*size/2))
	})
}
