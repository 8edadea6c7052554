// Package leader lets one replica at a time run the controllers that write.
package leader

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"

	"github.com/kubemirage/kubemirage/internal/metrics"
)

const (
	// LeaseName names the Lease, in the server's namespace.
	LeaseName = "kubemirage"
	// LeaseDuration is how long the Lease is valid. A replica that cannot renew it stops writing well before then.
	LeaseDuration = 15 * time.Second

	renewDeadline = 10 * time.Second
	retryPeriod   = 2 * time.Second
	// requestTimeout keeps one request that hangs from losing the Lease.
	requestTimeout = renewDeadline / 2
)

// Run calls lead each time this replica wins the Lease, with a context that ends when it is lost.
// It stands for election only once ready. When ctx ends, Run waits for lead to return and releases the Lease.
func Run(ctx context.Context, cluster *rest.Config, namespace string, ready func() bool, lead func(context.Context)) error {
	config := rest.CopyConfig(cluster)
	config.Timeout = requestTimeout
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	host, err := os.Hostname()
	if err != nil {
		return fmt.Errorf("naming this replica: %w", err)
	}
	leases := &ownedLeases{LeaseInterface: client.CoordinationV1().Leases(namespace)}
	lock := &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: namespace, Name: LeaseName},
		Client:     leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())},
	}
	cache.WaitForCacheSync(ctx.Done(), ready)
	err = errors.Join(leases.findOwner(ctx, client, namespace), leases.adopt(ctx))
	if err != nil && ctx.Err() == nil {
		klog.FromContext(ctx).Error(err, "Cannot give the Lease an owner; uninstalling may leave it behind")
	}
	for ctx.Err() == nil {
		if err := campaign(ctx, lock, lead); err != nil {
			return err
		}
	}
	return nil
}

// campaign returns after at most one term.
func campaign(ctx context.Context, lock resourcelock.Interface, lead func(context.Context)) error {
	won := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Name:          LeaseName,
		Lock:          lock,
		LeaseDuration: LeaseDuration,
		RenewDeadline: renewDeadline,
		RetryPeriod:   retryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) { won <- term },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return err
	}

	// The election outlives ctx, so that the Lease is released only after the last write.
	election, resign := context.WithCancel(context.WithoutCancel(ctx))
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		elector.Run(election)
	}()

	select {
	case term := <-won:
		work, stop := context.WithCancel(ctx)
		context.AfterFunc(term, stop)
		metrics.Leader.Set(1)
		lead(work)
		metrics.Leader.Set(0)
		stop()
	case <-ctx.Done():
	}
	resign()
	<-ended
	release(context.WithoutCancel(ctx), lock)
	return nil
}

// release spares the next leader the wait for the Lease to expire. The elector's ReleaseOnCancel is not used:
// when the Lease is lost, it sends this request before it stops the controllers, which would go on writing
// while the request hangs.
func release(ctx context.Context, lock resourcelock.Interface) {
	// A renewal that was cancelled may still arrive, and cause a conflict.
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		record, _, err := lock.Get(ctx)
		if err != nil || record.HolderIdentity != lock.Identity() {
			return err
		}
		record.HolderIdentity, record.LeaseDurationSeconds = "", 1
		return lock.Update(ctx, *record)
	})
	if err != nil && !apierrors.IsNotFound(err) {
		klog.FromContext(ctx).Error(err, "Cannot release the Lease; it will expire")
	}
}
