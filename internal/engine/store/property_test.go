package store

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
)

// stageSpread is stage for an audience.
func stageSpread(table *Table, name string, content uint64, namespaces ...string) {
	var members []*input.Namespace
	for _, namespace := range namespaces {
		members = append(members, &input.Namespace{Name: namespace, UID: types.UID(namespace)})
	}
	table.Stage(Batch{Name: name, Definition: "definition", Audience: (*Audience)(nil).Change(nil, members), Result: &resolve.Result{Fingerprint: content, Memory: 1000}})
	table.Commit()
}

// Spreads only save work, so no reader may be able to tell a table that uses them from one that does not.
func TestSpreadsAreInvisible(t *testing.T) {
	inTime(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 0))
		plain, spread := newCurrentTable(), newCurrentTable()
		tables := []*Table{plain, spread}
		truth := map[string]string{}
		type state struct {
			version string
			objects []string
		}
		var states []state
		for range 500 {
			watchers := []*Watcher{open(t, plain, WatchOptions{SendInitialEvents: new(false)}), open(t, spread, WatchOptions{SendInitialEvents: new(false)})}
			// Past the first commit, so that the rest of a burst meets in the next.
			for _, table := range tables {
				stage(table, "clock", uint64(len(states)+1), "a")
			}
			truth["a/clock"] = fmt.Sprint("a/clock=", len(states)+1)
			for range 1 + random.IntN(3) {
				name, content := []string{"x", "y"}[random.IntN(2)], random.Uint64N(4)
				namespaces := strings.Split([]string{"a b c d e", "a b c d e", "a b c d", "c d e", "a", "c", "b e"}[random.IntN(7)], " ")
				if stage(plain, name, content, namespaces...); content == 0 || random.IntN(4) == 0 {
					stage(spread, name, content, namespaces...)
				} else {
					stageSpread(spread, name, content, namespaces...)
				}
				for _, namespace := range namespaces {
					if truth[namespace+"/"+name] = fmt.Sprintf("%s/%s=%d", namespace, name, content); content == 0 {
						delete(truth, namespace+"/"+name)
					}
				}
			}
			want, _, err := drain(watchers[0])
			require.NoError(t, err)
			expect(t, watchers[1], want...)
			watchers[0].Stop()
			watchers[1].Stop()

			page, _ := list(t, plain, ListOptions{})
			states = append(states, state{page.ResourceVersion, slices.Sorted(maps.Values(truth))})
			earlier := states[max(0, len(states)-1-random.IntN(20))]
			require.Equal(t, earlier.objects, pages(t, spread, earlier.version, len(earlier.objects), 1+random.Int64N(5)))
			for _, filter := range []Filter{{}, {Namespace: "c"}, {Name: "x"}} {
				wantPage, want := list(t, plain, ListOptions{Filter: filter})
				gotPage, got := list(t, spread, ListOptions{Filter: filter})
				require.Equal(t, want, got)
				require.Equal(t, wantPage.ResourceVersion, gotPage.ResourceVersion)
				for i := range want {
					require.Equal(t, wantPage.Objects.At(i).Version.tick(), gotPage.Objects.At(i).Version.tick())
				}
			}
		}
		assert.NotEmpty(t, spread.content.spreads)

		w := open(t, spread, WatchOptions{})
		var last Version
		for range len(truth) {
			event, err := w.Next(t.Context())
			require.NoError(t, err)
			require.GreaterOrEqual(t, event.Version, last)
			last = event.Version
			delete(truth, event.Object.Namespace.Name+"/"+event.Object.Name())
		}
		assert.Empty(t, truth)
	})
}

// pages lists an earlier state, which has total objects.
func pages(t *testing.T, table *Table, version string, total int, limit int64) (all []string) {
	for options := (ListOptions{ResourceVersion: version, Exact: true, Limit: limit}); ; {
		page, objects := list(t, table, options)
		if all = append(all, objects...); page.Continue == "" {
			return all
		}
		require.EqualValues(t, total-len(all), *page.Remaining)
		options = ListOptions{Continue: page.Continue, Limit: limit}
	}
}

func TestAChangeToASpreadCostsNothingForEachNamespace(t *testing.T) {
	inTime(t, func(t *testing.T) {
		table := newCurrentTable()
		var namespaces []string
		for i := range 10_000 {
			namespaces = append(namespaces, fmt.Sprint("team-", i))
		}
		stageSpread(table, "x", 1, namespaces...)
		time.Sleep(time.Second)
		before := table.history.bytes
		stageSpread(table, "x", 2, namespaces...)
		assert.Less(t, table.history.bytes-before, 2000)
		assert.Empty(t, table.content.buckets)
		object, _ := table.Get("team-9999", "x")
		assert.Equal(t, "team-9999/x=2", describe(object))
	})
}
