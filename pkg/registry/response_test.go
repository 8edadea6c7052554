package registry

import (
	"context"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

const largeBytes = 200 << 10

// large has an annotation and a column of largeBytes each.
func large() *Encoded {
	value := `"` + strings.Repeat("x", largeBytes) + `"`
	return &Encoded{Name: "main", MetadataJSON: []string{`,"annotations":{"a":`, value, "}"}, ContentJSON: []string{`"data":{"port":`, value, "}"}}
}

// unending is a Reader whose lists and watches repeat one object.
type unending struct {
	Reader
	object *Encoded
	items  int
	abort  chan func()
}

func newUnending() *unending { return &unending{object: large(), abort: make(chan func(), 1)} }

func (u *unending) List(_ context.Context, options ListOptions) (Page, error) {
	u.abort <- options.Abort
	return Page{Len: math.MaxInt, Item: func(int) runtime.Object { u.items++; return u.object }}, nil
}

func (u *unending) Watch(_ context.Context, options WatchOptions) (Stream, error) {
	u.abort <- options.Abort
	return u, nil
}

func (u *unending) Next(context.Context) (Event, error) {
	return Event{Type: watch.Added, Object: u.object}, nil
}

func (*unending) Stop() {}

func TestAListGoesNoFurtherThanItsClientReads(t *testing.T) {
	for _, accept := range []string{
		"application/json", "application/json;pretty=1", "application/yaml",
		"application/json" + asTable, "application/yaml" + asTable, "application/json" + asMetadataList,
	} {
		synctest.Test(t, func(t *testing.T) {
			reader, client := newUnending(), newClient()
			go client.send(t.Context(), databases, reader, "", accept)
			synctest.Wait()
			assert.Equal(t, 1, reader.items, accept)
			assert.Equal(t, bufferBytes, client.largestWrite, accept)

			(<-reader.abort)()
			<-client.done
			assert.Empty(t, buffersLent)
		})
	}
}

func TestAbortBreaksOffAResponse(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		for _, query := range []string{"", "?watch=true"} {
			reader, done := newUnending(), make(chan struct{})
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				defer close(done)
				withRequestInfo(NewHandler(databases, reader)).ServeHTTP(w, req)
			}))
			server.EnableHTTP2 = http2
			server.StartTLS()
			response, err := server.Client().Get(server.URL + "/apis/a.example.com/v1/databases" + query)
			require.NoError(t, err)

			abort := <-reader.abort
			abort()
			<-done // while the client reads nothing
			_, err = io.Copy(io.Discard, response.Body)
			assert.Error(t, err, "half a response must not look whole")
			response.Body.Close()
			server.Close()
			abort()
		}
	}
}

func TestAbortBeforeTheFirstByteIs429(t *testing.T) {
	reader, client := &scripted{objects: []runtime.Object{large()}}, newClient()
	abortAtOnce := WithMeter(t.Context(), Meter{Add: func(int) error { reader.listed.Abort(); return nil }})
	client.send(abortAtOnce, databases, reader, "", "")
	assert.Equal(t, http.StatusTooManyRequests, client.Code)
}

func TestAResponseIsWholeWhenAllBuffersAreLent(t *testing.T) {
	for range maxBuffers {
		defer returnBuffer(borrowBuffer(io.Discard))
	}
	require.Nil(t, borrowBuffer(io.Discard))
	objects := []runtime.Object{database("main", `{"a":"`+strings.Repeat("x", largeBytes)+`"}`)}
	sample{t: t, kind: databases, objects: objects, served: objects}.expectWhole()
}

// allowance is a Meter with a limit.
type allowance struct {
	limit int

	mu         sync.Mutex
	held, peak int
}

func (a *allowance) context(t *testing.T) context.Context {
	return WithMeter(t.Context(), Meter{Add: func(bytes int) error {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.held+bytes > a.limit {
			return apierrors.NewTooManyRequests("no memory", 1)
		}
		a.held += bytes
		a.peak = max(a.peak, a.held)
		return nil
	}})
}

func TestARequestIsChargedOnlyForWhatItDoesNotShare(t *testing.T) {
	for _, test := range []struct {
		path, accept string
		isCharged    bool
	}{
		{"", "application/json", false},
		{"", "application/yaml", false},
		{"?includeObject=Object", "application/json" + asTable, false},
		{"?watch=true", "application/json" + asMetadata, false},
		{"", runtime.ContentTypeProtobuf + asMetadataList, true},
		{"/a", runtime.ContentTypeProtobuf + asMetadata, true},
		{"?watch=true", runtime.ContentTypeProtobuf + asMetadata, true},
	} {
		for _, memory := range []*allowance{{limit: largeBytes * 3 / 2}, {limit: 0}} {
			client, objects := newClient(), slices.Repeat([]runtime.Object{large()}, 3)
			client.read()
			reader := &scripted{objects: objects, events: slices.Repeat([]Event{{Type: watch.Added, Object: large()}}, 3), err: io.EOF}
			client.send(memory.context(t), configMaps, reader, test.path, test.accept)
			assert.Equal(t, test.isCharged && memory.limit == 0, strings.Contains(client.Body.String(), "no memory"), test)
			assert.Equal(t, test.isCharged && memory.limit > 0, memory.peak > largeBytes, test)
			assert.Zero(t, memory.held, test)
		}
	}
}

func TestAListIsChargedForItsPage(t *testing.T) {
	client := newClient()
	client.send((&allowance{limit: 99}).context(t), databases, &scripted{pageBytes: 100}, "", "")
	assert.Equal(t, http.StatusTooManyRequests, client.Code)
	assert.Equal(t, "1", client.Header().Get("Retry-After"))
}

func TestAStalledRequestIsChargedForItsObject(t *testing.T) {
	for _, path := range []string{"/a", "?watch=true"} {
		for _, memory := range []*allowance{{limit: 3 * largeBytes}, {limit: largeBytes}} {
			synctest.Test(t, func(t *testing.T) {
				reader, client := &scripted{objects: []runtime.Object{large()}, events: []Event{{Type: watch.Added, Object: large()}}}, newClient()
				go client.send(memory.context(t), databases, reader, path, "")
				time.Sleep(stallTimeout) // on the bubble's clock
				synctest.Wait()
				fits := memory.limit > 2*largeBytes
				assert.Equal(t, fits, memory.held > 2*largeBytes, path)
				assert.Equal(t, !fits, isClosed(client.done), path)
				client.read()
				<-client.done
			})
		}
	}
}

func TestUsersTakeTurnsToDecode(t *testing.T) {
	defer func(small, large chan struct{}) { smallTurns, largeTurns = small, large }(smallTurns, largeTurns)
	synctest.Test(t, func(t *testing.T) {
		smallTurns, largeTurns = make(chan struct{}, 1), make(chan struct{}, 1)
		newUser := func() context.Context { return WithMeter(t.Context(), Meter{Turn: make(chan struct{}, 1)}) }
		decoding := make(chan string)
		start := func(user context.Context, name string, bytes int) {
			go func() {
				_, err := convert(user, text{head: strings.Repeat("x", bytes)}, func([]byte) (string, error) { decoding <- name; return "", nil })
				assert.NoError(t, err)
			}()
			synctest.Wait()
		}
		greedy := newUser()
		for range 3 {
			start(greedy, "greedy", largeBytes)
		}
		start(newUser(), "large", largeBytes)
		start(newUser(), "small", 1)

		var order []string
		for range 5 {
			order = append(order, <-decoding)
		}
		assert.Equal(t, []string{"greedy", "small", "large", "greedy", "greedy"}, order)
	})
}
