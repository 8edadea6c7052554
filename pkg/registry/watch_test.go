package registry

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/websocket"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/endpoints/request"
)

func TestEventsCarryTheWatchedKind(t *testing.T) {
	reader := &scripted{err: io.EOF, events: []Event{
		{Type: watch.Added, Object: database("main", `{}`)},
		{Type: watch.Bookmark, ResourceVersion: "9", InitialEventsEnd: true},
	}}
	lines := strings.Split(strings.TrimSpace(do(t, databases, reader, "GET databases?watch=true", "").body), "\n")
	require.Len(t, lines, 2)
	assert.Contains(t, lines[0], `{"type":"ADDED","object":{"kind":"Database","apiVersion":"a.example.com/v1",`)
	assert.Contains(t, lines[1], `{"type":"BOOKMARK","object":{"kind":"Database","apiVersion":"a.example.com/v1",`+
		`"metadata":{"resourceVersion":"9","annotations":{"k8s.io/initial-events-end":"true"}}`)
	<-reader.stopped
}

func TestAnExpiredVersionIsToldInTheStream(t *testing.T) {
	got := do(t, databases, &scripted{err: apierrors.NewResourceExpired("too old")}, "GET databases?watch=true&resourceVersion=1", "")
	assert.Equal(t, http.StatusOK, got.code)
	assert.Regexp(t, `^{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1",.*"code":410}}\n$`, got.body)
}

// added has so many events, and then waits.
func added(count int) *scripted {
	return &scripted{events: slices.Repeat([]Event{{Type: watch.Added, Object: database("main", `{}`)}}, count)}
}

func TestAClientThatStopsReadingGets410(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, client := added(1000), newClient()
		go client.send(t.Context(), databases, reader, "?watch=true", "")
		synctest.Wait()
		start := time.Now()
		<-reader.stopped
		assert.Equal(t, stallTimeout, time.Since(start))

		client.read()
		<-client.done
		assert.Regexp(t, `^{"type":"ADDED".*\n{"type":"ERROR".*"code":410}}\n$`, client.Body.String())
	})
}

func TestAClientThatNeverReadsIsCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, client := time.Now(), newClient()
		client.send(t.Context(), databases, added(1), "?watch=true&timeoutSeconds=60", "")
		assert.Equal(t, time.Minute+writeGrace, time.Since(start))
		assert.Empty(t, buffersLent)
	})
}

func TestEveryWatchEndsQuietlyWithinTenMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, client := time.Now(), newClient()
		client.read()
		client.send(t.Context(), databases, added(1), "?watch=true&timeoutSeconds=9223372036854775807", "")
		assert.WithinRange(t, time.Now(), start.Add(5*time.Minute), start.Add(10*time.Minute))
		assert.Regexp(t, `^{"type":"ADDED".*\n$`, client.Body.String())
	})
}

type shutdownSignal chan struct{}

func (s shutdownSignal) ShuttingDown() <-chan struct{} { return s }

func TestABatchIsFlushedOnceAndAnIdleWatchHoldsNoBuffer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, client, shutdown := added(100), newClient(), make(shutdownSignal)
		for i := range 99 {
			reader.events[i].More = true
		}
		client.read()
		go client.send(request.WithServerShutdownSignal(t.Context(), shutdown), databases, reader, "?watch=true", "")
		synctest.Wait()
		assert.Equal(t, 100, strings.Count(client.Body.String(), "\n"))
		assert.Equal(t, 2, client.flushes, "the headers and the batch")
		assert.Empty(t, buffersLent)

		close(shutdown)
		synctest.Wait()
		assert.True(t, isClosed(client.done), "a server that stops ends its watches")
	})
}

func TestATableWatchHasHeadersOnceAndMarksTheInitialEnd(t *testing.T) {
	reader := added(1)
	reader.events, reader.err = append(reader.events, Event{Type: watch.Bookmark, ResourceVersion: "9", InitialEventsEnd: true}), io.EOF
	lines := strings.Split(do(t, databases, reader, "GET databases?watch=true&includeObject=None", "application/json"+asTable).body, "\n")
	require.Len(t, lines, 3)
	assert.Regexp(t, `"columnDefinitions":\[{"name":"Name".*"object":null`, lines[0])
	assert.Regexp(t, `"resourceVersion":"9"},"columnDefinitions":null.*"k8s.io/initial-events-end":"true"`, lines[1])
}

func TestWatchOverAWebSocket(t *testing.T) {
	reader, done := added(2), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		defer close(done)
		withRequestInfo(NewHandler(databases, reader)).ServeHTTP(w, req)
	}))
	defer server.Close()
	conn, err := websocket.Dial("ws://"+server.Listener.Addr().String()+"/apis/a.example.com/v1/databases?watch=true", "", server.URL)
	require.NoError(t, err)
	want := stockEvents(t, "application/json", watch.Event{Type: watch.Added, Object: as(databases.GroupVersionKind, database("main", `{}`))})
	for range 2 {
		var message string
		require.NoError(t, websocket.Message.Receive(conn, &message))
		assert.Equal(t, want, message)
	}
	require.NoError(t, conn.Close())
	<-done
	assert.True(t, isClosed(reader.stopped))
}
