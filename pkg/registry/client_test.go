package registry

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/filters"
	"k8s.io/apiserver/pkg/endpoints/request"
)

func withRequestInfo(next http.Handler) http.Handler {
	return filters.WithRequestInfo(next, &request.RequestInfoFactory{APIPrefixes: sets.NewString("apis")})
}

// serve answers a request with no network. path follows that of the kind in one namespace.
func serve(ctx context.Context, w http.ResponseWriter, kind Kind, reader Reader, path, accept string) {
	req := httptest.NewRequestWithContext(ctx, http.MethodGet, "/apis/"+kind.GroupVersion().String()+"/namespaces/team/"+kind.Plural+path, nil)
	req.Header.Set("Accept", accept)
	withRequestInfo(NewHandler(kind, reader)).ServeHTTP(w, req)
}

// client blocks the writes of a successful response until it begins to read, or until their deadline.
type client struct {
	*httptest.ResponseRecorder
	reading, broken, done chan struct{}
	deadline              *time.Timer

	flushes, largestWrite int
}

func newClient() *client {
	c := &client{ResponseRecorder: httptest.NewRecorder(), reading: make(chan struct{}), broken: make(chan struct{}), done: make(chan struct{})}
	c.deadline = time.AfterFunc(time.Hour, sync.OnceFunc(func() { close(c.broken) }))
	c.deadline.Stop()
	return c
}

func (c *client) send(ctx context.Context, kind Kind, reader Reader, path, accept string) {
	defer close(c.done)
	serve(ctx, c, kind, reader, path, accept)
}

func (c *client) read() { close(c.reading) }

func (c *client) Write(p []byte) (int, error) {
	c.largestWrite = max(c.largestWrite, len(p))
	if c.Code == http.StatusOK {
		select {
		case <-c.reading:
		case <-c.broken:
			return 0, os.ErrDeadlineExceeded
		}
	}
	return c.ResponseRecorder.Write(p)
}

func (c *client) Flush() { c.flushes++ }

func (c *client) SetWriteDeadline(deadline time.Time) error {
	c.deadline.Reset(time.Until(deadline))
	return nil
}

func isClosed(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
