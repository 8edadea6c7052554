package registry

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"

	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

const (
	// Every watch ends between these two ages, so that it is authorized again, and not with all others at once.
	minWatchLifetime = 6 * time.Minute
	maxWatchLifetime = 9*time.Minute + 30*time.Second

	// watchBuffer lets the HTTP handler see that more events are ready, and put off its flush.
	watchBuffer = 16
	// stallTimeout is how long a full buffer may wait for the client.
	stallTimeout = 15 * time.Second
)

func (s *storage) Watch(ctx context.Context, options *internalversion.ListOptions) (watch.Interface, error) {
	selection, err := s.selection(ctx, options)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, minWatchLifetime+rand.N(maxWatchLifetime-minWatchLifetime))
	stream, err := s.reader.Watch(ctx, WatchOptions{
		Selection:         selection,
		ResourceVersion:   options.ResourceVersion,
		SendInitialEvents: options.SendInitialEvents,
		Bookmarks:         options.AllowWatchBookmarks,
	})
	if err != nil && !apierrors.IsResourceExpired(err) {
		cancel()
		return nil, err
	}

	w := &watcher{events: make(chan watch.Event, watchBuffer), cancel: cancel}
	go func() {
		defer close(w.events)
		// An expired version is reported in the stream too, which is where clients look for it.
		if err == nil {
			err = s.forward(ctx, stream, w.events)
		}
		if errors.Is(err, io.EOF) || ctx.Err() != nil {
			return
		}
		select {
		case w.events <- watch.Event{Type: watch.Error, Object: responsewriters.ErrorToAPIStatus(err)}:
		case <-ctx.Done():
		}
	}()
	return w, nil
}

type watcher struct {
	events chan watch.Event
	cancel context.CancelFunc
}

func (w *watcher) ResultChan() <-chan watch.Event { return w.events }
func (w *watcher) Stop()                          { w.cancel() }

// forward sends the events of stream, and returns why it ended.
func (s *storage) forward(ctx context.Context, stream Stream, events chan<- watch.Event) error {
	defer stream.Stop()
	for ctx.Err() == nil {
		next, err := stream.Next(ctx)
		if err != nil {
			return err
		}
		if next.Type == watch.Bookmark {
			next.Object = s.bookmark(next)
		}
		if err := send(ctx, events, watch.Event{Type: next.Type, Object: s.withKind(next.Object)}); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func send(ctx context.Context, events chan<- watch.Event, event watch.Event) error {
	select {
	case events <- event:
		return nil
	default:
	}
	select {
	case events <- event:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(stallTimeout):
		return apierrors.NewResourceExpired("the watch was ended because its client stopped reading; list again")
	}
}

func (s *storage) bookmark(event Event) runtime.Object {
	meta := metav1.ObjectMeta{ResourceVersion: event.ResourceVersion}
	if event.InitialEventsEnd {
		meta.Annotations = map[string]string{metav1.InitialEventsAnnotationKey: "true"}
	}
	switch s.kind.GroupVersionKind {
	case configMapKind:
		return &virtual.VirtualConfigMap{ObjectMeta: meta}
	case secretKind:
		return &virtual.VirtualSecret{ObjectMeta: meta}
	default:
		return &virtual.VirtualResource{ObjectMeta: meta}
	}
}
