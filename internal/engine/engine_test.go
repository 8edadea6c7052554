package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubemirage/kubemirage/internal/engine"
	"github.com/kubemirage/kubemirage/internal/engine/store"
	"github.com/kubemirage/kubemirage/internal/informer"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/source"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

const layered = `{namespaces: {names: ["team-*"]}, sources: [{namespace: platform, name: base}, {name: overrides, optional: true}]}`

// withTeams adds namespaces team-0 and on, and the ClusterProjection app, which layers their overrides on a base.
func (c *cluster) withTeams(count int) engine.Key {
	c.setNamespace("platform", nil)
	for i := range count {
		c.setNamespace(fmt.Sprint("team-", i), nil)
	}
	c.put(input.ConfigMaps, "platform", "base", `data: {level: info}`)
	return c.define("", "app", layered)
}

func (c *cluster) data(r *replica, namespace, name string) map[string]string {
	object, err := r.Get(c.t.Context(), kinds.ConfigMap, namespace, name)
	require.NoError(c.t, err)
	return object.Result.Object(object.Meta()).(*virtual.VirtualConfigMap).Data
}

func (c *cluster) reasons(r *replica, keys ...engine.Key) []string {
	var reasons []string
	for _, key := range keys {
		report, known := r.Report(key)
		require.True(c.t, known)
		if report.Failing == 0 {
			reasons = append(reasons, v1alpha1.ReasonServed)
		} else {
			reasons = append(reasons, report.Failures[0].Reason)
		}
	}
	return reasons
}

func TestOnlyWhatChangedIsResolvedAgain(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.withTeams(50)
		r := c.start(roomy, 0)
		c.settle()
		base := objectKey{input.ConfigMaps, "platform", "base"}
		r.sources.takeAsked()

		c.put(input.ConfigMaps, "team-7", "unrelated", `data: {level: debug}`)
		c.put(input.Secrets, "team-7", "overrides", `data: {}`)
		c.settle()
		assert.Empty(c.t, r.sources.takeAsked())

		c.put(input.ConfigMaps, "team-7", "overrides", `data: {level: debug}`)
		c.settle()
		// Once until the override is found, and once in the namespace's own lane.
		assert.Equal(c.t, map[objectKey]int{base: 2, {input.ConfigMaps, "team-7", "overrides"}: 1}, r.sources.takeAsked())

		c.setNamespace("team-new", nil)
		c.settle()
		assert.Equal(c.t, map[objectKey]int{base: 1}, r.sources.takeAsked())
		assert.Equal(c.t, map[string]string{"level": "debug"}, c.data(r, "team-7", "app"))
		assert.Equal(c.t, map[string]string{"level": "info"}, c.data(r, "team-new", "app"))
	})
}

func TestNamespacesWithEqualInputsShareOneResult(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.withTeams(20)
		c.put(input.ConfigMaps, "team-3", "overrides", `data: {level: debug}`)
		r := c.start(roomy, 0)
		c.settle()
		c.setNamespace("team-late", nil)
		c.settle()

		page, err := r.List(c.t.Context(), kinds.ConfigMap, store.ListOptions{})
		require.NoError(c.t, err)
		require.Equal(c.t, 21, page.Objects.Len())
		results := sets.New[string]()
		for i := range page.Objects.Len() {
			object := page.Objects.At(i)
			results.Insert(fmt.Sprintf("%p", object.Result))
		}
		assert.Len(c.t, results, 2)
	})
}

func TestAStartingReplicaNeverDeniesWhatItHasNotLoaded(t *testing.T) {
	inCluster(t, func(c *cluster) {
		key := c.withTeams(2)
		r := c.start(roomy, time.Minute)
		time.Sleep(5 * time.Second)
		assert.True(c.t, r.Ready(), "one slow source must not hold readiness up")

		ctx := c.t.Context()
		_, getErr := r.Get(ctx, kinds.ConfigMap, "team-0", "app")
		_, explainErr := r.Explain(ctx, kinds.ConfigMap, "team-0", "app")
		_, listErr := r.List(ctx, kinds.ConfigMap, store.ListOptions{Filter: store.Filter{Namespace: "team-0"}})
		_, watchErr := r.Watch(ctx, kinds.ConfigMap, store.WatchOptions{})
		for _, err := range []error{getErr, explainErr, listErr, watchErr} {
			assert.True(c.t, apierrors.IsTooManyRequests(err), "got %v", err)
		}
		_, known := r.Report(key)
		assert.False(c.t, known)

		// What does not depend on that source is answered.
		elsewhere, _ := c.list(r, kinds.ConfigMap, store.Filter{Namespace: "platform"})
		secrets, _ := c.list(r, kinds.Secret, store.Filter{})
		assert.Empty(c.t, elsewhere)
		assert.Empty(c.t, secrets)

		time.Sleep(time.Minute)
		all, _ := c.list(r, kinds.ConfigMap, store.Filter{})
		assert.Len(c.t, all, 2)
	})
}

