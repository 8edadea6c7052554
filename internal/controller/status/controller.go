// Package status writes the statuses of Projections, ClusterProjections, Shares and SourceClusters,
// and records events: for the changes of every stored kind's conditions, and for malformed share annotations.
package status

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"github.com/kubemirage/kubemirage/internal/engine"
	"github.com/kubemirage/kubemirage/internal/metrics"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/pkg/generated/clientset/versioned"
	"github.com/kubemirage/kubemirage/pkg/generated/informers/externalversions"
	listers "github.com/kubemirage/kubemirage/pkg/generated/listers/kubemirage/v1alpha1"
)

const (
	workers = 4
	// writeInterval is the least time between two writes to one object.
	writeInterval = time.Second
	// gatherTime joins the changes of a burst, and lets a result reach every replica before Ready says so.
	gatherTime = 100 * time.Millisecond
)

type controller struct {
	engine             *engine.Results
	client             versioned.Interface
	events             record.EventRecorder
	reconciles         metrics.Reconciles
	projections        listers.ProjectionLister
	clusterProjections listers.ClusterProjectionLister
	shares             listers.ShareLister
	clusters           listers.SourceClusterLister
	queue              workqueue.TypedRateLimitingInterface[engine.Key]
	// resting holds the keys that were written less than writeInterval ago.
	resting *utilcache.Expiring
}

// Run keeps statuses up to date until the context ends. Only one replica should run it.
func Run(ctx context.Context, e *engine.Results, client versioned.Interface, events record.EventRecorder) {
	factory := externalversions.NewSharedInformerFactory(client, 0)
	defer factory.Shutdown()
	informers := factory.Kubemirage().V1alpha1()
	c := &controller{
		engine:             e,
		client:             client,
		events:             events,
		reconciles:         metrics.ReconcilesOf("status"),
		projections:        informers.Projections().Lister(),
		clusterProjections: informers.ClusterProjections().Lister(),
		shares:             informers.Shares().Lister(),
		clusters:           informers.SourceClusters().Lister(),
		queue: workqueue.NewTypedRateLimitingQueue(
			workqueue.NewTypedItemExponentialFailureRateLimiter[engine.Key](gatherTime, 10*time.Second)),
		resting: utilcache.NewExpiring(),
	}
	var running sync.WaitGroup
	defer running.Wait()
	defer c.queue.ShutDown()
	defer e.Subscribe(c.enqueue)()

	c.follow(engine.KindProjection, informers.Projections().Informer())
	c.follow(engine.KindClusterProjection, informers.ClusterProjections().Informer())
	c.follow(engine.KindShare, informers.Shares().Informer())
	c.follow(engine.KindSourceCluster, informers.SourceClusters().Informer())
	c.announceChanges(informers.VirtualGroups().Informer())
	factory.Start(ctx.Done())

	running.Go(func() { c.followShareFaults(ctx) })
	for range workers {
		running.Go(func() {
			for c.work(ctx) {
			}
		})
	}
	<-ctx.Done()
}

func (c *controller) enqueue(key engine.Key) { c.queue.AddAfter(key, gatherTime) }

func (c *controller) follow(kind string, informer cache.SharedIndexInformer) {
	changed := func(object any) {
		if name, err := cache.ObjectToName(object); err == nil {
			c.enqueue(engine.Key{Kind: kind, Namespace: name.Namespace, Name: name.Name})
		}
	}
	// It fails only for an informer that has stopped, and this one has not started.
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    changed,
		UpdateFunc: func(_, object any) { changed(object) },
	})
	utilruntime.Must(err)
	c.announceChanges(informer)
}

func (c *controller) announceChanges(informer cache.SharedIndexInformer) {
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: func(before, after any) {
		last, _ := before.(runtime.Object)
		next, _ := after.(runtime.Object)
		announce(c.events, last, next)
	}})
	utilruntime.Must(err)
}

func (c *controller) work(ctx context.Context) bool {
	key, shutDown := c.queue.Get()
	if shutDown {
		return false
	}
	defer c.queue.Done(key)
	if _, resting := c.resting.Get(key); resting {
		c.enqueue(key)
		return true
	}

	// What a namespace holds fails as it is emptied, and nobody will read of that.
	if namespace := c.engine.Namespace(key.Namespace); namespace != nil && namespace.Terminating {
		c.queue.Forget(key)
		return true
	}

	written, err := c.sync(ctx, key)
	if written {
		c.resting.Set(key, nil, writeInterval)
	}
	switch {
	case err == nil || apierrors.IsNotFound(err):
		c.reconciles.Count(nil)
		c.queue.Forget(key)
		return true
	case !apierrors.IsConflict(err) && !errors.Is(err, input.ErrPending) && ctx.Err() == nil:
		if c.reconciles.Count(err); c.queue.NumRequeues(key) == 0 {
			klog.FromContext(ctx).Error(err, "Cannot write a status; retrying", "kind", key.Kind, "name", klog.KRef(key.Namespace, key.Name))
		}
	}
	c.queue.AddRateLimited(key)
	return true
}
