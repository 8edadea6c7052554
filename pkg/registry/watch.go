package registry

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/metrics"
	"k8s.io/apiserver/pkg/endpoints/request"
	basemetrics "k8s.io/component-base/metrics"
	"k8s.io/klog/v2"
	"k8s.io/streaming/pkg/httpstream/wsstream"

	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

const (
	// Every watch ends between these two ages, so that it is authorized again, and not with all others at once.
	minWatchLifetime = 6 * time.Minute
	maxWatchLifetime = 9*time.Minute + 30*time.Second

	// writeGrace is how long after a watch's end its client may take to read what was sent.
	writeGrace = 20 * time.Second
)

var errStalled = apierrors.NewResourceExpired("the watch was ended because its client stopped reading; list again")

// watcher sends the events of one watch, on the request's own goroutine. Between events it holds no object and no buffer.
type watcher struct {
	*handler
	r    *response
	form *form
	// scope is a label of the watch-list latency.
	scope string
	// stream is nil once it is stopped, so that a write that stays blocked does not keep it in memory.
	stream atomic.Pointer[Stream]
	// sending is the size of the latest event.
	sending atomic.Int64
	// deliver writes an event. With more, it may leave it in a buffer.
	deliver func(event text, more bool) error

	events basemetrics.CounterMetric
	sizes  basemetrics.ObserverMetric
}

func (h *handler) watch(r *response) error {
	form, err := negotiate(r, h.kind)
	if err != nil {
		return err
	}
	options, err := listOptions(r.req, r.info.Name)
	if err != nil {
		return err
	}
	selection, err := h.kind.selection(r.info.Namespace, options)
	if err != nil {
		return err
	}
	lifetime := watchLifetime(options.TimeoutSeconds)
	ctx, end := context.WithTimeout(r.ctx, lifetime)
	defer end()
	defer afterShutdown(ctx, end)()

	stream, err := h.reader.Watch(ctx, WatchOptions{
		Selection:         selection,
		ResourceVersion:   options.ResourceVersion,
		SendInitialEvents: options.SendInitialEvents,
		Bookmarks:         options.AllowWatchBookmarks,
		Abort:             r.abort,
	})
	if apierrors.IsResourceExpired(err) {
		stream = failedStream{err} // the stream is where clients look for this error
	} else if err != nil {
		return err
	}
	labels := []string{h.resource.Group, h.resource.Version, h.resource.Resource}
	w := &watcher{
		handler: h, r: r, form: form, scope: metrics.CleanListScope(ctx, options),
		events: metrics.WatchEvents.WithLabelValues(labels...), sizes: metrics.WatchEventsSizes.WithLabelValues(labels...),
	}
	w.stream.Store(new(stream))
	defer w.stop()
	r.stall = newStallTimer(func() {
		w.stop()
		r.chargeOrAbort(int(w.sending.Load()))
	})

	contentType := form.mediaType
	if form.isProtobuf() {
		contentType += ";stream=watch"
	}
	r.w.Header().Set("Content-Type", contentType)
	// Only a deadline frees the handler from a client that never reads again.
	deadline := time.Now().Add(lifetime + writeGrace)
	metrics.RecordLongRunning(r.req, r.info, metrics.APIServerComponent, func() {
		if wsstream.IsWebSocketRequest(r.req) {
			w.overWebSocket(ctx, end, deadline)
		} else {
			w.overHTTP(ctx, deadline)
		}
	})
	return nil
}

func watchLifetime(timeoutSeconds *int64) time.Duration {
	lifetime := minWatchLifetime + rand.N(maxWatchLifetime-minWatchLifetime)
	if timeoutSeconds != nil && *timeoutSeconds != 0 && float64(*timeoutSeconds) < lifetime.Seconds() {
		return time.Duration(max(*timeoutSeconds, 0)) * time.Second
	}
	return lifetime
}

type failedStream struct{ err error }

func (s failedStream) Next(context.Context) (Event, error) { return Event{}, s.err }
func (failedStream) Stop()                                 {}

func (w *watcher) stop() {
	stream := w.stream.Swap(nil)
	if stream != nil {
		(*stream).Stop()
	}
}

func (w *watcher) overHTTP(ctx context.Context, deadline time.Time) {
	r := w.r
	setDeadline := http.NewResponseController(r.w).SetWriteDeadline
	if err := setDeadline(deadline); err != nil {
		klog.FromContext(ctx).Error(err, "Cannot set the write deadline of a watch")
	}
	r.w.Header().Set("Transfer-Encoding", "chunked")
	r.w.WriteHeader(http.StatusOK)
	r.begin(setDeadline)
	w.deliver = func(event text, more bool) error {
		return holding(ctx, len(event.head), func() error {
			if w.form.isProtobuf() {
				r.write(lengthPrefix(event))
			}
			event.writeTo(r.write)
			if more {
				return r.err
			}
			return r.flush()
		})
	}
	if r.flush() == nil {
		w.run(ctx)
	}
}

// run sends events until the watch ends, and then the reason if the client must know it.
func (w *watcher) run(ctx context.Context) {
	var err error
	for err == nil && ctx.Err() == nil {
		err = w.forward(ctx)
	}
	w.stop()
	if errors.Is(err, io.EOF) || ctx.Err() != nil || w.r.err != nil {
		return
	}
	status := responsewriters.ErrorToAPIStatus(err)
	var object text
	if w.form.isProtobuf() {
		object, err = statusMessage(status)
	} else {
		object.head, err = marshal(status)
	}
	if err == nil {
		_ = w.send(watch.Error, object, false) // nothing is left to do about a failure
	}
}

// forward waits for one event, and sends it.
func (w *watcher) forward(ctx context.Context) error {
	if w.r.stall.fired {
		return errStalled
	}
	event, err := (*w.stream.Load()).Next(ctx)
	if err != nil {
		return err
	}
	if event.Type == watch.Bookmark {
		event.Object = w.bookmark(event)
	}
	object, err := encode(event.Object)
	if err != nil {
		return err
	}
	body, err := w.form.single(ctx, object)
	if err != nil {
		return err
	}
	if err := w.send(event.Type, body, event.More); err != nil {
		return err
	}
	if event.Type == watch.Bookmark && event.InitialEventsEnd {
		if received, ok := request.ReceivedTimestampFrom(ctx); ok {
			metrics.RecordWatchListLatency(ctx, w.resource, w.scope, time.Since(received))
		}
	}
	return nil
}

func (w *watcher) send(kind watch.EventType, object text, more bool) error {
	var event text
	if w.form.isProtobuf() {
		event = eventMessage(kind, object)
	} else {
		event = object.within(`{"type":"`+string(kind)+`","object":`, "}\n")
	}
	size := event.size()
	w.sending.Store(int64(size))
	if err := w.deliver(event, more); err != nil {
		return err
	}
	w.events.Inc()
	w.sizes.Observe(float64(size))
	return nil
}

func (w *watcher) bookmark(event Event) runtime.Object {
	meta := metav1.ObjectMeta{ResourceVersion: event.ResourceVersion}
	if event.InitialEventsEnd {
		meta.Annotations = map[string]string{metav1.InitialEventsAnnotationKey: "true"}
	}
	switch w.kind.GroupVersionKind {
	case configMapKind:
		return &virtual.VirtualConfigMap{ObjectMeta: meta}
	case secretKind:
		return &virtual.VirtualSecret{ObjectMeta: meta}
	default:
		return &virtual.VirtualResource{ObjectMeta: meta}
	}
}
