package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/websocket"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

func TestLargeObjectsAreAlikeInEveryForm(t *testing.T) {
	h := harness.New(t)
	// It is longer than a write buffer, and is held as a piece of its own.
	team, value := h.Namespace("team"), strings.Repeat("<é>: \"no\"\n\\ #", 12_000)
	quoted, err := json.Marshal(value)
	require.NoError(t, err)
	for _, name := range []string{"a", "b"} {
		h.Apply(stored("Projection", "team", name,
			fmt.Sprintf(`{sources: [{inline: {"on": %s}}], virtual: {labels: {tier: "1"}, annotations: {note: %[1]s}}}`, quoted)))
		h.AwaitConfigMap(team, name, map[string]string{"on": value})
	}
	replica, path := h.Replicas()[0], collectionPath(harness.VirtualConfigMaps, team)
	want, err := replica.Virtual.VirtualConfigMaps(team).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.Len(t, want.Items, 2)
	require.Equal(t, value, want.Items[1].Annotations["note"])

	for _, accept := range []string{"application/yaml", "application/json;pretty=1"} {
		var got virtual.VirtualConfigMapList
		require.NoError(t, yaml.UnmarshalStrict([]byte(replica.Do(http.MethodGet, path, nil, "Accept", accept).Body), &got))
		assert.Equal(t, want.Items, got.Items, accept)
	}

	var table metav1.Table
	require.NoError(t, json.Unmarshal([]byte(replica.Do(http.MethodGet, path, nil, "Accept", acceptTable).Body), &table))
	require.Len(t, table.Rows, 2)
	// This client asks for protobuf, as the garbage collector's does.
	partial, err := metadata.NewForConfigOrDie(replica.Config).Resource(harness.VirtualConfigMaps).Namespace(team).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.Len(t, partial.Items, 2)
	for i, item := range want.Items {
		var row metav1.PartialObjectMetadata
		require.NoError(t, json.Unmarshal(table.Rows[i].Object.Raw, &row))
		assert.Equal(t, item.ObjectMeta, row.ObjectMeta)
		assert.Equal(t, item.ObjectMeta, partial.Items[i].ObjectMeta)
	}

	t.Log("a WebSocket has one event in each message")
	// It goes straight to a replica, since the plane's balancer speaks only HTTP/2.
	socket, err := websocket.NewConfig(strings.Replace(replica.Config.Host, "https", "wss", 1)+path+"?watch=true", replica.Config.Host)
	require.NoError(t, err)
	socket.TlsConfig, err = rest.TLSConfigFor(replica.Config)
	require.NoError(t, err)
	conn, err := socket.DialContext(t.Context())
	require.NoError(t, err)
	defer conn.Close()
	for _, item := range want.Items {
		var event struct{ Object virtual.VirtualConfigMap }
		require.NoError(t, websocket.JSON.Receive(conn, &event))
		assert.Equal(t, item.UID, event.Object.UID)
		assert.Equal(t, item.Data, event.Object.Data)
	}
}

func TestOneUserCannotTakeAllTheMemoryForRequests(t *testing.T) {
	h := harness.Alone(t)
	team, greedy, modest := oneOfEachKind(h.Test), h.User("greedy"), h.User("modest")
	h.Grant(greedy, team, "view")
	h.Grant(modest, team, "view")
	const (
		charged = "kubemirage_request_memory_bytes"
		refused = `kubemirage_refused_requests_total\{limit="server"\}`
	)
	path := collectionPath(harness.VirtualConfigMaps, team)
	// A selector is charged by its length, so spaces spend the budget quickly and take little real memory.
	costly := path + "?watch=true&labelSelector=!a" + strings.Repeat("+", 1<<15)

	var watches []*harness.Watch
	for i, replica := range greedy.Replicas() {
		admin := h.Replicas()[i]
		before := metric(t, admin, charged)
		watches = append(watches, replica.Watch(costly))
		each := metric(t, admin, charged) - before
		require.Greater(t, each, float64(1<<20))
		for range int((248<<20-before)/each) - 1 {
			watches = append(watches, replica.Watch(costly))
		}
	}
	refusals := metricOf(h.Replicas()[0], refused)
	for _, c := range append(greedy.Replicas(), greedy) {
		response := c.Do(http.MethodGet, costly+"&timeoutSeconds=1", nil)
		assert.Equal(t, http.StatusTooManyRequests, response.Code)
		assert.Equal(t, "1", response.Header.Get("Retry-After"))
		assert.Contains(t, response.Body, "no memory left")
	}
	assert.Greater(t, metricOf(h.Replicas()[0], refused), refusals)

	t.Log("others still read, what was watched stays watched, and the namespace can be deleted")
	assert.Equal(t, http.StatusOK, modest.Do(http.MethodGet, path, nil).Code)
	assert.Equal(t, http.StatusOK, greedy.Do(http.MethodGet, builtInGroupPath, nil).Code)
	assert.Equal(t, watch.Added, watches[0].Next().Type)
	h.Kubectl("delete", "namespace", team, "--timeout="+harness.Patience.String())
	assert.Equal(t, watch.Deleted, watches[0].Next().Type)

	for _, w := range watches {
		w.Stop()
	}
	for _, replica := range h.Replicas() {
		h.Eventually(func(t *assert.CollectT) { assert.Less(t, metric(t, replica, charged), float64(8<<20)) })
	}
}