func TestNoGapWhileAnObjectChangesItsSourceOrItsDefinition(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.withTeams(1)
		r := c.start(roomy, 300*time.Millisecond)
		i := c.inform(r, kinds.ConfigMap, store.Filter{})

		// The definition is seen before the source that was created for it.
		c.define("", "app", strings.Replace(layered, "base", "next", 1))
		time.Sleep(20 * time.Millisecond)
		c.put(input.ConfigMaps, "platform", "next", `data: {level: warn}`)
		c.settle()
		assert.Equal(c.t, []string{"MODIFIED team-0/app"}, i.take())

		c.put(input.ConfigMaps, "team-0", "own", `data: {level: own}`)
		loser := c.define("team-0", "app", `sources: [{name: own}]`)
		c.settle()
		assert.Equal(c.t, []string{v1alpha1.ReasonNameConflict}, c.reasons(r, loser))
		assert.Empty(c.t, i.take())

		c.undefine("", "app")
		time.Sleep(200 * time.Millisecond)
		assert.Equal(c.t, map[string]string{"level": "warn"}, c.data(r, "team-0", "app"))
		c.settle()
		assert.Equal(c.t, []string{"DELETED team-0/app", "ADDED team-0/app"}, i.take(), "it has another UID")
		assert.Equal(c.t, map[string]string{"level": "own"}, c.data(r, "team-0", "app"))
	})
}

func TestNothingIsRemovedWhileInputsReturnFromAnOutage(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.withTeams(1)
		r := c.start(roomy, 0)
		i := c.inform(r, kinds.ConfigMap, store.Filter{})

		r.sources.setSyncState(informer.SyncState{Loaded: true, Settling: true})
		c.define("", "app", strings.Replace(layered, "base", "next", 1))
		time.Sleep(3 * time.Second)
		c.put(input.ConfigMaps, "platform", "next", `data: {level: warn}`)
		r.sources.setSyncState(informer.SyncState{Loaded: true, Current: true, Since: time.Now()})
		c.settle()
		assert.Equal(c.t, []string{"MODIFIED team-0/app"}, i.take())
	})
}

func TestAReplicaThatIsCutOffAsksForPatienceRatherThanARelist(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.withTeams(1)
		healthy, cut := c.start(roomy, 0), c.start(roomy, 0)
		c.settle()
		cut.lagging = true
		cut.sources.setSyncState(informer.SyncState{Loaded: true})
		c.setNamespace("team-new", nil)
		c.settle()
		i := c.inform(healthy, kinds.ConfigMap, store.Filter{})

		_, err := cut.Watch(c.t.Context(), kinds.ConfigMap, store.WatchOptions{ResourceVersion: i.version})
		assert.True(c.t, apierrors.IsTooManyRequests(err), "got %v", err)

		cut.catchUp()
		cut.sources.setSyncState(informer.SyncState{Loaded: true, Current: true, Since: time.Now()})
		i.watch(cut)
		c.settle()
		assert.Len(c.t, i.state(), 2)
		assert.Empty(c.t, i.take())
	})
}

func TestTheNewestProjectionsOverALimitFail(t *testing.T) {
	const served, refused = v1alpha1.ReasonServed, v1alpha1.ReasonLimitExceeded
	for name, limits := range map[string]engine.Limits{
		"count": {Projections: 2, Bytes: 1 << 20},
		"bytes": {Projections: 9, Bytes: 2500},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, func(c *cluster) {
				c.setNamespace("team", nil)
				c.setNamespace("other", nil)
				r := c.start(limits, 0)
				spec := fmt.Sprintf(`sources: [{inline: {text: %s}}]`, strings.Repeat("x", 1000))
				var keys []engine.Key
				for _, name := range []string{"oldest", "middle", "last"} {
					keys = append(keys, c.define("team", name, spec))
					c.settle()
				}
				keys = append(keys, c.define("other", "fine", spec))
				c.settle()
				assert.Equal(c.t, []string{served, served, refused, served}, c.reasons(r, keys...))

				restarted := c.start(limits, 0)
				c.settle()
				assert.Equal(c.t, c.reasons(r, keys...), c.reasons(restarted, keys...))
				explanation, err := r.Explain(c.t.Context(), kinds.ConfigMap, "team", "last")
				require.NoError(c.t, err)
				assert.Equal(c.t, refused, explanation.Reason)

				c.undefine("team", "oldest")
				c.settle()
				assert.Equal(c.t, []string{served, served, served}, c.reasons(r, keys[1:]...))
			})
		})
	}
}

