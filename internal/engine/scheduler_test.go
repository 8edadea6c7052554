package engine

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubemirage/kubemirage/internal/budget"
	"github.com/kubemirage/kubemirage/internal/engine/store"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/model/mount"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

func TestADefinitionThatMissedItsTurnKeepsItsPlace(t *testing.T) {
	s := newScheduler()
	defer s.shutDown()
	for _, name := range []string{"first", "second", "missed", "third"} {
		d := &definition{key: Key{KindProjection, "team", name}}
		if name == "missed" {
			d.resolutions.setOther("team", &resolution{pending: true, wait: namespaceWait{since: time.Now().Add(-time.Minute)}})
		}
		s.enqueue(&work{definition: d, namespace: "team"}, time.Now())
	}
	for _, want := range []string{"missed", "first", "second", "third"} {
		assert.Equal(t, want, s.usual.dequeue("team").definition.key.Name)
	}
}

func TestAProjectionThatArrivesDuringAPushAffectsOnlyItsNamespace(t *testing.T) {
	for privileged, holder := range map[bool]string{true: "push", false: "tenant"} {
		e := New(Config{Limits: Limits{Projections: 1, Bytes: 1 << 20}, Memory: budget.New(1<<30, 1<<30).Objects})
		defer e.state.scheduler.shutDown()
		e.SetNamespace(&input.Namespace{Name: "noisy"})
		e.SetNamespace(&input.Namespace{Name: "quiet"})
		spec := v1alpha1.ProjectionSpec{
			Sources: []v1alpha1.Source{{Inline: &runtime.RawExtension{Raw: []byte(`{"a": "b"}`)}}}, Virtual: &v1alpha1.Virtual{Name: "app"},
		}
		push := resolve.FromClusterProjection(&v1alpha1.ClusterProjection{ObjectMeta: metav1.ObjectMeta{Name: "push"}, Spec: v1alpha1.ClusterProjectionSpec{ProjectionSpec: spec}})
		push.Translation = &resolve.Translation{Privileged: privileged, Selects: func(*input.Namespace) bool { return true }}
		e.SetDefinition(push)

		pushing := e.state.startJob(e.state.scheduler.usual, "/push")
		e.SetDefinition(resolve.FromProjection(&v1alpha1.Projection{ObjectMeta: metav1.ObjectMeta{Namespace: "noisy", Name: "tenant"}, Spec: spec}))
		for _, j := range []*job{e.state.startJob(e.state.scheduler.usual, "noisy"), pushing} {
			j.run(e.resolver, e.inputs)
			e.state.finishJob(j)
		}
		table := e.inputs.kinds[kinds.ConfigMap.GroupKind].table
		table.Flush()
		for namespace, want := range map[string]string{"quiet": "push", "noisy": holder} {
			object, found := table.Get(namespace, "app")
			require.True(t, found, namespace)
			assert.Equal(t, want, object.Result.Object(object.Meta()).(*virtual.VirtualConfigMap).Status.Definition.Name, namespace)
		}
	}
}

func TestAReadWaitsForNoJob(t *testing.T) {
	e := New(Config{Limits: Limits{Projections: 2, Bytes: 1 << 20}, Memory: budget.New(1<<30, 1<<30).Objects})
	defer e.state.scheduler.shutDown()
	e.inputs.listed.Store(true)
	e.SetNamespace(&input.Namespace{Name: "team"})
	for name, data := range map[string]string{"served": `{"a": "b"}`, "failing": `{"not a key": "b"}`} {
		e.SetDefinition(resolve.FromProjection(&v1alpha1.Projection{
			ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name},
			Spec:       v1alpha1.ProjectionSpec{Sources: []v1alpha1.Source{{Inline: &runtime.RawExtension{Raw: []byte(data)}}}},
		}))
		j := e.state.startJob(e.state.scheduler.usual, "team")
		j.run(e.resolver, e.inputs)
		e.state.finishJob(j)
	}
	_, err := e.Reader.List(t.Context(), kinds.ConfigMap, store.ListOptions{})
	require.NoError(t, err)

	// As while a job ends. A read that needed this lock would hang.
	e.state.Lock()
	defer e.state.Unlock()
	_, err = e.Reader.Get(t.Context(), kinds.ConfigMap, "team", "served")
	require.NoError(t, err)
	_, err = e.Reader.Get(t.Context(), kinds.ConfigMap, "team", "failing")
	require.ErrorContains(t, err, "not found: Projection failing")
	summary, _ := apierrors.StatusCause(err, mount.CauseFailing)
	assert.Regexp(t, `^Projection failing: \w+$`, summary.Message, "the reason without the message")
	_, err = e.Reader.Explain(t.Context(), kinds.ConfigMap, "team", "served")
	require.NoError(t, err)
	page, err := e.Reader.List(t.Context(), kinds.ConfigMap, store.ListOptions{})
	require.NoError(t, err)
	assert.Equal(t, 1, page.Objects.Len())
	assert.Empty(t, e.Reader.Omission(kinds.ConfigMap, ""))
}
