package engine_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubemirage/kubemirage/internal/budget"
	"github.com/kubemirage/kubemirage/internal/compat/translate"
	"github.com/kubemirage/kubemirage/internal/engine"
	"github.com/kubemirage/kubemirage/internal/engine/store"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

func TestAChangeToASharedResultIsResolvedOnce(t *testing.T) {
	inCluster(t, func(c *cluster) {
		r := c.start(roomy, 0)
		c.withTeams(50)
		c.put(input.ConfigMaps, "team-7", "overrides", `data: {own: "1"}`)
		c.put(input.ConfigMaps, "team-8", "overrides", `data: {own: "1"}`)
		c.settle()
		// Both of these rejoin the others.
		c.setNamespace("team-new", nil)
		c.remove(input.ConfigMaps, "team-8", "overrides")
		c.settle()
		r.sources.takeAsked()

		c.put(input.ConfigMaps, "platform", "base", `data: {level: warn}`)
		c.settle()
		assert.Equal(c.t, 3, r.sources.takeAsked()[objectKey{input.ConfigMaps, "platform", "base"}], "once for all, and twice for team-7")
		assert.Equal(c.t, map[string]string{"level": "warn", "own": "1"}, c.data(r, "team-7", "app"))
		for _, namespace := range []string{"team-0", "team-8", "team-new"} {
			assert.Equal(c.t, map[string]string{"level": "warn"}, c.data(r, namespace, "app"))
		}
	})
}

func TestACostlyOverrideSlowsOnlyItsNamespace(t *testing.T) {
	inCluster(t, func(c *cluster) {
		key := c.withTeams(200)
		r := c.start(roomy, 0)
		c.settle()
		r.sources.slowDown(objectKey{input.ConfigMaps, "team-1", "overrides"}, 20*time.Second)
		c.put(input.ConfigMaps, "team-1", "overrides", `data: {own: costly}`)
		c.settle()

		c.put(input.ConfigMaps, "team-2", "overrides", `data: {own: cheap}`)
		c.put(input.ConfigMaps, "platform", "base", `data: {level: warn}`)
		c.settle()
		assert.Equal(c.t, map[string]string{"level": "info"}, c.data(r, "team-1", "app"))
		assert.Equal(c.t, map[string]string{"level": "warn", "own": "cheap"}, c.data(r, "team-2", "app"))
		assert.Equal(c.t, map[string]string{"level": "warn"}, c.data(r, "team-3", "app"))
		assert.Equal(c.t, []string{v1alpha1.ReasonServed}, c.reasons(r, key))
		_, err := r.List(c.t.Context(), kinds.ConfigMap, store.ListOptions{Filter: store.Filter{Namespace: "team-2"}, ResourceVersion: "1"})
		require.NoError(c.t, err, "another namespace is caught up")

		time.Sleep(time.Minute)
		assert.Equal(c.t, map[string]string{"level": "warn", "own": "costly"}, c.data(r, "team-1", "app"))
	})
}

func TestHeavyMergesTakeTurnsAndLeaveOthersAlone(t *testing.T) {
	inCluster(t, func(c *cluster) {
		r := c.start(roomy, 0)
		var keys []engine.Key
		for i := range 10 {
			namespace := fmt.Sprint("heavy-", i)
			c.setNamespace(namespace, nil)
			c.put(input.ConfigMaps, namespace, "commas", "data: {text: '"+strings.Repeat(",", 300_000)+"'}")
			c.put(input.ConfigMaps, namespace, "last", "data: {}")
			r.sources.slowDown(objectKey{input.ConfigMaps, namespace, "last"}, 10*time.Second)
			keys = append(keys, c.define(namespace, "app", "sources: [{name: commas}, {name: last}]"))
		}
		c.setNamespace("team", nil)
		c.define("team", "app", "sources: [{inline: {a: b}}]")
		time.Sleep(35 * time.Second)

		assert.Equal(c.t, map[string]string{"a": "b"}, c.data(r, "team", "app"))
		assert.Equal(c.t, 1+3, r.Stats().Results[v1alpha1.ReasonServed], "one at a time")
		time.Sleep(70 * time.Second)
		assert.NotContains(c.t, c.reasons(r, keys...), v1alpha1.ReasonLimitExceeded)
	})
}

