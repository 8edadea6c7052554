package source

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2/ktesting"

	"github.com/kubemirage/kubemirage/internal/budget"
	"github.com/kubemirage/kubemirage/internal/informer"
	"github.com/kubemirage/kubemirage/internal/model/input"
)

var widgets = input.Kind{GroupVersionKind: schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}, Resource: "widgets", Namespaced: true}

// reader is a Cache or a Remote.
type reader interface {
	Kind(schema.GroupVersionKind) (input.Kind, error)
	Find(input.Kind, input.Query) ([]*input.Meta, error)
	Object(input.Kind, *input.Meta) (*input.Object, error)
}

// peek returns the value of the object of that name in platform, or "absent".
func peek(r reader, kind input.Kind, name string) (string, error) {
	found, err := r.Find(kind, input.Query{Namespace: "platform", Name: name})
	if err != nil || len(found) == 0 {
		return "absent", err
	}
	object, err := r.Object(kind, found[0])
	if err != nil {
		return "", err
	}
	return object.Content.Go().(map[string]any)["value"].(string), nil
}

// load asks again after each wait for the list and the payload.
func load(t *testing.T, r reader, kind input.Kind, name string) string {
	t.Helper()
	value, err := peek(r, kind, name)
	for tries := 0; errors.Is(err, input.ErrPending) && tries < 2; tries++ {
		pass(time.Second)
		value, err = peek(r, kind, name)
	}
	require.NoError(t, err)
	return value
}

func pass(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

func runInBackground(t *testing.T, run func(context.Context)) {
	_, ctx := ktesting.NewTestContext(t)
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	t.Cleanup(func() {
		cancel()
		running.Wait()
	})
	pass(time.Second)
}

func startCache(t *testing.T, server *mockServer, changed func(Change)) *Cache {
	c, err := newCache(&rest.Config{Host: "https://mock.invalid"}, &http.Client{Transport: server}, budget.New(1<<30, 4<<20))
	require.NoError(t, err)
	runInBackground(t, func(ctx context.Context) { c.Run(ctx, changed) })
	return c
}

// answer makes every request whose path has this text get this code.
func answer(code int, text string) func(*http.Request) int {
	return func(request *http.Request) int {
		if strings.Contains(request.URL.Path, text) {
			return code
		}
		return 0
	}
}

func TestOnlyPayloadsInUseAreFetchedAndHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newMockServer()
		server.put("configmaps", "platform", "used", "1")
		server.put("configmaps", "platform", "unused", "1")
		c := startCache(t, server, func(Change) {})
		server.takeRequests()

		found, err := c.Find(input.ConfigMaps, input.Query{})
		require.NoError(t, err)
		require.Len(t, found, 2)
		assert.Empty(t, found[0].Annotations, "last-applied can hold a whole Secret")
		assert.Equal(t, "1", load(t, c, input.ConfigMaps, "used"))

		pass(2 * keepUnused)
		c.Retain(sets.New(Ref{input.ConfigMaps.GroupVersionKind, "platform", "used"}))
		server.takeRequests()
		server.put("configmaps", "platform", "used", "2")
		server.put("configmaps", "platform", "unused", "2")
		pass(time.Second)
		assert.Equal(t, []string{"/api/v1/namespaces/platform/configmaps/used"}, server.takeRequests())

		c.Retain(nil)
		server.put("configmaps", "platform", "used", "3")
		pass(time.Second)
		assert.Empty(t, server.takeRequests())
	})
}

func TestChangesDuringAnOutageArriveAfterIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newMockServer()
		server.put("configmaps", "platform", "changed", "1")
		server.put("configmaps", "platform", "deleted", "1")
		var announced sync.Map
		c := startCache(t, server, func(change Change) {
			if change.Before != nil && change.Before != change.After {
				announced.Store(change.Before.Name, change.After != nil)
			}
		})
		assert.Equal(t, "1", load(t, c, input.ConfigMaps, "changed"))
		assert.True(t, c.SyncState().Current)

		server.disturb(answer(http.StatusServiceUnavailable, ""))
		server.put("configmaps", "platform", "changed", "2")
		server.put("configmaps", "platform", "changed", "3")
		server.record(watch.Deleted, "configmaps", "platform", "deleted", "")
		pass(time.Minute)
		assert.Equal(t, informer.SyncState{Loaded: true, Since: c.SyncState().Since, Down: "configmaps, secrets"}, c.SyncState())
		assert.Equal(t, "1", load(t, c, input.ConfigMaps, "changed"))

		server.disturb(nil)
		pass(5 * time.Second)
		assert.True(t, c.SyncState().Current)
		assert.Equal(t, "3", load(t, c, input.ConfigMaps, "changed"))
		assert.Equal(t, "absent", load(t, c, input.ConfigMaps, "deleted"))
		for name, want := range map[string]bool{"changed": true, "deleted": false} {
			exists, _ := announced.Load(name)
			assert.Equal(t, want, exists, name)
		}
	})
}

func TestAKindIsWatchedFromWhenItIsOpenedUntilItIsUnused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newMockServer()
		server.put("widgets", "platform", "a", "1")
		server.disturb(answer(http.StatusForbidden, "widgets"))
		c := startCache(t, server, func(Change) {})
		anyVersion := widgets.GroupKind().WithVersion("")
		_, err := c.Kind(anyVersion)
		require.ErrorAs(t, err, new(*input.UnknownKindError))

		server.installWidgets()
		pass(time.Second)
		kind, err := c.Kind(anyVersion)
		require.NoError(t, err)
		require.Equal(t, widgets, kind)
		// The first question starts the watch, whose refusal is held back so that it cannot overtake the answer.
		server.mu.Lock()
		_, err = peek(c, widgets, "a")
		server.mu.Unlock()
		require.ErrorIs(t, err, input.ErrPending)
		pass(time.Second)
		_, err = peek(c, widgets, "a")
		require.ErrorAs(t, err, new(*input.ForbiddenError))

		server.disturb(nil)
		pass(5 * time.Second)
		assert.Equal(t, "1", load(t, c, widgets, "a"))

		pass(2 * keepUnused)
		c.Retain(nil)
		server.takeRequests()
		server.disturb(nil)
		pass(5 * time.Second)
		assert.NotContains(t, server.takeRequests(), "/apis/example.com/v1/widgets")
	})
}

// A starting kube-apiserver refuses everyone until it has loaded its roles.
func TestRefusalsDuringAnOutageWithdrawNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newMockServer()
		server.installWidgets()
		server.put("widgets", "platform", "a", "1")
		c := startCache(t, server, func(Change) {})
		require.Equal(t, "1", load(t, c, widgets, "a"))

		server.disturb(answer(http.StatusServiceUnavailable, ""))
		pass(time.Minute)
		server.disturb(answer(http.StatusForbidden, ""))
		pass(5 * time.Second)
		assert.Equal(t, "1", load(t, c, widgets, "a"))

		// One that outlasts the outage is meant.
		server.disturb(answer(http.StatusForbidden, "widgets"))
		pass(10 * time.Second)
		_, err := peek(c, widgets, "a")
		require.ErrorAs(t, err, new(*input.ForbiddenError))
	})
}

func TestFetchesThatFailedInAnOutageDoNotCountAsRefusals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := withBase()
		c := startCache(t, server, func(Change) {})
		require.Equal(t, "1", load(t, c, input.ConfigMaps, "base"))
		server.disturb(answer(http.StatusServiceUnavailable, "/base"))
		server.put("configmaps", "platform", "base", "2")
		pass(100 * time.Millisecond)
		server.disturb(answer(http.StatusServiceUnavailable, ""))
		pass(time.Minute)
		server.disturb(answer(http.StatusForbidden, ""))
		pass(5 * time.Second)
		_, err := peek(c, input.ConfigMaps, "base")
		require.ErrorIs(t, err, input.ErrPending)
	})
}

