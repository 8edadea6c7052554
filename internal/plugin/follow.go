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
func (m *mount) follow(ctx context.Context, onChange func() error) error {
	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	objectChanged, filesChanged := newTrigger(), newTrigger()
	informer, err := m.newInformer(objectChanged)
	if err != nil {
		return err
	}
	background.Go(func() { informer.RunWithContext(ctx) })
	// The command runs apart, so that it delays no write. Changes that come while it runs make it run once more.
	background.Go(func() {
		for filesChanged.wait(ctx, nil) {
			if err := onChange(); err != nil && ctx.Err() == nil {
				m.log.Print(err)
			}
		}
	})
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return nil
	}

	recheck := time.NewTicker(recheckInterval)
	defer recheck.Stop()
	errs, hasWritten := errorLog{Logger: m.log}, false
	for objectChanged.send(); objectChanged.wait(ctx, recheck.C); {
		served := informer.GetStore().List()
		if len(served) == 0 {
			errs.report(m.whyAbsent(ctx))
			continue
		}
		changed, err := m.write(served[0].(runtime.Object))
		if changed {
			filesChanged.send()
		}
		// At the start this means a wrong directory, which waiting will not fix.
		if errors.Is(err, volume.ErrForeign) && !hasWritten {
			return err
		}
		hasWritten = hasWritten || err == nil
		errs.report(err)
	}
	return nil
}

// newInformer names the object in its requests, so that a Role with resourceNames is enough.
func (m *mount) newInformer(objectChanged trigger) (cache.SharedInformer, error) {
	t := m.target
	example, err := t.scheme.New(t.kind.GroupVersionKind)
	if err != nil {
		return nil, err
	}
	requests := cache.NewListWatchFromClient(t.client, t.kind.Resource, t.namespace, fields.OneTermEqualSelector("metadata.name", t.name))
	errs := errorLog{Logger: m.log}
	report := func(ctx context.Context, err error) {
		if _, isNetwork := errors.AsType[*url.Error](err); isNetwork || ctx.Err() != nil {
			return
		}
		if err != nil {
			err = fmt.Errorf("watching %s: %w", t, t.describe(err))
		}
		errs.report(err)
	}
	t.client.Client = &http.Client{
		Transport: &outageLog{log: m.log, next: cmp.Or(t.client.Client.Transport, http.DefaultTransport)},
		Timeout:   t.client.Client.Timeout,
	}
	informer := cache.NewSharedInformer(&cache.ListWatch{
		ListWithContextFunc: requests.ListWithContextFunc,
		// The informer retries some failed watches without calling its error handler, so they are reported here.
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
		AddFunc:    func(any) { objectChanged.send() },
		UpdateFunc: func(any, any) { objectChanged.send() },
		DeleteFunc: func(any) { objectChanged.send() },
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

// trigger wakes a loop. Triggers that come while it works count as one.
type trigger chan struct{}

func newTrigger() trigger { return make(trigger, 1) }

func (t trigger) send() {
	select {
	case t <- struct{}{}:
	default:
	}
}

// wait returns false once ctx has ended.
func (t trigger) wait(ctx context.Context, timer <-chan time.Time) bool {
	select {
	case <-t:
	case <-timer:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
