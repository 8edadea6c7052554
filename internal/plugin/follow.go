package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/kubemirage/kubemirage/internal/volume"
)

// recheckInterval is how soon a failed write is tried again, and an edit to the files undone.
const recheckInterval = 10 * time.Second

// follow keeps the directory current until ctx ends.
func (m *mount) follow(ctx context.Context, announce func() error) error {
	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	seen, written := newNudge(), newNudge()
	informer, err := m.newInformer(seen)
	if err != nil {
		return err
	}
	background.Go(func() { informer.RunWithContext(ctx) })
	// A slow command delays no write. The changes that it missed run it once more.
	background.Go(func() {
		for written.wait(ctx, nil) {
			if err := announce(); err != nil && ctx.Err() == nil {
				m.log.Print(err)
			}
		}
	})
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return nil
	}

	recheck := time.NewTicker(recheckInterval)
	defer recheck.Stop()
	faults, hasWritten := faultLog{Logger: m.log}, false
	for seen.send(); seen.wait(ctx, recheck.C); {
		served := informer.GetStore().List()
		if len(served) == 0 {
			faults.report(m.whyAbsent(ctx))
			continue
		}
		changed, err := m.write(served[0].(runtime.Object))
		if changed {
			written.send()
		}
		// At the start this means a wrong directory, which waiting will not mend.
		if errors.Is(err, volume.ErrForeign) && !hasWritten {
			return err
		}
		hasWritten = hasWritten || err == nil
		faults.report(err)
	}
	return nil
}

// newInformer names the object in its requests, so that a Role with resourceNames is enough.
func (m *mount) newInformer(seen nudge) (cache.SharedInformer, error) {
	t := m.target
	example, err := t.scheme.New(t.kind.GroupVersionKind)
	if err != nil {
		return nil, err
	}
	requests := cache.NewListWatchFromClient(t.client, t.kind.Resource, t.namespace, fields.OneTermEqualSelector("metadata.name", t.name))
	faults := faultLog{Logger: m.log}
	report := func(ctx context.Context, err error) {
		if _, isNetwork := errors.AsType[*url.Error](err); isNetwork || ctx.Err() != nil {
			return
		}
		if err != nil {
			err = fmt.Errorf("watching %s: %w", t, t.describe(err))
		}
		faults.report(err)
	}
	t.client.Client = &http.Client{
		Transport: &outageLog{log: m.log, next: cmp.Or(t.client.Client.Transport, http.DefaultTransport)},
		Timeout:   t.client.Client.Timeout,
	}
	informer := cache.NewSharedInformer(&cache.ListWatch{
		ListWithContextFunc: requests.ListWithContextFunc,
		// Every attempt ends in a watch or begins with one, and the informer retries some failures in silence.
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			stream, err := requests.WatchFuncWithContext(ctx, options)
			report(ctx, err)
			return stream, err
		},
	}, example, 0)
	if err := informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, _ *cache.Reflector, err error) {
		if cause := errors.Unwrap(err); cause != nil { // Only a failed list is wrapped.
			report(ctx, cause)
		}
	}); err != nil {
		return nil, err
	}
	_, err = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { seen.send() },
		UpdateFunc: func(any, any) { seen.send() },
		DeleteFunc: func(any) { seen.send() },
	})
	return informer, err
}

// whyAbsent asks for the object, because only a 404 carries the reason.
func (m *mount) whyAbsent(ctx context.Context) error {
	asking, stop := context.WithTimeout(ctx, recheckInterval)
	defer stop()
	if _, err := m.target.get(asking); err != nil {
		if _, isNetwork := errors.AsType[*url.Error](err); !isNetwork {
			return err
		}
	}
	return fmt.Errorf("%s is not served", m.target)
}

// nudge wakes a loop. Nudges that come while it works count as one.
type nudge chan struct{}

func newNudge() nudge { return make(nudge, 1) }

func (n nudge) send() {
	select {
	case n <- struct{}{}:
	default:
	}
}

// wait returns false once ctx has ended.
func (n nudge) wait(ctx context.Context, timer <-chan time.Time) bool {
	select {
	case <-n:
	case <-timer:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
