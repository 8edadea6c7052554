package router

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/endpoints/filters"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/server/mux"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/kubemirage/kubemirage/internal/model/kinds"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
	"github.com/kubemirage/kubemirage/pkg/registry"
)

// ticking has every object that is asked for, and its watches send one event for each tick.
type ticking struct {
	registry.Reader
	ticks chan struct{}
}

func (ticking) Get(_ context.Context, namespace, name string) (runtime.Object, error) {
	return &virtual.VirtualResource{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}, nil
}

func (r ticking) Watch(context.Context, registry.WatchOptions) (registry.Stream, error) {
	return r, nil
}

func (r ticking) Next(ctx context.Context) (registry.Event, error) {
	select {
	case <-r.ticks:
		return registry.Event{Type: watch.Added, Object: &virtual.VirtualResource{}}, nil
	case <-ctx.Done():
		return registry.Event{}, ctx.Err()
	}
}

func (ticking) Stop() {}

type fixture struct {
	*Router
	t     *testing.T
	url   string
	ready atomic.Bool
	ticks chan struct{}
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, ticks: make(chan struct{}, 1)}
	f.ready.Store(true)
	f.Router = &Router{
		Serializer: scheme.Codecs,
		Reader:     func(*kinds.Kind) registry.Reader { return ticking{ticks: f.ticks} },
		Ready:      f.ready.Load,
		Routed:     func(gv schema.GroupVersion) bool { return gv.Group == "leaving.example.com" },
	}
	paths := mux.NewPathRecorderMux("test")
	f.Install(paths)
	server := httptest.NewServer(filters.WithRequestInfo(paths, &request.RequestInfoFactory{APIPrefixes: sets.NewString("apis")}))
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

// open returns a response whose body is still to be read.
func (f *fixture) open(path string) (int, io.Reader) {
	req, err := http.NewRequestWithContext(f.t.Context(), http.MethodGet, f.url+path, nil)
	require.NoError(f.t, err)
	response, err := http.DefaultClient.Do(req)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { response.Body.Close() })
	return response.StatusCode, response.Body
}

func (f *fixture) get(path string) (int, string) {
	code, body := f.open(path)
	text, err := io.ReadAll(body)
	require.NoError(f.t, err)
	return code, string(text)
}

func kind(name string) *kinds.Kind {
	return &kinds.Kind{GroupKind: schema.GroupKind{Group: "a.example.com", Kind: name}, Plural: strings.ToLower(name) + "s"}
}

func group(versions string, served ...*kinds.Kind) []Group {
	return []Group{{Name: "a.example.com", Versions: strings.Split(versions, ","), Kinds: served}}
}

func TestNothingIsMissingWhileStarting(t *testing.T) {
	f := newFixture(t)
	expect := func(want int) {
		for _, path := range []string{
			"/apis", "/apis/a.example.com", "/apis/a.example.com/v1", "/apis/a.example.com/v1/namespaces/n/cats/tom",
			"/openapi/v2", "/openapi/v3", "/openapi/v3/apis/a.example.com/v1",
		} {
			code, body := f.get(path)
			assert.Equal(t, want, code, "%s: %s", path, body)
		}
	}
	expect(http.StatusTooManyRequests)
	f.ready.Store(false)
	f.Publish(group("v1", kind("Cat")))
	expect(http.StatusTooManyRequests)
	f.ready.Store(true)
	expect(http.StatusOK)
}

func TestWhatIsNotServed(t *testing.T) {
	f := newFixture(t)
	f.Publish(group("v1", kind("Cat")))
	for path, want := range map[string]int{
		"/apis/a.example.com/v1/dogs":             http.StatusNotFound,
		"/apis/b.example.com":                     http.StatusNotFound,
		"/apis/b.example.com/v1":                  http.StatusTooManyRequests,
		"/apis/a.example.com/v2/cats":             http.StatusTooManyRequests,
		"/apis/leaving.example.com/v1":            http.StatusOK,
		"/apis/leaving.example.com/v1/cats":       http.StatusNotFound,
		"/openapi/v3/apis/leaving.example.com/v1": http.StatusOK,
		"/openapi/v3/api/v1":                      http.StatusNotFound,
	} {
		code, body := f.get(path)
		assert.Equal(t, want, code, "%s: %s", path, body)
	}
}

