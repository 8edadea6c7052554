package budget

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRefusal(t *testing.T) {
	const small, large, isNew, isServed = 100, 101, true, false
	limits := Limits{Server: 25_600, Namespace: 8000}
	loaded := func(namespace string, inNamespace, inAll int64, isNew bool) demand {
		return demand{namespace, inNamespace, inAll, inAll, isNew, true}
	}
	for name, tc := range map[string]struct {
		namespace   string
		inNamespace int64
		isNew       bool
		mostInAll   int64
	}{
		"new work of a large namespace": {"team", large, isNew, 19_200},
		"growth in a large namespace":   {"team", large, isServed, 20_800},
		"new work of a small namespace": {"team", small, isNew, 24_000},
		"growth in a small namespace":   {"team", small, isServed, 25_600},
		"an administrator's new work":   {"", 20_000, isNew, 24_000},
	} {
		require.NoError(t, limits.refusal(loaded(tc.namespace, tc.inNamespace, tc.mostInAll, tc.isNew)), name)
		require.ErrorIs(t, limits.refusal(loaded(tc.namespace, tc.inNamespace, tc.mostInAll+1, tc.isNew)), ErrNoRoom, name)
	}
	require.NoError(t, limits.refusal(loaded("", 1<<40, 1<<40, isServed)))
	for most, isNew := range map[int64]bool{8000: isNew, 9000: isServed} {
		require.NoError(t, limits.refusal(loaded("team", most, most, isNew)))
		require.ErrorContains(t, limits.refusal(loaded("team", most+1, most+1, isNew)), "the namespace team may take 8000")
	}
}

func TestTheServerPaysOnceForASharedPartAndEachNamespaceInFull(t *testing.T) {
	l := NewLedger(Limits{Server: 1 << 20, Namespace: 1500})
	l.SetLoaded()
	cost := Cost{Bytes: 10, Shared: []Part{{ID: 1, Bytes: 1000}}}
	a, b := l.NewHold("a", nil), l.NewHold("b", nil)
	require.NoError(t, a.Set(cost, true))
	require.NoError(t, b.Set(cost, true))
	require.ErrorIs(t, l.NewHold("a", nil).Set(cost, true), ErrNoRoom)
	held, _, _ := l.Usage()
	assert.EqualValues(t, 1020, held)
	a.Release()
	held, _, _ = l.Usage()
	assert.EqualValues(t, 1010, held)
}

func TestRoomIsOfferedOnceToWhoeverWaitedLongest(t *testing.T) {
	l := NewLedger(Limits{Server: 1 << 20, Namespace: 100})
	var offered []string
	hold := func(name string) *Hold {
		return l.NewHold("team", func() bool {
			offered = append(offered, name)
			return true
		})
	}
	served := hold("served")
	require.NoError(t, served.Set(Cost{Bytes: 100}, true))
	require.Error(t, hold("too large").Set(Cost{Bytes: 200}, true))
	require.Error(t, hold("first").Set(Cost{Bytes: 60}, true))
	require.Error(t, hold("second").Set(Cost{Bytes: 60}, true))
	l.Retry()
	assert.Empty(t, offered)
	served.Release()
	l.Retry()
	assert.Equal(t, []string{"first"}, offered)
}

func TestWhatWasServedFitsAfterAStartInAnyOrder(t *testing.T) {
	l := NewLedger(Limits{Server: 25_600, Namespace: 25_600})
	for i := range 40 {
		require.NoError(t, l.NewHold(fmt.Sprint("small-", i), nil).Set(Cost{Bytes: 100}, true))
	}
	require.NoError(t, l.NewHold("large", nil).Set(Cost{Bytes: 20_800}, true))
	require.ErrorIs(t, l.NewHold("large", nil).Set(Cost{Bytes: 1}, true), ErrNoRoom)
	require.NoError(t, l.NewHold("last", nil).Set(Cost{Bytes: 100}, true))
}

func TestGrowthThatWasRefusedCanBeUndone(t *testing.T) {
	l := NewLedger(Limits{Server: 1 << 20, Namespace: 800})
	l.SetLoaded()
	h := l.NewHold("team", nil)
	require.NoError(t, h.Set(Cost{Bytes: 800}, true))
	require.NoError(t, h.Set(Cost{Bytes: 900}, false))
	require.ErrorIs(t, h.Set(Cost{Bytes: 901}, false), ErrNoRoom)
	require.NoError(t, h.Set(Cost{Bytes: 900}, true))
}