func TestTheNewestResultsWithoutRoomFailAndTheRestStay(t *testing.T) {
	const served, refused = v1alpha1.ReasonServed, v1alpha1.ReasonLimitExceeded
	for name, limits := range map[string]budget.Limits{
		"the namespace's": {Server: 1 << 30, Namespace: 250 << 10},
		"the server's":    {Server: 350 << 10, Namespace: 1 << 30},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, func(c *cluster) {
				c.memory = limits
				r := c.start(roomy, 0)
				r.memory.SetLoaded()
				c.setNamespace("greedy", nil)
				c.setNamespace("team", nil)
				define := func(name, letter string) engine.Key {
					defer c.settle()
					return c.define("greedy", name, "sources: [{inline: {text: "+strings.Repeat(letter, 100<<10)+"}}]")
				}
				keys := []engine.Key{define("first", "a"), define("second", "b"), define("third", "c")}
				keys = append(keys, c.define("team", "small", "sources: [{inline: {a: b}}]"))
				define("first", "d")
				require.Equal(c.t, []string{served, served, refused, served}, c.reasons(r, keys...))
				_, err := r.Get(c.t.Context(), kinds.ConfigMap, "greedy", "third")
				require.ErrorContains(c.t, err, budget.ErrNoRoom.Error())

				c.undefine("greedy", "second")
				c.settle()
				r.memory.Retry()
				c.settle()
				assert.Equal(c.t, []string{served}, c.reasons(r, keys[2]))
				_, _, waiting := r.memory.Usage()
				assert.Zero(c.t, waiting)
			})
		})
	}
}

func TestAPushIsChargedToItsSourcesNamespace(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.memory.Namespace, c.honored = 16<<20, translate.Options{Tools: []string{"replicator"}, PushFrom: []string{"*"}}
		r := c.start(roomy, 0)
		r.memory.SetLoaded()
		for _, namespace := range []string{"a", "pusher", "victim"} {
			c.setNamespace(namespace, nil)
		}
		c.settle()
		// JSON makes 4.8 MB of each.
		for i := range 5 {
			c.put(input.ConfigMaps, "pusher", fmt.Sprint("push-", i),
				fmt.Sprintf(`{metadata: {annotations: {replicator.v1.mittwald.de/replicate-to: "a,victim"}}, data: {text: "%d%s"}}`, i, strings.Repeat("<", 800_000)))
			c.settle()
		}
		assert.Equal(c.t, 2*2, r.Stats().Results[v1alpha1.ReasonLimitExceeded])
		key := c.define("victim", "own", "sources: [{inline: {text: '"+strings.Repeat("<", 800_000)+"'}}]")
		c.settle()
		assert.Equal(c.t, []string{v1alpha1.ReasonServed}, c.reasons(r, key))
	})
}

func TestSourcesThatAreEditedWithoutPauseDoNotFreezeTheirResult(t *testing.T) {
	inCluster(t, func(c *cluster) {
		const sources = 7
		edit := func(i int) {
			c.put(input.ConfigMaps, "team", fmt.Sprint("s", i%sources), fmt.Sprintf(`data: {s%d: "%d"}`, i%sources, i))
		}
		c.setNamespace("team", nil)
		for i := range sources {
			edit(i)
		}
		c.define("team", "app", "sources: [{selector: {}}]")
		r := c.start(roomy, 150*time.Millisecond)
		c.settle()
		r.sources.mu.Lock()
		r.sources.superseded = map[objectKey]*input.SupersededError{}
		r.sources.mu.Unlock()
		// Some source is always being fetched.
		for i := sources; i < 100; i++ {
			edit(i)
			time.Sleep(100 * time.Millisecond)
		}
		shown, err := strconv.Atoi(c.data(r, "team", "app")["s0"])
		require.NoError(c.t, err)
		assert.Greater(c.t, shown, 85)
	})
}
