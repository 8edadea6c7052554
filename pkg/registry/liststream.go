package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"

	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"
)

// listResource streams a list that is wanted as plain JSON. The usual streaming encoder needs every
// item in memory first, and a list can have a million.
func listResource(objects *storage, scope *handlers.RequestScope) http.Handler {
	whole := handlers.ListResource(objects, objects, scope, false, maxWatchLifetime)
	streamed := handlers.ListResource(streamingLister{objects}, objects, scope, false, maxWatchLifetime)
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		wanted, _, err := negotiation.NegotiateOutputMediaType(req, scope.Serializer, scope)
		if err == nil && wanted.Convert == nil && wanted.Accepted.MediaType == runtime.ContentTypeJSON {
			streamed(w, req)
		} else {
			whole(w, req)
		}
	})
}

type streamingLister struct{ *storage }

func (s streamingLister) List(ctx context.Context, options *internalversion.ListOptions) (runtime.Object, error) {
	return s.list(ctx, options)
}

// lazyList builds each item when it is written. Being a CacheableObject is what lets it write itself.
type lazyList struct {
	metav1.TypeMeta
	metav1.ListMeta `json:"metadata"`

	length int
	item   func(int) runtime.Object
}

var _ runtime.CacheableObject = &lazyList{}

func (l *lazyList) GetObject() runtime.Object {
	whole := &list{TypeMeta: l.TypeMeta, ListMeta: l.ListMeta, Items: make([]runtime.Object, l.length)}
	for i := range whole.Items {
		whole.Items[i] = l.item(i)
	}
	return whole
}

func (l *lazyList) DeepCopyObject() runtime.Object { return l.GetObject().DeepCopyObject() }

// CacheEncode writes the list item by item. Each goes through encode, so that ?pretty still indents it.
func (l *lazyList) CacheEncode(_ runtime.Identifier, encode func(runtime.Object, io.Writer) error, w io.Writer) error {
	head, err := json.Marshal(l)
	if err != nil {
		return err
	}
	// A small first write keeps k8s.io/apiserver from compressing. The aggregator asks for that
	// whether its client does or not, and it takes longer than encoding.
	if _, err := w.Write(head[:len(head)-1]); err != nil {
		return err
	}
	out := getWriter(w)
	defer putWriter(out)
	// out keeps its first error, and the writes that are checked return it.
	_, _ = out.WriteString(`,"items":[`)
	var item bytes.Buffer
	for i := range l.length {
		item.Reset()
		if i > 0 {
			item.WriteByte(',')
		}
		if err := encode(l.item(i), &item); err != nil {
			return err
		}
		if _, err := out.Write(bytes.TrimSpace(item.Bytes())); err != nil {
			return err
		}
	}
	_, _ = out.WriteString("]}\n")
	return out.Flush()
}
