package source

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/util/connrotation"

	"github.com/kubemirage/kubemirage/internal/budget"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// connectTo is SetKubeconfig for a mock.
func (r *Remote) connectTo(server *mockServer) {
	r.setEndpoint(nil, &endpoint{server: &url.URL{Scheme: "https", Host: "mock.invalid"}, transport: server, dialer: connrotation.NewDialer(nil)}, nil)
}

func startRemote(t *testing.T, server *mockServer, namespaces ...string) *Remote {
	r, err := NewRemote(namespaces, budget.New(1<<30, 1<<30))
	require.NoError(t, err)
	r.connectTo(server)
	runInBackground(t, func(ctx context.Context) { r.Run(ctx, func(Change) {}, func() {}) })
	return r
}

func withBase() *mockServer {
	server := newMockServer()
	server.put("configmaps", "platform", "base", "1")
	return server
}

// holdsFor checks four times a second that base is served with this value.
func holdsFor(t *testing.T, duration time.Duration, r *Remote, want string) {
	t.Helper()
	for end := time.Now().Add(duration); time.Now().Before(end); pass(250 * time.Millisecond) {
		value, err := peek(r, input.ConfigMaps, "base")
		require.NoError(t, err)
		require.Equal(t, want, value)
	}
}

func TestAnOutageIsStaleWithinAMinuteAndThenConverges(t *testing.T) {
	for name, outage := range map[string]struct {
		intercept func(*http.Request) int
		reason    string
	}{
		"no answer":          {answer(noAnswer, ""), v1alpha1.ReasonClusterUnreachable},
		"a broken gateway":   {answer(http.StatusBadGateway, ""), v1alpha1.ReasonClusterUnreachable},
		"only errors to us":  {answer(http.StatusInternalServerError, "configmaps"), v1alpha1.ReasonClusterUnreachable},
		"no answer to us":    {answer(noAnswer, "configmaps"), v1alpha1.ReasonClusterUnreachable},
		"a refused token":    {answer(http.StatusUnauthorized, ""), v1alpha1.ReasonCredentialRefused},
		"a withdrawn right":  {answer(http.StatusForbidden, "configmaps"), v1alpha1.ReasonCredentialRefused},
		"not a cluster":      {answer(http.StatusNotFound, ""), v1alpha1.ReasonClusterUnreachable},
		"a redirect, always": {answer(http.StatusFound, ""), v1alpha1.ReasonClusterUnreachable},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := withBase()
				r := startRemote(t, server)
				require.Equal(t, "1", load(t, r, input.ConfigMaps, "base"))
				require.Nil(t, r.Health().Fault)

				server.disturb(outage.intercept)
				server.put("configmaps", "platform", "base", "2")
				holdsFor(t, time.Minute, r, "1")
				assert.True(t, r.Stale(input.ConfigMaps))
				require.NotNil(t, r.Health().Fault)
				assert.Equal(t, outage.reason, r.Health().Fault.Reason)

				server.disturb(nil)
				for end := time.Now().Add(5 * time.Second); r.Stale(input.ConfigMaps); pass(10 * time.Millisecond) {
					require.True(t, time.Now().Before(end), "still stale")
				}
				value, err := peek(r, input.ConfigMaps, "base")
				require.NoError(t, err)
				assert.Equal(t, "2", value, "the value once it is no longer stale")
				assert.Nil(t, r.Health().Fault)
			})
		})
	}
}

func TestARequestThatHangsForGoodIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := withBase()
		hung := map[string]bool{}
		server.disturb(func(request *http.Request) int {
			// The first list, and then the first watch.
			if watch := request.URL.Query().Get("watch"); strings.HasSuffix(request.URL.Path, "/configmaps") && !hung[watch] {
				hung[watch] = true
				return noAnswer
			}
			return 0
		})
		r := startRemote(t, server)
		_, err := peek(r, input.ConfigMaps, "base")
		require.ErrorIs(t, err, input.ErrPending)
		pass(2 * time.Minute)
		server.put("configmaps", "platform", "base", "2")
		pass(time.Second)
		assert.Equal(t, "2", load(t, r, input.ConfigMaps, "base"))
		assert.False(t, r.Stale(input.ConfigMaps))
	})
}

