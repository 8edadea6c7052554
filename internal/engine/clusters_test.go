package engine_test

import (
	"encoding/json"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/engine"
	"github.com/kubemirage/kubemirage/internal/engine/store"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/source"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

// memoryRemote answers as source.Remote does.
type memoryRemote struct {
	*memorySources
	state         atomic.Pointer[remoteState]
	healthChanged func()
}

type remoteState struct {
	// err is the answer to every question, if set.
	err   error
	stale bool
}

func (m *memoryRemote) become(state remoteState) {
	m.state.Store(&state)
	m.healthChanged()
}

func (m *memoryRemote) Kind(wanted schema.GroupVersionKind) (input.Kind, error) {
	if err := m.state.Load().err; err != nil {
		return input.Kind{}, err
	}
	return m.memorySources.Kind(wanted)
}

func (m *memoryRemote) Find(kind input.Kind, query input.Query) ([]*input.Meta, error) {
	if err := m.state.Load().err; err != nil {
		return nil, err
	}
	return m.memorySources.Find(kind, query)
}

func (m *memoryRemote) Stale(input.Kind) bool { return m.state.Load().stale }

func (m *memoryRemote) Health() source.Health { return source.Health{Known: true} }

// addRemote gives a replica a cluster that has platform/base of one kind, with its own name as a key.
func (c *cluster) addRemote(r *replica, name string, kind input.Kind, state remoteState) *memoryRemote {
	meta := c.meta("platform", "base")
	meta.Annotations = map[string]string{v1alpha1.AnnotationShareWith: "*"}
	raw, err := json.Marshal(map[string]any{"metadata": meta, "data": map[string]string{name: "here"}})
	require.NoError(c.t, err)
	object, err := input.Decode(kind, raw)
	require.NoError(c.t, err)

	remote := &memoryRemote{
		memorySources: newMemorySources(map[objectKey]*input.Object{{kind, "platform", "base"}: object}, kind == widgets, 0),
		healthChanged: func() { r.HealthChanged(name) },
	}
	remote.changed = func(change source.Change) { r.RemoteChanged(name, change) }
	remote.state.Store(&state)
	r.SetCluster(&engine.Cluster{Object: &v1alpha1.SourceCluster{ObjectMeta: c.meta("", name)}, Sources: remote})
	return remote
}

const gathered = `{namespaces: {names: ["team-*"]}, sources: [{cluster: "*", namespace: platform, selector: {}, optional: true}]}`

func TestAnUnreachableClusterChangesOnlyStale(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.withTeams(1)
		c.define("", "all", gathered)
		r := c.start(roomy, 0)
		c.addRemote(r, "east", input.ConfigMaps, remoteState{})
		west := c.addRemote(r, "west", input.ConfigMaps, remoteState{})
		get := func(name string) *virtual.VirtualConfigMap {
			c.settle()
			object, err := r.Get(c.t.Context(), kinds.ConfigMap, "team-0", name)
			require.NoError(c.t, err)
			return object.Result.Object(object.Meta()).(*virtual.VirtualConfigMap)
		}
		fresh, local := get("all"), get("app")
		assert.Equal(c.t, map[string]string{"east": "here", "west": "here"}, fresh.Data)

		west.become(remoteState{stale: true})
		stale := get("all")
		assert.True(c.t, stale.Status.Stale)
		assert.NotEqual(c.t, fresh.ResourceVersion, stale.ResourceVersion, "watchers must be told")
		stale.Status.Stale, stale.ResourceVersion = false, fresh.ResourceVersion
		assert.Equal(c.t, fresh, stale)
		assert.Equal(c.t, local, get("app"))

		west.become(remoteState{})
		assert.False(c.t, get("all").Status.Stale)
		west.set(objectKey{input.ConfigMaps, "platform", "base"}, nil)
		assert.Equal(c.t, map[string]string{"east": "here"}, get("all").Data)

		// What it lacks may be out of date too.
		west.become(remoteState{stale: true})
		assert.True(c.t, get("all").Status.Stale)
		r.DeleteCluster("west")
		assert.False(c.t, get("all").Status.Stale)
	})
}

