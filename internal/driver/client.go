package driver

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubemirage/kubemirage/internal/model/mount"
	"github.com/kubemirage/kubemirage/internal/version"
	"github.com/kubemirage/kubemirage/internal/volume"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

const (
	accountDir = "/var/run/secrets/kubernetes.io/serviceaccount/"

	// requestTimeout is for an answer to begin, and for an object that has begun to arrive.
	requestTimeout = 15 * time.Second
	// silenceTimeout gives up on a watch, on which the server sends a bookmark each minute.
	silenceTimeout = 150 * time.Second

	// An object that is larger than smallBytes waits for a turn, and at most streamBytes of it wait in
	// memory. So a change to a hundred large objects takes little more memory than a change to two.
	smallBytes  = 8 << 10
	streamBytes = 64 << 10
	// maxObjectBytes is well above what JSON can make of the largest result.
	maxObjectBytes = 16 << 20
)

// client talks to kube-apiserver over one connection, with a token for each request.
type client struct {
	host  string
	http  *http.Client
	turns *turns
}

func newClient(host string, transport http.RoundTripper) *client {
	noRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &client{host: host, http: &http.Client{Transport: transport, CheckRedirect: noRedirect}, turns: newTurns()}
}

func newInClusterClient() (*client, error) {
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	if host == "" || port == "" {
		return nil, errors.New("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not set: the driver must run in a Pod")
	}
	return newClient("https://"+net.JoinHostPort(host, port), &http.Transport{
		DialTLSContext:    dialCluster,
		ForceAttemptHTTP2: true,
		HTTP2:             &http.HTTP2Config{MaxReceiveBufferPerStream: streamBytes, SendPingTimeout: requestTimeout, PingTimeout: requestTimeout},
	}), nil
}

// dialCluster reads the cluster's CA each time, so that it can be rotated.
func dialCluster(ctx context.Context, network, address string) (net.Conn, error) {
	authority, err := os.ReadFile(accountDir + "ca.crt")
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: requestTimeout}, Config: &tls.Config{RootCAs: roots, NextProtos: []string{"h2", "http/1.1"}}}
	return dialer.DialContext(ctx, network, address)
}

func (c *client) do(ctx context.Context, method, path, token string, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.host+path, body)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + token},
		"Accept":        {runtime.ContentTypeJSON},
		"Content-Type":  {runtime.ContentTypeJSON},
		"User-Agent":    {mount.DaemonSetName + "/" + version.Version},
	}
	return c.http.Do(request)
}

// reading names an object, and the token to read it with.
type reading struct {
	namespace string
	object    mount.Object
	token     string
}

func (r reading) path() string {
	return "/apis/" + virtual.SchemeGroupVersion.String() + "/namespaces/" + url.PathEscape(r.namespace) + "/" + mount.Resource
}

// content is one state of an object.
type content struct {
	hash string
	data volume.Data
	// err is set if the object cannot be made into files.
	err error
}

// get calls use with the object's content, which it must not keep.
func (c *client) get(ctx context.Context, r reading, use func(content) error) error {
	err := c.readLines(ctx, r, r.path()+"/"+r.object.MountName(), func(line []byte, takeTurn func() error) error {
		object := r.newObject()
		if json.Unmarshal(line, object) != nil {
			return errUnreadable
		}
		found, err := contentOf(object, takeTurn)
		if err != nil {
			return err
		}
		if err := use(found); err != nil {
			return err
		}
		return errDone
	})
	switch {
	case err == nil:
		return errUnreadable
	case errors.Is(err, errDone):
		return nil
	}
	return err
}

var (
	errDone = errors.New("done")
	// errExpired is how the server ends a watch that has fallen behind. The next begins with the present state.
	errExpired = outage("it has ended the request")
	// errUnreadable stands for the decoder's error, which could quote a value.
	errUnreadable = outage("its answer is not a virtual object")
)

// change is an event of a watch.
type change struct {
	kind    watch.EventType
	version string
	// content is set for Added and Modified.
	content content
}

