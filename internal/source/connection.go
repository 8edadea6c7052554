package source

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/connrotation"

	"github.com/kubemirage/kubemirage/internal/model/input"
)

// endpoint is a server with a credential. It sends every request there, whatever its URL's host.
type endpoint struct {
	server    *url.URL
	transport http.RoundTripper
	dialer    *connrotation.Dialer
}

func newEndpoint(kubeconfig []byte) (*endpoint, *Fault) {
	config, fault := parseKubeconfig(kubeconfig)
	if fault != nil {
		return nil, fault
	}
	e := &endpoint{dialer: connrotation.NewDialer((&net.Dialer{KeepAlive: 30 * time.Second}).DialContext)}
	config.Dial = e.dialer.DialContext
	var err error
	if e.server, _, err = rest.DefaultServerUrlFor(config); err != nil {
		return nil, invalidKubeconfig("its server is not a URL")
	}
	if e.transport, err = rest.TransportFor(config); err != nil {
		return nil, invalidKubeconfig("its certificate authority, client certificate or key is not valid PEM, or they do not belong together")
	}
	return e, nil
}

func (e *endpoint) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Host, request.URL.Scheme, request.URL.Host = "", e.server.Scheme, e.server.Host
	request.URL.Path, request.URL.RawPath = strings.TrimSuffix(e.server.Path, "/")+request.URL.Path, ""
	request.Header.Set("User-Agent", "kubemirage")
	return e.transport.RoundTrip(request)
}

// connection is the transport to another cluster. Its endpoint can be exchanged under the clients that
// use it, so that a new credential loses nothing that was read with the old one.
type connection struct {
	mu sync.Mutex
	// endpoint is nil while the cluster is held to be unreachable, which spares it the retries.
	endpoint *endpoint
	since    time.Time
	// session ends when the endpoint changes.
	session       context.Context
	cancelSession context.CancelFunc
}

func newConnection() *connection {
	c := &connection{}
	c.session, c.cancelSession = context.WithCancel(context.Background())
	return c
}

// set ends all that is under way if the endpoint differs. Informers then list again, since the
// versions that they had may be of another cluster, or of this one before it was restored.
func (c *connection) set(next *endpoint) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if next == c.endpoint {
		return
	}
	c.cancelSession()
	if c.endpoint != nil {
		c.endpoint.dialer.CloseAll()
	}
	c.endpoint, c.since = next, time.Now()
	c.session, c.cancelSession = context.WithCancel(context.Background())
}

func (c *connection) openSince() (time.Time, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.since, c.endpoint != nil
}

// runForEachEndpoint calls run, and cancels it and calls it again whenever the endpoint changes.
func (c *connection) runForEachEndpoint(ctx context.Context, run func(context.Context)) {
	for ctx.Err() == nil {
		ctx, cancel := context.WithCancel(ctx)
		c.mu.Lock()
		stop := context.AfterFunc(c.session, cancel)
		c.mu.Unlock()
		run(ctx)
		stop()
		cancel()
	}
}

func (c *connection) RoundTrip(request *http.Request) (*http.Response, error) {
	c.mu.Lock()
	e := c.endpoint
	c.mu.Unlock()
	if e == nil {
		return nil, input.ErrUnreachable
	}
	return e.RoundTrip(request)
}

const (
	// remoteWatchSeconds is short because a watch is authorized only when it starts, and a right that
	// was withdrawn should show within a minute.
	remoteWatchSeconds = 20
	// remotePageTimeout is for one page of a list.
	remotePageTimeout = time.Minute
)

// remoteListWatch makes lists consistent and watches short. Both have a deadline of their own, since
// over HTTP/1 one request can hang for good while probes get through.
type remoteListWatch struct{ cache.ListerWatcherWithContext }

func (lw remoteListWatch) ListWithContext(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, remotePageTimeout)
	defer cancel()
	options.ResourceVersion = ""
	return lw.ListerWatcherWithContext.ListWithContext(ctx, options)
}

func (lw remoteListWatch) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	ctx, cancel := context.WithCancel(ctx)
	time.AfterFunc(remoteWatchSeconds*time.Second+probeTimeout, cancel)
	options.TimeoutSeconds = new(int64(remoteWatchSeconds))
	return lw.ListerWatcherWithContext.WatchWithContext(ctx, options)
}

// IsWatchListSemanticsUnSupported has the reflector list first: a short watch might not get through a long list.
func (remoteListWatch) IsWatchListSemanticsUnSupported() bool { return true }
