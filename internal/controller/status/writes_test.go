package status_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/yaml"

	"github.com/kubemirage/kubemirage/internal/budget"
	"github.com/kubemirage/kubemirage/internal/controller/status"
	"github.com/kubemirage/kubemirage/internal/engine"
	"github.com/kubemirage/kubemirage/internal/informer"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/internal/source"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/pkg/generated/clientset/versioned/fake"
)

// noSources is enough for definitions whose sources are all inline.
type noSources struct{ engine.Sources }

func (noSources) SyncState() informer.SyncState {
	return informer.SyncState{Loaded: true, Current: true}
}
func (noSources) Retain(sets.Set[source.Ref]) {}

func (noSources) Find(input.Kind, input.Query) ([]*input.Meta, error) { return nil, nil }

func TestAStatusIsWrittenAtMostOnceASecondAndOnlyWhenItChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Versions count from 2026, and synctest's clock starts in 2000.
		time.Sleep(time.Until(time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC)))
		definition := &v1alpha1.ClusterProjection{}
		require.NoError(t, yaml.UnmarshalStrict([]byte(`{metadata: {name: app, uid: one, generation: 1},
  spec: {namespaces: {names: ["team-*"]}, sources: [{inline: {a: b}}]}}`), definition))
		client := fake.NewSimpleClientset(definition)
		writes := func() (count int) {
			for _, action := range client.Actions() {
				if action.GetVerb() != "list" && action.GetVerb() != "watch" && action.GetVerb() != "get" {
					count++
				}
			}
			return count
		}
		e := engine.New(engine.Config{Memory: budget.New(1<<30, 1<<30).Objects, Sources: noSources{}, HashKey: []byte("key"), Limits: engine.Limits{Projections: 1, Bytes: 1 << 20}})
		e.SetKinds(nil)
		e.SetDefinition(resolve.FromClusterProjection(definition))

		events := record.NewFakeRecorder(100)
		feed := &engine.Feed{
			Projections: informer.New(informer.Config[v1alpha1.Projection]{}), ClusterProjections: informer.New(informer.Config[v1alpha1.ClusterProjection]{}),
			Shares: informer.New(informer.Config[v1alpha1.Share]{}), SourceClusters: informer.New(informer.Config[v1alpha1.SourceCluster]{}),
		}
		require.NoError(t, feed.ClusterProjections.Store().Add(definition))
		statuses := status.New(e.Results, feed, client, events)
		// Each write comes back as a change, as it does through a feed that runs.
		client.PrependReactor("update", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
			written := action.(clienttesting.UpdateAction).GetObject().DeepCopyObject().(*v1alpha1.ClusterProjection)
			written.ResourceVersion += "1"
			assert.NoError(t, feed.ClusterProjections.Store().Update(written))
			statuses.Enqueue(engine.Key{Kind: engine.KindClusterProjection, Name: written.Name}, 0)
			return false, nil, nil
		})
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()
		running.Go(func() { e.Run(ctx) })
		running.Go(func() { statuses.Run(ctx) })

		// Each namespace changes the status, twenty times a second for ten seconds.
		const namespaces = 200
		for i := range namespaces {
			e.SetNamespace(input.NewNamespace(&metav1.ObjectMeta{Name: fmt.Sprint("team-", i)}))
			time.Sleep(50 * time.Millisecond)
		}
		assert.LessOrEqual(t, writes(), 10)

		time.Sleep(2 * time.Second)
		stored, err := client.KubemirageV1alpha1().ClusterProjections().Get(ctx, "app", metav1.GetOptions{})
		require.NoError(t, err)
		assert.EqualValues(t, namespaces, stored.Status.Served)

		client.ClearActions()
		time.Sleep(time.Hour)
		assert.Zero(t, writes())
		assert.Empty(t, events.Events)
	})
}