func TestDiscoveryOnlyDescribesKindsAndServesNoObject(t *testing.T) {
	f := newFixture(t)
	f.DiscoveryOnly = true
	f.Publish(group("v1", kind("Cat")))
	code, body := f.get("/apis/a.example.com/v1")
	assert.Equal(t, http.StatusOK, code)
	assert.Contains(t, body, `"cats"`)
	for _, path := range []string{"cats", "cats?watch=true", "namespaces/n/cats/tom", "namespaces/n/cats/tom/explanation"} {
		code, body := f.get("/apis/a.example.com/v1/" + path)
		assert.Equal(t, http.StatusNotFound, code, path)
		assert.Contains(t, body, "--copies-only", path)
	}
}

func TestBothFormsOfDiscoveryFollowChanges(t *testing.T) {
	f := newFixture(t)
	for _, legacy := range []bool{false, true} {
		client := discovery.NewDiscoveryClientForConfigOrDie(&rest.Config{Host: f.url})
		client.UseLegacyDiscovery = legacy
		discover := func() (preferred string, found []string) {
			groups, lists, err := client.ServerGroupsAndResources()
			require.NoError(t, err)
			// client-go returns the lists in a map's order; the server's order is that of the group's versions.
			served := groups[len(groups)-1]
			require.Len(t, lists, len(served.Versions))
			for _, version := range served.Versions {
				i := slices.IndexFunc(lists, func(list *metav1.APIResourceList) bool { return list.GroupVersion == version.GroupVersion })
				require.NotEqual(t, -1, i, version.GroupVersion)
				for _, r := range lists[i].APIResources {
					assert.Empty(t, r.Categories)
					found = append(found, version.GroupVersion+" "+r.Name+" "+r.Kind+" "+strings.Join(r.Verbs, ","))
				}
			}
			return served.PreferredVersion.Version, found
		}

		f.Publish(group("v1", kind("Cat")))
		_, found := discover()
		assert.Equal(t, []string{"a.example.com/v1 cats Cat get,list,watch", "a.example.com/v1 cats/explanation Explanation get"}, found)

		f.Publish(group("v2,v1beta1", kind("Dog")))
		preferred, found := discover()
		assert.Equal(t, "v2", preferred)
		assert.Equal(t, []string{
			"a.example.com/v2 dogs Dog get,list,watch", "a.example.com/v2 dogs/explanation Explanation get",
			"a.example.com/v1beta1 dogs Dog get,list,watch", "a.example.com/v1beta1 dogs/explanation Explanation get",
		}, found)
	}
}

func TestOpenAPIFollowsChanges(t *testing.T) {
	f := newFixture(t)
	for served, gone := range map[string]string{"Cat": "Dog", "Dog": "Cat"} {
		f.Publish(group("v1", kind(served)))
		for _, path := range []string{"/openapi/v2", "/openapi/v3/apis/a.example.com/v1"} {
			_, body := f.get(path)
			assert.Contains(t, body, `"com.example.a.v1.`+served+`"`, path)
			assert.NotContains(t, body, "com.example.a.v1."+gone, path)
		}
	}
	var root struct{ Paths map[string]json.RawMessage }
	_, body := f.get("/openapi/v3")
	require.NoError(t, json.Unmarshal([]byte(body), &root))
	assert.Equal(t, []string{"apis/a.example.com/v1"}, slices.Collect(maps.Keys(root.Paths)))
}

func TestAChangeEndsOnlyThatKindsWatches(t *testing.T) {
	f := newFixture(t)
	kept := kind("Cat")
	f.Publish(group("v2,v1", kept, kind("Dog"), kind("Eel")))
	watches := map[string]io.Reader{}
	for _, path := range []string{"v2/cats", "v1/cats", "v2/dogs", "v2/eels"} {
		var code int
		code, watches[path] = f.open("/apis/a.example.com/" + path + "?watch=true")
		require.Equal(t, http.StatusOK, code)
	}

	f.Publish(group("v2", kept, kind("Dog"), kind("Fox")))
	for _, path := range []string{"v1/cats", "v2/dogs", "v2/eels"} {
		rest, err := io.ReadAll(watches[path])
		require.NoError(t, err, path)
		assert.Empty(t, string(rest), path)
	}
	f.ticks <- struct{}{}
	var event metav1.WatchEvent
	require.NoError(t, json.NewDecoder(watches["v2/cats"]).Decode(&event))
	assert.Equal(t, "ADDED", event.Type)
}
