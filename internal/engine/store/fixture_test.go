package store

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
)

// inTime runs a test on synctest's clock, some time after the epoch.
func inTime(t *testing.T, test func(*testing.T)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(epoch.AddDate(0, 6, 0)))
		test(t)
	})
}

func newCurrentTable() *Table {
	return NewTable(func(string, time.Time) bool { return true }, &atomic.Int64{})
}

// stage gives an object a content in some namespaces. Content 0 removes it.
func stage(table *Table, name string, content uint64, namespaces ...string) {
	batch := Batch{Name: name, Definition: "definition"}
	var result *resolve.Result
	if content != 0 {
		result = &resolve.Result{Fingerprint: content, Memory: 1000}
	}
	for _, namespace := range namespaces {
		batch.Updates = append(batch.Updates, Update{&input.Namespace{Name: namespace, UID: types.UID(namespace)}, result})
	}
	table.Stage(batch)
	table.Commit()
}

// write is stage, in a commit of its own.
func write(table *Table, name string, content uint64, namespaces ...string) {
	stage(table, name, content, namespaces...)
	time.Sleep(2 * tickLength)
}

func describe(object Object) string {
	return fmt.Sprintf("%s/%s=%d", object.Namespace.Name, object.Name(), object.Result.Fingerprint)
}

func list(t *testing.T, table *Table, options ListOptions) (Page, []string) {
	t.Helper()
	page, err := table.List(t.Context(), options)
	require.NoError(t, err)
	var objects []string
	for i := range page.Objects.Len() {
		objects = append(objects, describe(page.Objects.At(i)))
	}
	return page, objects
}

func open(t *testing.T, table *Table, options WatchOptions) *Watcher {
	t.Helper()
	w, err := table.Watch(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(w.Stop)
	return w
}

// drain reads until the watcher is quiet or ends, and returns the last version too.
func drain(w *Watcher) (events []string, last Version, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for {
		event, err := w.Next(ctx)
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			return events, last, nil
		case err != nil:
			return events, last, err
		case event.InitialEventsEnd:
			events = append(events, "END")
		case event.Type == watch.Bookmark:
			events = append(events, "BOOKMARK")
		default:
			events = append(events, fmt.Sprint(event.Type, " ", describe(event.Object)))
		}
		last = event.Version
	}
}

func expect(t *testing.T, w *Watcher, want ...string) Version {
	t.Helper()
	events, last, err := drain(w)
	require.NoError(t, err)
	require.Equal(t, want, events)
	return last
}
