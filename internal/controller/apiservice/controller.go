// Package apiservice registers each served version of a VirtualGroup with the aggregator, as a
// clone of the reference APIService, and writes the VirtualGroup's status.
package apiservice

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"
	apiregistrationclient "k8s.io/kube-aggregator/pkg/client/clientset_generated/clientset/typed/apiregistration/v1"

	"github.com/kubemirage/kubemirage/internal/catalog"
	"github.com/kubemirage/kubemirage/internal/controller/work"
	client "github.com/kubemirage/kubemirage/pkg/generated/clientset/versioned/typed/kubemirage/v1alpha1"
)

const (
	workers        = 4
	requestTimeout = 10 * time.Second
	// propagationDelay lets the other replicas load a change before the aggregator is made to ask one of them.
	propagationDelay = 500 * time.Millisecond
)

// Controller writes, so it may run only on the leader.
type Controller struct {
	catalog     *catalog.Catalog
	apiServices apiregistrationclient.APIServiceInterface
	groups      client.VirtualGroupInterface
	discovery   *discovery.DiscoveryClient
	events      record.EventRecorder
	copiesOnly  bool

	mu       sync.Mutex
	rollouts map[string]*rollout
}

// New makes a controller that acts on the catalog's decisions. With copiesOnly it registers nothing, and removes the clones that exist.
func New(config *rest.Config, groups *catalog.Catalog, events record.EventRecorder, copiesOnly bool) (*Controller, error) {
	config = rest.CopyConfig(config)
	config.Timeout = requestTimeout
	registration, err := apiregistrationclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	kubemirage, err := client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	cluster, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	return &Controller{catalog: groups, apiServices: registration.APIServices(), groups: kubemirage.VirtualGroups(), discovery: cluster, events: events, copiesOnly: copiesOnly}, nil
}

// Run blocks until ctx ends and the last write has returned. It may then be called again.
func (c *Controller) Run(ctx context.Context) {
	select {
	case <-c.catalog.Loaded():
	case <-ctx.Done():
		return
	}
	c.rollouts = map[string]*rollout{}
	queue := work.NewQueue[string](work.APIService, "apiservice")
	defer c.catalog.Observe(queue.Add)()

	var running sync.WaitGroup
	defer running.Wait()
	work.Serve(ctx, &running, workers, queue, func(ctx context.Context, name string) error {
		requeueAfter, err := c.reconcile(ctx, name)
		if requeueAfter > 0 {
			queue.AddAfter(name, requeueAfter)
		}
		if work.IsFailure(ctx, err) {
			klog.FromContext(ctx).Error(err, "Cannot register a VirtualGroup; will retry", "group", name)
		}
		return err
	})
}

// reconcile returns how soon it must run again even if nothing changes, or 0.
func (c *Controller) reconcile(ctx context.Context, name string) (time.Duration, error) {
	group, current := c.catalog.Group(name)
	if !current {
		return 0, nil // the catalog calls again when it has decided
	}
	removeErr := c.unregister(ctx, name, group)
	if group == nil {
		c.forgetRollout(name)
		return 0, removeErr
	}
	if c.copiesOnly {
		return 0, errors.Join(removeErr, c.updateCopiesOnlyStatus(ctx, group))
	}

	clones, progress := c.catalog.Clones(name), c.rolloutOf(group)
	reference := inspectReference(c.catalog.Reference())
	remainingDelay := propagationDelay - time.Since(group.Since)

	registerErr := c.register(ctx, group, clones, reference, progress, remainingDelay <= 0)
	unavailable := unavailability(group, clones, reference, registerErr)
	requeueAfter := remainingDelay
	if unavailable != "" {
		progress.restart()
	} else if remainingDelay <= 0 {
		requeueAfter = c.checkRollout(ctx, group, progress)
	}
	return requeueAfter, errors.Join(removeErr, registerErr, c.updateStatus(ctx, group, reference, unavailable, progress))
}

// unregister deletes the clones of versions that are not served.
func (c *Controller) unregister(ctx context.Context, name string, group *catalog.Group) error {
	var errs []error
	for version, clone := range c.catalog.Clones(name) {
		served := !c.copiesOnly && group != nil && slices.Contains(group.Versions, version)
		if served || clone.DeletionTimestamp != nil {
			continue
		}
		errs = append(errs, ignoreStale(c.apiServices.Delete(ctx, clone.Name, metav1.DeleteOptions{
			Preconditions: &metav1.Preconditions{UID: &clone.UID, ResourceVersion: &clone.ResourceVersion},
		})))
	}
	return errors.Join(errs...)
}

// ignoreStale drops the errors that mean that the cache is behind. The missing event will queue the group
// again.
func ignoreStale(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