func TestAConnectionThatFailsBetweenAChangeAndItsFetchLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := withBase()
		r := startRemote(t, server)
		require.Equal(t, "1", load(t, r, input.ConfigMaps, "base"))
		server.disturb(answer(noAnswer, "/base"))
		server.put("configmaps", "platform", "base", "2")
		pass(2 * time.Second)

		r.Disconnect(Fault{Reason: v1alpha1.ReasonKubeconfigNotFound})
		pass(2 * time.Second)
		assert.True(t, r.Stale(input.ConfigMaps))
		holdsFor(t, time.Minute, r, "1")
	})
}

func TestAClusterThatWasNeverReachedIsNotEmpty(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := withBase()
		server.disturb(answer(noAnswer, ""))
		r := startRemote(t, server)
		_, err := peek(r, input.ConfigMaps, "base")
		require.ErrorIs(t, err, input.ErrPending)

		pass(firstProbeTimeout)
		_, err = peek(r, input.ConfigMaps, "base")
		require.ErrorIs(t, err, input.ErrUnreachable)
		_, err = r.Kind(widgets.GroupVersionKind)
		require.ErrorIs(t, err, input.ErrUnreachable)

		server.disturb(nil)
		pass(5 * time.Second)
		assert.Equal(t, "1", load(t, r, input.ConfigMaps, "base"))
	})
}

func TestANewKubeconfigIsFollowedWithNoGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := withBase()
		r := startRemote(t, server)
		require.Equal(t, "1", load(t, r, input.ConfigMaps, "base"))
		r.connectTo(server)
		holdsFor(t, time.Minute, r, "1")
		assert.Nil(t, r.Health().Fault)

		// Its versions have nothing to do with the first cluster's.
		other := newMockServer()
		other.put("configmaps", "platform", "new", "1")
		r.connectTo(other)
		pass(5 * time.Second)
		assert.Equal(t, "absent", load(t, r, input.ConfigMaps, "base"))
		assert.Equal(t, "1", load(t, r, input.ConfigMaps, "new"))
	})
}

func TestARemoteAsksOnlyForWhatIsUsedInItsNamespaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := withBase()
		server.put("configmaps", "private", "base", "1")
		r := startRemote(t, server, "platform", "other")
		pass(time.Minute)
		assert.Equal(t, []string{"/api"}, server.takeRequests())

		assert.Equal(t, "1", load(t, r, input.ConfigMaps, "base"))
		assert.Subset(t, []string{
			"/api", "/api/v1/namespaces/other/configmaps", "/api/v1/namespaces/platform/configmaps", "/api/v1/namespaces/platform/configmaps/base",
		}, server.takeRequests())
		found, err := r.Find(input.ConfigMaps, input.Query{Name: "base"})
		require.NoError(t, err)
		assert.Len(t, found, 1)

		server.record(watch.Deleted, "configmaps", "platform", "base", "")
		pass(time.Second)
		assert.Equal(t, "absent", load(t, r, input.ConfigMaps, "base"))
	})
}

func TestAClusterThatAnswersButGivesNoObjectIsNotHealthy(t *testing.T) {
	for name, disturbance := range map[string]func(*http.Request) int{
		"list":  answer(noAnswer, "configmaps"),
		"fetch": answer(http.StatusInternalServerError, "/base"),
	} {
		synctest.Test(t, func(t *testing.T) {
			server := withBase()
			server.disturb(disturbance)
			r := startRemote(t, server)
			var err error
			for range 60 {
				_, err = peek(r, input.ConfigMaps, "base")
				pass(time.Second)
			}
			require.ErrorIs(t, err, input.ErrUnreachable, name)
			assert.Equal(t, unreachable("configmaps cannot be read"), r.Health().Fault, name)

			server.disturb(nil)
			pass(10 * time.Second)
			assert.Equal(t, "1", load(t, r, input.ConfigMaps, "base"), name)
			assert.Nil(t, r.Health().Fault, name)
		})
	}
}

func TestAKindWhoseAPIIsDownIsNotTakenForAbsent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newMockServer()
		server.widgetsDown = true
		r := startRemote(t, server)
		_, err := r.Kind(widgets.GroupVersionKind)
		require.ErrorIs(t, err, input.ErrPending)
		pass(time.Second)
		_, err = r.Kind(widgets.GroupVersionKind)
		assert.ErrorIs(t, err, input.ErrUnreachable)
	})
}
