package rig

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Resource is a kind that is read as JSON through kube-apiserver. Nothing here decodes objects, so
// that the client's work is not what is measured.
type Resource struct{ prefix, plural string }

// The two kinds that are compared.
var (
	Native  = Resource{"/api/v1", "configmaps"}
	Virtual = Resource{"/apis/virtual.kubemirage.dev/v1alpha1", "virtualconfigmaps"}
)

// In is the path of the objects in a namespace, or in all.
func (k Resource) In(namespace string) string {
	if namespace == "" {
		return k.prefix + "/" + k.plural
	}
	return k.prefix + "/namespaces/" + namespace + "/" + k.plural
}

// Named is the path and query of a list of the objects of one name.
func (k Resource) Named(namespace, name string) string {
	return k.In(namespace) + "?fieldSelector=metadata.name%3D" + name
}

// Request sends a GET that asks for a media type. The caller must close the body.
func (r *Rig) Request(ctx context.Context, path, accept string) *http.Response {
	request := Must(http.NewRequestWithContext(ctx, http.MethodGet, r.Config.Host+path, nil))
	request.Header.Set("Accept", accept)
	response, err := r.reader.Do(request)
	Check(err)
	return response
}

// Open sends a GET that must succeed. The caller must close the body.
func (r *Rig) Open(ctx context.Context, path string) io.ReadCloser {
	response := r.Request(ctx, path, runtime.ContentTypeJSON)
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		Check(fmt.Errorf("GET %s: %s: %.300s", path, response.Status, Must(io.ReadAll(response.Body))))
	}
	return response.Body
}

// Drain reads the answer to a GET, and returns its length.
func (r *Rig) Drain(path string) int64 {
	body := r.Open(r.Ctx, path)
	defer body.Close()
	return Must(io.Copy(io.Discard, body))
}

// Read returns the answer to a GET of one object, whatever its status code.
func (r *Rig) Read(kind Resource, namespace, name string) (code int, body []byte) {
	response := r.Request(r.Ctx, kind.In(namespace)+"/"+name, runtime.ContentTypeJSON)
	defer response.Body.Close()
	return response.StatusCode, Must(io.ReadAll(response.Body))
}

// Has reports whether an object is served and holds a stamp.
func (r *Rig) Has(kind Resource, namespace, name, stamp string) bool {
	code, body := r.Read(kind, namespace, name)
	return code == http.StatusOK && bytes.Contains(body, []byte(stamp))
}

// Await reads an object again and again, with no pause, until it holds a stamp.
func (r *Rig) Await(kind Resource, namespace, name, stamp string) {
	r.Until(namespace+"/"+name+" has "+stamp, 0, func() bool { return r.Has(kind, namespace, name, stamp) })
}

// Watcher is an open watch.
type Watcher struct {
	io.Closer
	events *bufio.Reader
}

// Watch follows the objects of one name from now on. The caller must close it.
func (r *Rig) Watch(kind Resource, namespace, name string) Watcher {
	body := r.Open(r.Ctx, kind.Named(namespace, name)+"&limit=1")
	defer body.Close()
	var list struct{ Metadata metav1.ListMeta }
	Check(json.NewDecoder(body).Decode(&list))
	stream := r.Open(r.Ctx, kind.Named(namespace, name)+"&watch=true&resourceVersion="+list.Metadata.ResourceVersion)
	return Watcher{stream, bufio.NewReaderSize(stream, 4*documentBytes)}
}

// Await reads until so many events have held a stamp.
func (w Watcher) Await(stamp string, count int) {
	for count > 0 {
		if bytes.Contains(Must(w.events.ReadSlice('\n')), []byte(stamp)) {
			count--
		}
	}
}
