package store

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestPagesShowOneStateOnAnyReplica(t *testing.T) {
	inTime(t, func(t *testing.T) {
		first, second := newCurrentTable(), newCurrentTable()
		write(first, "x", 1, "b", "a", "c")
		write(first, "y", 2, "a", "c")
		// The second comes to the same content by another way.
		write(second, "y", 9, "a", "c", "d")
		write(second, "x", 1, "a", "b", "c")
		write(second, "y", 2, "a", "c")
		write(second, "y", 0, "d")

		page, objects := list(t, first, ListOptions{Limit: 2})
		assert.Equal(t, []string{"a/x=1", "a/y=2"}, objects)
		assert.EqualValues(t, 3, *page.Remaining)
		for _, table := range []*Table{first, second} {
			write(table, "x", 0, "b")
			write(table, "x", 3, "bb", "c")
		}

		next, objects := list(t, second, ListOptions{Limit: 2, Continue: page.Continue})
		assert.Equal(t, []string{"b/x=1", "c/x=1"}, objects)
		last, objects := list(t, first, ListOptions{Limit: 2, Continue: next.Continue})
		assert.Equal(t, []string{"c/y=2"}, objects)
		assert.Empty(t, last.Continue)
		assert.Equal(t, page.ResourceVersion, last.ResourceVersion)

		_, objects = list(t, second, ListOptions{ResourceVersion: page.ResourceVersion, Exact: true, Filter: Filter{Name: "x"}})
		assert.Equal(t, []string{"a/x=1", "b/x=1", "c/x=1"}, objects)
		_, objects = list(t, second, ListOptions{ResourceVersion: page.ResourceVersion, Filter: Filter{Name: "x"}})
		assert.Equal(t, []string{"a/x=1", "bb/x=3", "c/x=3"}, objects)
	})
}

func TestAnExpiredTokenOffersToGoOnInThePresent(t *testing.T) {
	inTime(t, func(t *testing.T) {
		table := newCurrentTable()
		write(table, "x", 1, "a", "b")
		page, _ := list(t, table, ListOptions{Limit: 1})
		write(table, "x", 2, "a", "b")
		time.Sleep(historyAge + time.Second)
		table.Trim()

		_, err := table.List(t.Context(), ListOptions{Continue: page.Continue})
		require.True(t, apierrors.IsResourceExpired(err), "got %v", err)
		status, _ := errors.AsType[*apierrors.StatusError](err)
		_, objects := list(t, table, ListOptions{Continue: status.ErrStatus.Continue})
		assert.Equal(t, []string{"b/x=2"}, objects)
	})
}

func TestMalformedRequests(t *testing.T) {
	inTime(t, func(t *testing.T) {
		table := newCurrentTable()
		write(table, "x", 1, "a", "b")
		page, _ := list(t, table, ListOptions{Limit: 1})
		for _, options := range []ListOptions{
			{ResourceVersion: "abc"}, {ResourceVersion: "-1"}, {ResourceVersion: "9223372036854775808"},
			{Continue: "not base64!"}, {Continue: "e30"}, {Continue: page.Continue, ResourceVersion: page.ResourceVersion},
		} {
			_, err := table.List(t.Context(), options)
			assert.True(t, apierrors.IsBadRequest(err), "%+v gave %v", options, err)
		}

		_, err := table.List(t.Context(), ListOptions{ResourceVersion: cursorVersion(tickAt(time.Now().Add(time.Hour)), 0).String()})
		assert.True(t, apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge), "got %v", err)
	})
}

func TestEachContentHasItsOwnVersion(t *testing.T) {
	inTime(t, func(t *testing.T) {
		table := newCurrentTable()
		contents := map[Version]uint64{}
		var last Version
		for content := range uint64(100) {
			stage(table, "x", content+1, "a")
			time.Sleep(tickLength / 7)
			object, _ := table.Get("a", "x")
			if known, seen := contents[object.Version]; seen {
				require.Equal(t, known, object.Result.Fingerprint)
			}
			require.GreaterOrEqual(t, object.Version, last)
			contents[object.Version], last = object.Result.Fingerprint, object.Version
		}
		table.Flush()
		before, _ := table.Get("a", "x")
		assert.EqualValues(t, 100, before.Result.Fingerprint)

		write(table, "x", 100, "a")
		after, _ := table.Get("a", "x")
		assert.Equal(t, before.Version, after.Version)
	})
}

func TestAWholeListKeepsItsStateWhileItIsRead(t *testing.T) {
	inTime(t, func(t *testing.T) {
		table := newCurrentTable()
		for _, name := range []string{"x", "y", "z"} {
			write(table, name, 1, "a", "b", "c")
		}
		page, want := list(t, table, ListOptions{})
		write(table, "x", 2, "a")
		write(table, "x", 0, "b")
		write(table, "w", 3, "c")

		require.Equal(t, 9, page.Objects.Len())
		for i := range want {
			assert.Equal(t, want[i], describe(page.Objects.At(i)))
		}
		_, now := list(t, table, ListOptions{})
		assert.Equal(t, []string{"a/x=2", "a/y=1", "a/z=1", "b/y=1", "b/z=1", "c/w=3", "c/x=1", "c/y=1", "c/z=1"}, now)
	})
}
