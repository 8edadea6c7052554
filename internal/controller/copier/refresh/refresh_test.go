package refresh

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime"
	metadatafake "k8s.io/client-go/metadata/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/kubemirage/kubemirage/internal/controller/copier/demand"
	"github.com/kubemirage/kubemirage/internal/controller/work"
	"github.com/kubemirage/kubemirage/internal/model/consumer"
	"github.com/kubemirage/kubemirage/internal/model/mark"
)

var (
	key        = mark.NewKey([]byte("key"))
	app, other = consumer.Reference{Kind: "ConfigMap", Name: "app"}, consumer.Reference{Kind: "Secret", Name: "other"}
)

func TestWhichPodsAreRefreshed(t *testing.T) {
	type writes = map[consumer.Reference]Write
	const now = 10_000
	told := func(of writes) string { return decide(key, &demand.Pod{}, of, time.Unix(of[app].Unix, 0)) }
	for _, c := range []struct {
		about  string
		pod    demand.Pod
		writes writes
		want   bool
	}{
		{"is older than the write", demand.Pod{}, writes{app: {"a", now}}, true},
		{"was created in the same second", demand.Pod{Created: now}, writes{app: {"a", now}}, true},
		{"was created after it", demand.Pod{Created: now}, writes{app: {"a", now - 1}}, false},
		{"has had time to catch up", demand.Pod{}, writes{app: {"a", now - 300}}, false},
		{"mounts no copy that asks for it", demand.Pod{}, nil, false},
		{"has been told", demand.Pod{Refreshed: told(writes{app: {"a", now}})}, writes{app: {"a", now}}, false},
		{"has been told of another write in that second", demand.Pod{Refreshed: told(writes{app: {"a", now}})}, writes{app: {"b", now}}, true},
		{"has been told of the content before a repair", demand.Pod{Refreshed: told(writes{app: {"a", now - 9}})}, writes{app: {"a", now}}, true},
		{"has been told of one of two copies", demand.Pod{Refreshed: told(writes{app: {"a", now}, other: {"a", 1}})}, writes{app: {"a", now}, other: {"b", now}}, true},
		{"has been told of both", demand.Pod{Refreshed: told(writes{app: {"a", now - 300}, other: {"b", now - 1}})}, writes{app: {"a", now - 300}, other: {"b", now - 1}}, false},
	} {
		assert.Equal(t, c.want, decide(key, &c.pod, c.writes, time.Unix(now, 0)) != "", "a Pod that %s", c.about)
	}
}

func TestANamespaceGetsABurstAndThenATenthOfTheRate(t *testing.T) {
	r, now := New(Config{Rate: 50}), time.Now()
	defer r.queue.ShutDown()
	spendAll := func(namespace string, at time.Time) (count int) {
		for r.spend(namespace, at) == 0 {
			count++
		}
		return count
	}
	assert.Equal(t, 500, spendAll("busy", now))
	assert.Equal(t, 50, spendAll("busy", now.Add(10*time.Second)))
	assert.Equal(t, 500, spendAll("quiet", now.Add(10*time.Second)))
}

// pods has so many in each namespace, which all mount app.
type pods map[string]int

func (pods) LastWrite(string, consumer.Reference) (Write, bool) {
	return Write{"a", time.Now().Unix()}, true
}

func (p pods) PodsMounting(namespace string, _ consumer.Reference) (names []string) {
	for i := range p[namespace] {
		names = append(names, fmt.Sprint(namespace, i))
	}
	return names
}

func (pods) Pod(_, name string) *demand.Pod {
	return &demand.Pod{Name: name, Volumes: []consumer.Reference{app}}
}

func (pods) Refreshed(string, consumer.Reference, error) {}

func TestATurnIsOnePodAndChangesDoNotStarveTheLast(t *testing.T) {
	var order []string
	client := metadatafake.NewSimpleMetadataClient(runtime.NewScheme())
	client.PrependReactor("patch", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		order = append(order, action.(clienttesting.PatchAction).GetName())
		return true, nil, assert.AnError
	})
	r := New(Config{Cluster: pods{"busy": 3, "quiet": 1}, Metadata: client, Key: key, Rate: 1000})
	defer r.queue.ShutDown()
	for _, namespace := range []string{"busy", "quiet", "busy", "busy"} {
		r.note(namespace, app)
		assert.Equal(t, work.Postponed(0), r.takeTurn(t.Context(), namespace))
	}
	assert.Equal(t, []string{"busy0", "quiet0", "busy1", "busy2"}, order)
	assert.ErrorIs(t, r.takeTurn(t.Context(), "quiet"), assert.AnError)
	assert.True(t, r.changed["quiet"].Has(app), "it is tried again")
}