func TestAClusterThatWasNeverReachedHoldsUpOnlyItsReaders(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.withTeams(1)
		c.define("", "all", gathered)
		c.setNamespace("other", nil)
		r := c.start(roomy, 0)
		west := c.addRemote(r, "west", input.ConfigMaps, remoteState{err: input.ErrPending})
		c.addRemote(r, "east", input.ConfigMaps, remoteState{})
		time.Sleep(100 * time.Millisecond)
		assert.True(c.t, r.Ready())
		assert.Equal(c.t, map[string]string{"level": "info"}, c.data(r, "team-0", "app"))

		west.become(remoteState{err: input.ErrUnreachable, stale: true})
		c.settle()
		_, err := r.Get(c.t.Context(), kinds.ConfigMap, "team-0", "all")
		assert.True(c.t, apierrors.IsServiceUnavailable(err), "want 503, got: %v", err)
		page, err := r.List(c.t.Context(), kinds.ConfigMap, store.ListOptions{})
		require.NoError(c.t, err)
		assert.Equal(c.t, 1, page.Objects.Len())
		assert.Contains(c.t, r.Omission(kinds.ConfigMap, ""), "has not been reached: all")
		assert.Contains(c.t, r.Omission(kinds.ConfigMap, "team-0"), "has not been reached: all")
		assert.Empty(c.t, r.Omission(kinds.ConfigMap, "other"))
		assert.Empty(c.t, r.Omission(kinds.Secret, ""))

		west.become(remoteState{})
		c.settle()
		assert.Equal(c.t, map[string]string{"east": "here", "west": "here"}, c.data(r, "team-0", "all"))
		assert.Empty(c.t, r.Omission(kinds.ConfigMap, ""))
	})
}

func TestAKindIsNotServedOnlyIfEveryClusterLacksIt(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.withTeams(1)
		key := c.define("", "all", `{namespaces: {names: [team-0]}, sources: [{cluster: "*", group: example.com, kind: Widget, namespace: platform, name: base}]}`)
		r := c.start(roomy, 0)
		c.addRemote(r, "west", input.ConfigMaps, remoteState{})
		c.settle()
		assert.Equal(c.t, []string{v1alpha1.ReasonKindNotServed}, c.reasons(r, key))

		east := c.addRemote(r, "east", widgets, remoteState{err: input.ErrPending})
		c.settle()
		_, known := r.Report(key)
		assert.False(c.t, known, "east has not answered yet")

		east.become(remoteState{})
		c.settle()
		assert.Equal(c.t, []string{v1alpha1.ReasonServed}, c.reasons(r, key))
	})
}

func TestOnlyAClusterThatAnswersConfirmsThatASourceIsGone(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.withTeams(1)
		spec := c.definitions[c.define("", "copied", `{namespaces: {names: [team-0]}, sources: [{cluster: hub, namespace: platform, name: gone}], copy: {when: Always}}`)]
		r := c.start(roomy, 0)
		hub := c.addRemote(r, "hub", input.ConfigMaps, remoteState{})
		for state, want := range map[remoteState]engine.TargetState{
			{}:                                       engine.TargetSourceGone,
			{stale: true}:                            engine.TargetFailed,
			{stale: true, err: input.ErrUnreachable}: engine.TargetFailed,
			{err: input.ErrPending}:                  engine.TargetUnknown,
		} {
			hub.become(state)
			c.settle()
			assert.Equal(c.t, want, r.Target(spec, "team-0").State, "%+v", state)
		}
	})
}

func TestAClusterGlobIsTenantInput(t *testing.T) {
	inCluster(t, func(c *cluster) {
		for cluster, want := range map[string]bool{"hub": false, "prod-*": true, "hub-?": true} {
			key := c.define("", "app", `{namespaces: {names: ["*"]}, sources: [{cluster: "`+cluster+`", namespace: platform, name: base}]}`)
			assert.Equal(c.t, want, c.definitions[key].ReadsTenantInput(func(schema.GroupVersionKind) bool { return false }), cluster)
		}
	})
}