func TestARoleThatLacksOnlyWatchIsRefusedSteadily(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newMockServer()
		server.installWidgets()
		server.put("widgets", "platform", "a", "1")
		var changes atomic.Int32
		c := startCache(t, server, func(Change) { changes.Add(1) })
		require.Equal(t, "1", load(t, c, widgets, "a"))
		server.disturb(func(request *http.Request) int {
			if request.URL.Query().Has("watch") {
				return answer(http.StatusForbidden, "widgets")(request)
			}
			return 0
		})
		pass(time.Minute)
		changes.Store(0)
		pass(time.Minute)
		assert.Zero(t, changes.Load())
		_, err := peek(c, widgets, "a")
		require.ErrorAs(t, err, new(*input.ForbiddenError))

		server.disturb(nil)
		pass(5 * time.Second)
		assert.Equal(t, "1", load(t, c, widgets, "a"))
	})
}

func TestASlowConfigMapIsPendingAndNeverAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := withBase()
		c := startCache(t, server, func(Change) {})
		server.disturb(answer(noAnswer, "/configmaps/base"))
		for minutes := range 3 {
			_, err := peek(c, input.ConfigMaps, "base")
			require.ErrorIs(t, err, input.ErrPending)
			assert.Equal(t, minutes > 0, errors.Is(err, input.ErrSlow))
			pass(time.Minute)
		}
	})
}

func TestAWatchThatKeepsComingAndGoingStopsHoldingUpTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newMockServer()
		c := startCache(t, server, func(Change) {})
		server.disturb(func(request *http.Request) int {
			if query := request.URL.Query(); query.Has("watch") && strings.Contains(request.URL.Path, "secrets") {
				return http.StatusForbidden
			}
			return 0
		})
		pass(informer.MaxUnsettled + 5*time.Second)
		for range 20 {
			assert.False(t, c.SyncState().Settling)
			pass(300 * time.Millisecond)
		}
	})
}

func TestAPayloadWithoutRoomIsFetchedAgainOnceThereIsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, large := newMockServer(), strings.Repeat("x", 3<<20)
		server.put("configmaps", "platform", "first", large)
		server.put("configmaps", "platform", "second", large)
		c := startCache(t, server, func(Change) {})
		assert.Len(t, load(t, c, input.ConfigMaps, "first"), len(large))
		_, err := peek(c, input.ConfigMaps, "second")
		require.ErrorIs(t, err, input.ErrPending)
		pass(time.Second)
		_, err = peek(c, input.ConfigMaps, "second")
		require.ErrorIs(t, err, budget.ErrNoRoom)

		pass(2 * keepUnused)
		c.Retain(sets.New(Ref{input.ConfigMaps.GroupVersionKind, "platform", "second"}))
		c.memory.Objects.Retry()
		pass(time.Second)
		assert.Len(t, load(t, c, input.ConfigMaps, "second"), len(large))
	})
}

func TestAPendingPayloadOffersItsLastState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newMockServer()
		server.put("configmaps", "platform", "app", "1")
		c := startCache(t, server, func(Change) {})
		assert.Equal(t, "1", load(t, c, input.ConfigMaps, "app"))
		server.disturb(answer(noAnswer, "/configmaps/app"))
		pass(5 * time.Second)
		changed := time.Now()
		for _, value := range []string{"2", "3"} {
			server.put("configmaps", "platform", "app", value)
			pass(time.Second)
		}

		_, err := peek(c, input.ConfigMaps, "app")
		require.ErrorIs(t, err, input.ErrPending)
		superseded, _ := errors.AsType[*input.SupersededError](err)
		assert.Equal(t, "1", superseded.Object.Content.Get("value").Text())
		assert.Equal(t, changed, superseded.CurrentUntil)
	})
}

func TestAVouchedPayloadIsNotItsNamespacesToPayFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, large := newMockServer(), strings.Repeat("x", 3<<20)
		server.put("configmaps", "platform", "first", large)
		server.put("configmaps", "platform", "second", large)
		c := startCache(t, server, func(Change) {})
		load(t, c, input.ConfigMaps, "first")
		c.Vouch(input.ConfigMaps, &input.Meta{Namespace: "platform", Name: "first"})
		assert.Len(t, load(t, c, input.ConfigMaps, "second"), len(large))
	})
}