// watch reports the object's present state, which is no older than version, and then each change. It returns nil
// if the server ends the watch in the ordinary way.
func (c *client) watch(ctx context.Context, r reading, version string, handle func(change) error) error {
	query := url.Values{"watch": {"true"}, "fieldSelector": {"metadata.name=" + r.object.MountName()}, "allowWatchBookmarks": {"true"}, "resourceVersion": {version}}
	err := c.readLines(ctx, r, r.path()+"?"+query.Encode(), func(line []byte, takeTurn func() error) error {
		var event struct {
			Type   watch.EventType
			Object json.RawMessage
		}
		if json.Unmarshal(line, &event) != nil {
			return errUnreadable
		}
		if event.Type == watch.Error {
			return r.refusal(event.Object, http.StatusInternalServerError)
		}
		object := r.newObject()
		if json.Unmarshal(event.Object, object) != nil {
			return errUnreadable
		}
		reported := change{kind: event.Type, version: object.GetResourceVersion()}
		if event.Type == watch.Added || event.Type == watch.Modified {
			var err error
			if reported.content, err = contentOf(object, takeTurn); err != nil {
				return err
			}
		}
		return handle(reported)
	})
	if errors.Is(err, errExpired) {
		return nil
	}
	return err
}

// readLines calls use with each line of an answer. The server writes an object, or an event, as one line.
// A turn is held until use returns, whether use took it or the line was large.
func (c *client) readLines(ctx context.Context, r reading, path string, use func(line []byte, takeTurn func() error) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	patience := time.AfterFunc(requestTimeout, func() { cancel(errors.New("no answer came in time")) })
	defer patience.Stop()

	response, err := c.do(ctx, http.MethodGet, path, r.token, nil)
	if err != nil {
		return outage(err.Error())
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(io.LimitReader(response.Body, streamBytes)) // the code is enough without it
		return r.refusal(body, response.StatusCode)
	}
	own := turn{of: c.turns, namespace: r.namespace}
	takeTurn := func() error { return own.take(ctx) }
	for lines := bufio.NewReaderSize(response.Body, smallBytes); ; {
		line, err := lines.ReadSlice('\n')
		patience.Reset(silenceTimeout)
		switch {
		case err == nil:
			err = use(line, takeTurn)
		case errors.Is(err, bufio.ErrBufferFull):
			err = readLarge(line, lines, patience, takeTurn, use)
		case errors.Is(err, io.EOF) && len(line) == 0:
			return nil
		default:
			err = outage(err.Error())
		}
		own.release()
		if err != nil {
			return err
		}
	}
}

// readLarge reads the rest of a line, and uses it, in one turn.
func readLarge(start []byte, lines *bufio.Reader, patience *time.Timer, takeTurn func() error, use func([]byte, func() error) error) error {
	if err := takeTurn(); err != nil {
		return err
	}
	patience.Reset(requestTimeout)
	line := append([]byte(nil), start...)
	for len(line) <= maxObjectBytes {
		more, err := lines.ReadSlice('\n')
		line = append(line, more...)
		if err == nil {
			patience.Reset(silenceTimeout)
			return use(line, takeTurn)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return outage(err.Error())
		}
	}
	return outage(fmt.Sprintf("its answer is larger than %d MiB", maxObjectBytes>>20))
}

func (r reading) refusal(body []byte, code int) error {
	var status metav1.Status
	if json.Unmarshal(body, &status) != nil || status.Code == 0 {
		status = metav1.Status{Code: int32(code)}
	}
	if status.Code == http.StatusGone {
		return errExpired
	}
	return refusal(status, r.namespace, r.object)
}

type virtualObject interface {
	runtime.Object
	metav1.Object
}

func (r reading) newObject() virtualObject {
	switch r.object.Kind {
	case virtual.SchemeGroupVersion.WithKind("VirtualConfigMap").GroupKind():
		return &virtual.VirtualConfigMap{}
	case virtual.SchemeGroupVersion.WithKind("VirtualSecret").GroupKind():
		return &virtual.VirtualSecret{}
	}
	return &virtual.VirtualResource{}
}

// contentOf takes a turn for a document of any size, since its files can be a thousand times larger.
func contentOf(object virtualObject, takeTurn func() error) (content, error) {
	var c content
	switch object := object.(type) {
	case *virtual.VirtualConfigMap:
		c.hash = object.Status.Hash
	case *virtual.VirtualSecret:
		c.hash = object.Status.Hash
	case *virtual.VirtualResource:
		c.hash = object.Status.Hash
		if err := takeTurn(); err != nil {
			return content{}, err
		}
	}
	c.data, c.err = volume.DataOf(object)
	return c, nil
}
