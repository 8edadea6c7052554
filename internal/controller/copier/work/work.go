// Package work has the queues of the copier and of its restarts, and the errors that steer them.
package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"github.com/kubemirage/kubemirage/internal/metrics"
)

// RequestTimeout bounds all the requests for one item.
const RequestTimeout = 30 * time.Second

// ErrNotYet is for what is not known yet, or has just changed. It is tried again, and never reported.
var ErrNotYet = errors.New("not yet")

// Postponed is an error that says when to try again.
type Postponed time.Duration

func (Postponed) Error() string { return "postponed" }

// Queue is what Serve takes its items from.
type Queue[T comparable] = workqueue.TypedRateLimitingInterface[T]

// NewQueue returns a queue in which the first to come is served first.
func NewQueue[T comparable]() Queue[T] { return workqueue.NewTypedRateLimitingQueue(backoff[T]()) }

func backoff[T comparable]() workqueue.TypedRateLimiter[T] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[T](50*time.Millisecond, 2*time.Minute)
}

// Serve starts a queue's workers, and shuts the queue down when the context ends.
// What sync fails with is tried again, with growing pauses.
func Serve[T comparable](ctx context.Context, running *sync.WaitGroup, workers int, queue Queue[T], sync func(context.Context, T) error) {
	context.AfterFunc(ctx, queue.ShutDown)
	for range workers {
		running.Go(func() {
			for next, shutDown := queue.Get(); !shutDown && ctx.Err() == nil; next, shutDown = queue.Get() {
				err := sync(ctx, next)
				countReconcile(ctx, err)
				if pause, isPostponed := errors.AsType[Postponed](err); isPostponed {
					queue.AddAfter(next, time.Duration(pause))
				} else if err == nil {
					queue.Forget(next)
				} else {
					klog.FromContext(ctx).V(4).Info("Retrying work on a copy", "item", next, "cause", KindOfError(err))
					queue.AddRateLimited(next)
				}
				queue.Done(next)
			}
		})
	}
}

var reconciles = metrics.ReconcilesOf("copier")

// countReconcile leaves out the work that only has to wait, for its turn or for a cache.
func countReconcile(ctx context.Context, err error) {
	_, isPostponed := errors.AsType[Postponed](err)
	if !isPostponed && !errors.Is(err, ErrNotYet) && !apierrors.IsConflict(err) && ctx.Err() == nil {
		reconciles.Count(err)
	}
}

// KindOfError is all that a log may say of an error, whose message can quote a Secret.
func KindOfError(err error) string {
	if errors.Is(err, ErrNotYet) {
		return err.Error()
	}
	return cmp.Or(string(apierrors.ReasonForError(err)), fmt.Sprintf("%T", err))
}
