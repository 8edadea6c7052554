package store

import (
	"context"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
)

func TestWatchThroughAFilter(t *testing.T) {
	inTime(t, func(t *testing.T) {
		table := newCurrentTable()
		odd := Filter{Namespace: "a", Match: func(object Object) bool { return object.Result.Fingerprint%2 == 1 }}
		w := open(t, table, WatchOptions{Filter: odd, Bookmarks: true, SendInitialEvents: new(true)})
		expect(t, w, "END")

		write(table, "x", 1, "a", "b")
		write(table, "x", 1, "a")
		write(table, "x", 3, "a")
		write(table, "x", 5, "b")
		write(table, "x", 2, "a")
		write(table, "x", 0, "a")
		expect(t, w, "ADDED a/x=1", "BOOKMARK", "MODIFIED a/x=3", "BOOKMARK", "DELETED a/x=3", "BOOKMARK", "BOOKMARK")

		table.Close()
		_, _, err := drain(w)
		assert.ErrorIs(t, err, io.EOF)
	})
}

func TestABookmarkResumesOnAnotherReplica(t *testing.T) {
	inTime(t, func(t *testing.T) {
		first, second := newCurrentTable(), newCurrentTable()
		w := open(t, first, WatchOptions{Filter: Filter{Namespace: "a"}, Bookmarks: true})
		write(first, "x", 1, "a")
		cursor := expect(t, w, "BOOKMARK", "ADDED a/x=1", "BOOKMARK")

		// The second is a moment behind, and differs in a namespace that is not watched.
		go func() {
			time.Sleep(time.Second)
			write(second, "x", 1, "a", "b")
			write(second, "x", 2, "a")
		}()
		resumed := open(t, second, WatchOptions{Filter: Filter{Namespace: "a"}, ResourceVersion: cursor.String()})
		expect(t, resumed, "MODIFIED a/x=2")
	})
}

func TestAnObjectsVersionReplaysItsWholeCommit(t *testing.T) {
	inTime(t, func(t *testing.T) {
		table := newCurrentTable()
		write(table, "x", 1, "a", "b")
		write(table, "y", 1, "a")
		object, _ := table.Get("a", "x")
		version := object.Version.String()
		expect(t, open(t, table, WatchOptions{ResourceVersion: version}), "ADDED a/x=1", "ADDED b/x=1", "ADDED a/y=1")
		expect(t, open(t, table, WatchOptions{ResourceVersion: version, Filter: Filter{Namespace: "a"}}), "ADDED a/y=1")
	})
}

func TestAVersionThatCannotBePlacedIsGone(t *testing.T) {
	inTime(t, func(t *testing.T) {
		first, second := newCurrentTable(), newCurrentTable()
		write(first, "x", 1, "a")
		write(second, "x", 2, "a")
		page, _ := list(t, first, ListOptions{})
		for _, version := range []string{page.ResourceVersion, page.Objects.At(0).Version.String(), "1"} {
			_, _, err := drain(open(t, second, WatchOptions{ResourceVersion: version}))
			assert.True(t, apierrors.IsResourceExpired(err), "%s gave %v", version, err)
		}
	})
}

func TestAWatcherThatStopsReadingCostsNoHistory(t *testing.T) {
	inTime(t, func(t *testing.T) {
		table := newCurrentTable()
		table.history.limit = 10_000
		write(table, "x", 1, "quiet")
		stalled := open(t, table, WatchOptions{SendInitialEvents: new(false)})
		elsewhere := open(t, table, WatchOptions{SendInitialEvents: new(false), Filter: Filter{Namespace: "quiet"}})
		for content := range uint64(100) {
			write(table, "x", content+1, "a")
		}
		assert.LessOrEqual(t, table.history.bytes, table.history.limit)
		_, _, err := drain(stalled)
		assert.True(t, apierrors.IsResourceExpired(err), "got %v", err)

		write(table, "x", 2, "quiet")
		expect(t, elsewhere, "MODIFIED quiet/x=2")
		stalled.Stop()
		elsewhere.Stop()
		assert.Empty(t, table.readers)
	})
}

func TestAQuietWatchKeepsAUsableCursor(t *testing.T) {
	inTime(t, func(t *testing.T) {
		table := newCurrentTable()
		write(table, "x", 1, "quiet")
		filter := Filter{Namespace: "quiet"}
		w := open(t, table, WatchOptions{Filter: filter, Bookmarks: true})
		expect(t, w, "ADDED quiet/x=1", "BOOKMARK")
		var cursor Version
		for content := range uint64(10) {
			write(table, "x", content+1, "busy")
			event, err := w.Next(t.Context())
			require.NoError(t, err)
			require.Greater(t, event.Version, cursor)
			cursor = event.Version
		}
		write(table, "x", 2, "quiet")
		expect(t, open(t, table, WatchOptions{Filter: filter, ResourceVersion: cursor.String()}), "MODIFIED quiet/x=2")
	})
}

func TestChangesThatASelectorPassesOverStillMoveTheCursor(t *testing.T) {
	inTime(t, func(t *testing.T) {
		table := newCurrentTable()
		w := open(t, table, WatchOptions{Filter: Filter{Name: "other"}, Bookmarks: true})
		expect(t, w, "BOOKMARK")
		write(table, "x", 1, "a")
		write(table, "x", 2, "a")
		page, _ := list(t, table, ListOptions{})
		assert.Equal(t, page.ResourceVersion, expect(t, w, "BOOKMARK").String())
	})
}

func TestOnlyAReaderOfOneNamespaceThatPinsDroppedObjectsIsAborted(t *testing.T) {
	inTime(t, func(t *testing.T) {
		table := newCurrentTable()
		table.history.limit = 10_000
		write(table, "x", 1, "a", "quiet")
		aborted := sets.New[string]()
		abort := func(name string) func() { return func() { aborted.Insert(name) } }
		for _, namespace := range []string{"", "a", "quiet"} {
			filter := Filter{Namespace: namespace}
			list(t, table, ListOptions{Filter: filter, Abort: abort("list of " + namespace)})
			_, err := open(t, table, WatchOptions{Filter: filter, Abort: abort("watch of " + namespace)}).Next(t.Context())
			require.NoError(t, err)
		}
		ended, end := context.WithCancel(t.Context())
		_, err := table.List(ended, ListOptions{Filter: Filter{Namespace: "a"}, Abort: abort("ended list")})
		require.NoError(t, err)
		end()
		prompt := open(t, table, WatchOptions{Filter: Filter{Namespace: "a"}, Abort: abort("prompt watch")})
		for content := range uint64(100) {
			write(table, "x", content+2, "a")
			_, _, err := drain(prompt)
			require.NoError(t, err)
		}
		assert.Equal(t, []string{"list of a", "watch of a"}, sets.List(aborted))
	})
}

func TestTheHistoriesOfAllTablesShareALimit(t *testing.T) {
	inTime(t, func(t *testing.T) {
		const limit = 100_000
		var all atomic.Int64
		for range 10 {
			table := NewTable(nil, &all)
			table.history.limit = limit
			for content := range uint64(100) {
				write(table, "x", content+1, "a")
			}
			assert.NotEmpty(t, table.history.records)
		}
		assert.Less(t, all.Load(), int64(limit*5/2))
	})
}
