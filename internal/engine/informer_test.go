package engine_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubemirage/kubemirage/internal/engine/store"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
)

// content stands for all that a reader sees of an object but its version.
type content struct {
	UID         types.UID
	Fingerprint uint64
}

// snapshot holds objects by namespace/name.
type snapshot map[string]content

func (s snapshot) put(object store.Object) {
	s[nameOf(object)] = content{object.Meta().UID, object.Result.Fingerprint}
}

func nameOf(object store.Object) string { return object.Namespace.Name + "/" + object.Name() }

func (c *cluster) list(r *replica, kind *kinds.Kind, filter store.Filter) (snapshot, string) {
	page, err := r.List(c.t.Context(), kind, store.ListOptions{Filter: filter})
	require.NoError(c.t, err)
	objects := snapshot{}
	for i := range page.Objects.Len() {
		object := page.Objects.At(i)
		objects.put(object)
	}
	return objects, page.ResourceVersion
}

// watchClient lists once and then follows events, as an informer does. It fails the test on an event that does not fit.
type watchClient struct {
	cluster *cluster
	kind    *kinds.Kind
	filter  store.Filter
	stop    func()

	mu      sync.Mutex
	objects snapshot
	version string
	// events has "TYPE namespace/name" for each event but bookmarks.
	events  []string
	expired bool
}

func (c *cluster) inform(r *replica, kind *kinds.Kind, filter store.Filter) *watchClient {
	i := &watchClient{cluster: c, kind: kind, filter: filter, stop: func() {}}
	i.objects, i.version = c.list(r, kind, filter)
	i.watch(r)
	c.t.Cleanup(func() { i.stop() })
	return i
}

// watch goes on from the last version, on any replica.
func (i *watchClient) watch(r *replica) {
	i.stop()
	t := i.cluster.t
	w, err := r.Watch(t.Context(), i.kind, store.WatchOptions{Filter: i.filter, ResourceVersion: i.version, Bookmarks: true})
	require.NoError(t, err)
	var running sync.WaitGroup
	running.Go(func() { i.follow(w) })
	i.stop = func() {
		w.Stop()
		running.Wait()
	}
}

func (i *watchClient) follow(w *store.Watcher) {
	var last store.Version
	for {
		event, err := w.Next(context.Background())
		if errors.Is(err, io.EOF) {
			return
		}
		i.mu.Lock()
		if i.expired = apierrors.IsResourceExpired(err); err == nil {
			assert.GreaterOrEqual(i.cluster.t, event.Version, last, "a version fell")
			last = event.Version
			i.apply(event)
		}
		i.mu.Unlock()
		if err != nil {
			assert.True(i.cluster.t, apierrors.IsResourceExpired(err), "the watch ended with %v", err)
			return
		}
	}
}

func (i *watchClient) apply(event store.Event) {
	i.version = event.Version.String()
	if event.Type == watch.Bookmark {
		return
	}
	t, name := i.cluster.t, nameOf(event.Object)
	i.events = append(i.events, fmt.Sprint(event.Type, " ", name))
	before, held := i.objects[name]
	assert.Equal(t, event.Type != watch.Added, held, "%s %s", event.Type, name)
	if i.objects.put(event.Object); event.Type == watch.Deleted {
		assert.Equal(t, before, i.objects[name], "a deletion must carry the last content")
		delete(i.objects, name)
	} else if held {
		assert.Equal(t, before.UID, i.objects[name].UID)
		assert.NotEqual(t, before, i.objects[name], "an event for unchanged content")
	}
}

func (i *watchClient) state() snapshot {
	i.mu.Lock()
	defer i.mu.Unlock()
	require.False(i.cluster.t, i.expired, "the watch ended with 410")
	return maps.Clone(i.objects)
}

// take returns the events since the last call.
func (i *watchClient) take() []string {
	i.mu.Lock()
	defer i.mu.Unlock()
	events := i.events
	i.events = nil
	return events
}