func TestAReportStaysSmall(t *testing.T) {
	inCluster(t, func(c *cluster) {
		key := c.withTeams(10_000)
		c.remove(input.ConfigMaps, "platform", "base")
		r := c.start(roomy, 0)
		c.settle()
		report, known := r.Report(key)
		require.True(c.t, known)
		assert.EqualValues(c.t, 10_000, report.Failing)
		require.Len(c.t, report.Failures, 10)
		assert.Equal(c.t, "team-0", report.Failures[0].Namespace)
	})
}

func TestSourcesAreKeptOnlyWhileADefinitionReadsThem(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.withTeams(2)
		c.put(input.ConfigMaps, "team-1", "overrides", `data: {}`)
		r := c.start(roomy, 0)
		retained := func() sets.Set[source.Ref] {
			time.Sleep(time.Minute)
			r.sources.mu.Lock()
			defer r.sources.mu.Unlock()
			return r.sources.retained
		}
		kind := input.ConfigMaps.GroupVersionKind
		assert.Equal(c.t, sets.New(
			source.Ref{Kind: kind},
			source.Ref{Kind: kind, Namespace: "platform", Name: "base"},
			source.Ref{Kind: kind, Namespace: "team-1", Name: "overrides"},
		), retained())

		c.undefine("", "app")
		assert.Empty(c.t, retained())
	})
}

func TestCheckShare(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.withTeams(0)
		r := c.start(roomy, 0)
		c.settle()
		for spec, want := range map[string]string{
			`source: {resource: configmaps, name: base}`:                           "",
			`source: {resource: configmaps}`:                                       "",
			`source: {resource: virtualconfigmaps, group: virtual.kubemirage.dev}`: "",
			`source: {resource: configmaps, name: absent}`:                         v1alpha1.ReasonSourceNotFound,
			`source: {resource: configmap}`:                                        v1alpha1.ReasonKindNotServed,
		} {
			failure, err := r.CheckShare(c.share("platform", "share", spec))
			require.NoError(c.t, err)
			got := ""
			if failure != nil {
				got = failure.Reason
			}
			assert.Equal(c.t, want, got, spec)
		}
	})
}

func TestANewKindIsNotDeniedBeforeItsDefinitionsAreResolved(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.setNamespace("team", nil)
		c.define("team", "main", `{sources: [{inline: {host: db}}], virtual: {kind: Database, group: platform.example.com}}`)
		r := c.start(roomy, 0)
		c.settle()

		// Workers rest while the syncState settles.
		r.sources.setSyncState(informer.SyncState{Loaded: true, Settling: true})
		kind := databaseKind(c.t, "*")
		c.setKinds(kind)
		_, getErr := r.Get(c.t.Context(), kind, "team", "main")
		_, listErr := r.List(c.t.Context(), kind, store.ListOptions{Filter: store.Filter{Namespace: "team"}})
		assert.True(c.t, apierrors.IsTooManyRequests(getErr), "got %v", getErr)
		assert.True(c.t, apierrors.IsTooManyRequests(listErr), "got %v", listErr)
	})
}

func TestOneNamespacesBacklogHoldsUpTheReadersOfAllOnlyForAWhile(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.setNamespace("slow", nil)
		r := c.start(roomy, 0)
		c.settle()
		kind := databaseKind(c.t, "*")
		r.sources.setSyncState(informer.SyncState{Loaded: true, Settling: true})
		c.define("slow", "main", `{sources: [{inline: {host: db}}], virtual: {kind: Database, group: platform.example.com}}`)
		c.setKinds(kind)
		_, err := r.List(c.t.Context(), kind, store.ListOptions{})
		assert.True(c.t, apierrors.IsTooManyRequests(err), "got %v", err)

		time.Sleep(time.Minute)
		_, err = r.List(c.t.Context(), kind, store.ListOptions{})
		assert.NoError(c.t, err)
		_, err = r.List(c.t.Context(), kind, store.ListOptions{Filter: store.Filter{Namespace: "slow"}})
		assert.True(c.t, apierrors.IsTooManyRequests(err), "got %v", err)
	})
}
