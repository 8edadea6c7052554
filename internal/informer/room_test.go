package informer

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/kubemirage/kubemirage/internal/budget"
)

func TestAnObjectWithoutRoomIsAStubUntilThereIsRoom(t *testing.T) {
	ledger := budget.NewLedger(budget.Limits{Server: 1 << 20, Namespace: 150})
	var veto error
	i := New(Config[string]{
		ListWatch: &cache.ListWatch{ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
			assert.Equal(t, "metadata.name=b,metadata.namespace=team", options.FieldSelector)
			return &corev1.PodList{Items: []corev1.Pod{*pod("b", "x", "1")}}, nil
		}},
		Reduce: func(metav1.Object) *string { return new("whole") },
		Room: &Room[string]{
			Ledger: ledger, Cost: func(*string) int64 { return 100 },
			Stub: func(*string, error) *string { return new("stub") }, Veto: func(*string) error { return veto },
		},
	})
	require.NoError(t, i.Store().Replace([]any{pod("a", "x", "1"), pod("b", "x", "1")}, ""))
	require.NoError(t, i.Store().Update(pod("a", "x", "2")))
	ledger.Retry()
	assert.Equal(t, []string{"whole", "stub"}, []string{*i.Get("team", "a"), *i.Get("team", "b")})

	require.NoError(t, i.Store().Delete(pod("a", "x", "2")))
	veto = errors.New("not here")
	ledger.Retry()
	assert.Equal(t, "stub", *i.Get("team", "b"))
	veto = nil
	ledger.Retry()
	assert.Equal(t, "whole", *i.Get("team", "b"))

	// A list that breaks off has taken room for objects that are never stored.
	_, err := i.Store().Transformer()(pod("c", "x", "3"))
	require.NoError(t, err)
	require.NoError(t, i.Store().Replace(nil, ""))
	held, _, waiting := ledger.Usage()
	assert.Zero(t, held)
	assert.Zero(t, waiting)
}
