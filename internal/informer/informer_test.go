package informer

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

func pod(name, uid, version string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name, UID: types.UID(uid), ResourceVersion: version}}
}

func TestAListReportsOnlyWhatDiffers(t *testing.T) {
	var changes []string
	text := func(value *string) string {
		if value == nil {
			return "none"
		}
		return *value
	}
	i := New(Config[string]{
		Reduce: func(o metav1.Object) *string { return new(fmt.Sprint(o.GetName(), o.GetUID(), o.GetResourceVersion())) },
		Index:  func(value *string) []string { return []string{(*value)[:1]} },
		Changed: func(before, after *string, isInitial bool) {
			changes = append(changes, fmt.Sprint(text(before), " ", text(after), " ", isInitial))
		},
	})
	require.NoError(t, i.Store().Replace([]any{pod("a", "x", "1"), pod("b", "x", "1"), pod("c", "x", "1"), pod("d", "x", "1")}, ""))
	assert.Equal(t, []string{"none ax1 true", "none bx1 true", "none cx1 true", "none dx1 true"}, changes)
	assert.True(t, i.Synced())

	changes = nil
	reduced, err := i.Store().Transformer()(pod("e", "x", "2"))
	require.NoError(t, err)
	require.NoError(t, i.Store().Replace([]any{pod("a", "x", "1"), pod("b", "x", "2"), pod("c", "y", "1"), reduced}, ""))
	assert.Equal(t, []string{"bx1 bx2 false", "cx1 cy1 false", "none ex2 false", "dx1 none false"}, changes)
	assert.Equal(t, new("cy1"), i.Get("team", "c"))
	assert.Equal(t, []*string{new("ex2")}, i.Indexed("e"))
	assert.Empty(t, i.Indexed("d"))
}

// failing answers every list and watch with err, until it is told to work.
type failing struct {
	err   error
	works atomic.Bool
	lists atomic.Int32
}

func (f *failing) ListWithContext(context.Context, metav1.ListOptions) (runtime.Object, error) {
	if f.lists.Add(1); !f.works.Load() {
		return nil, f.err
	}
	return &corev1.PodList{Items: []corev1.Pod{*pod("a", "x", "1")}}, nil
}

func (f *failing) WatchWithContext(context.Context, metav1.ListOptions) (watch.Interface, error) {
	return watch.NewFake(), nil
}

func (*failing) IsWatchListSemanticsUnSupported() bool { return true }

var _ cache.ListerWatcherWithContext = &failing{}

func TestOnlyARefusalOfAnOptionalResourceIsRetriedSlowly(t *testing.T) {
	refusal := apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New("no"))
	outage := &url.Error{Op: "Get", Err: errors.New("no route")}
	for name, c := range map[string]struct {
		err              error
		optional, isSlow bool
	}{
		"required, refused": {err: refusal},
		"optional, outage":  {err: outage, optional: true},
		"optional, refused": {err: refusal, optional: true, isSlow: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			var running sync.WaitGroup
			defer running.Wait()
			cluster, group := &failing{err: c.err}, &Group{}
			i := Start(t.Context(), &running, Config[corev1.Pod]{
				Resource: corev1.Resource("pods"), ListWatch: cluster, Example: &corev1.Pod{}, Optional: c.optional, Group: group,
			})
			defer i.Stop()
			time.Sleep(time.Minute)
			assert.Equal(t, c.isSlow, cluster.lists.Load() < 10, name)
			assert.Equal(t, apierrors.IsForbidden(c.err), i.Forbidden(), name)
			assert.Equal(t, "pods", group.State().Down, name)

			cluster.works.Store(true)
			time.Sleep(time.Minute + time.Second)
			assert.True(t, i.Synced() && !i.Forbidden() && group.State().Current, name)
			assert.NotNil(t, i.Get("team", "a"), name)
		})
	}
}
