package informer

import (
	"context"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
)

// crdPollInterval is how often a CRD that is absent is looked for.
const crdPollInterval = 2 * time.Second

// CRDs is the resource of CustomResourceDefinitions.
var CRDs = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// Client is what the dynamic, metadata and typed clients have in common.
type Client[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// ListWatch lists and watches through a client.
func ListWatch[List runtime.Object](client Client[List]) *cache.ListWatch {
	return ListWatchOne(client, "")
}

// ListWatchOne is ListWatch for the object of one name. An empty name selects all.
func ListWatchOne[List runtime.Object](client Client[List], name string) *cache.ListWatch {
	selecting := func(options metav1.ListOptions) metav1.ListOptions {
		if name != "" {
			options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()
		}
		return options
	}
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return client.List(ctx, selecting(options))
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return client.Watch(ctx, selecting(options))
		},
	}
}

// ForMetadata describes an informer that receives only the metadata of a resource's objects.
func ForMetadata[T any](client metadata.Interface, resource schema.GroupVersionResource, namespace string, reduce func(metav1.Object) *T) Config[T] {
	return Config[T]{
		Resource: resource.GroupResource(), ListWatch: ListWatch(client.Resource(resource).Namespace(namespace)),
		Example: &metav1.PartialObjectMetadata{}, Reduce: reduce,
	}
}

// EmptyWithoutCRD lists and watches a custom resource, which has no objects while its CRD is absent.
// A 404 alone does not show that: a CRD that is not served at the moment still has its objects.
func EmptyWithoutCRD(group cache.Getter, client metadata.Interface, resource schema.GroupResource) *cache.ListWatch {
	objects := cache.NewFilteredListWatchFromClient(group, resource.Resource, metav1.NamespaceAll, func(*metav1.ListOptions) {})
	isAbsent := func(ctx context.Context) (bool, error) {
		byName := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", resource.String()).String()}
		crds, err := client.Resource(CRDs).List(ctx, byName)
		return err == nil && len(crds.Items) == 0, err
	}
	var listedAsEmpty atomic.Bool
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := objects.ListWithContext(ctx, options)
			if !apierrors.IsNotFound(err) {
				return list, err
			}
			if absent, _ := isAbsent(ctx); !absent {
				return nil, err
			}
			listedAsEmpty.Store(true)
			return &metav1.List{}, nil
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if !listedAsEmpty.Swap(false) {
				return objects.WatchWithContext(ctx, options)
			}
			return expireWhen(ctx, func(ctx context.Context) bool {
				absent, err := isAbsent(ctx)
				return err == nil && !absent
			}), nil
		},
	}
}

// expireWhen returns a watch with no events, which asks for a new list once a condition holds.
func expireWhen(ctx context.Context, holds func(context.Context) bool) watch.Interface {
	events := make(chan watch.Event, 1)
	quiet := watch.NewProxyWatcher(events)
	go func() {
		defer close(events)
		_ = wait.PollUntilContextCancel(ctx, crdPollInterval, false, func(ctx context.Context) (bool, error) { return quiet.Stopping() || holds(ctx), nil })
		events <- watch.Event{Type: watch.Error, Object: &apierrors.NewResourceExpired("the CRD has been installed").ErrStatus}
	}()
	return quiet
}
