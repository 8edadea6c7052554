package engine

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/internal/source"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	client "github.com/kubemirage/kubemirage/pkg/generated/clientset/versioned/typed/kubemirage/v1alpha1"
)

// Feed connects an engine to a cluster, and runs it and its source cache until the context ends.
// The kubeconfigs of SourceClusters are in ownNamespace.
func Feed(ctx context.Context, e *Engine, sources *source.Cache, config *rest.Config, ownNamespace string) error {
	metadataClient, err := metadata.NewForConfig(config)
	if err != nil {
		return fmt.Errorf("making the client for namespaces: %w", err)
	}
	stored, err := client.NewForConfig(config)
	if err != nil {
		return fmt.Errorf("making the client for definitions: %w", err)
	}
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return fmt.Errorf("making the client for kubeconfigs: %w", err)
	}

	namespaces := source.MetadataStream(metadataClient, corev1.SchemeGroupVersion.WithResource("namespaces"))
	namespaces.Put = func(object metav1.Object) { e.SetNamespace(input.NewNamespace(object)) }
	namespaces.Remove = func(name cache.ObjectName) { e.DeleteNamespace(name.Name) }

	define := func(spec *resolve.Definition, object metav1.Object) {
		e.SetDefinition(spec)
		e.SetDebug(KeyOf(spec), object.GetAnnotations()[v1alpha1.AnnotationDebug] == "true")
	}
	projections := storedStream(stored, metadataClient, "projections", &v1alpha1.Projection{},
		func(p *v1alpha1.Projection) { define(resolve.FromProjection(p), p) },
		func(name cache.ObjectName) { e.DeleteDefinition(Key{KindProjection, name.Namespace, name.Name}) })
	clusterProjections := storedStream(stored, metadataClient, "clusterprojections", &v1alpha1.ClusterProjection{},
		func(p *v1alpha1.ClusterProjection) { define(resolve.FromClusterProjection(p), p) },
		func(name cache.ObjectName) { e.DeleteDefinition(Key{KindClusterProjection, "", name.Name}) })
	shares := storedStream(stored, metadataClient, "shares", &v1alpha1.Share{}, e.SetShare,
		func(name cache.ObjectName) { e.DeleteShare(name.Namespace, name.Name) })

	others := &remotes{ctx: ctx, engine: e, secrets: core.Secrets(ownNamespace), byName: map[string]*remote{}}
	defer others.running.Wait()
	clusters := storedStream(stored, metadataClient, "sourceclusters", &v1alpha1.SourceCluster{}, others.put, func(name cache.ObjectName) { others.remove(name.Name) })

	var running sync.WaitGroup
	running.Go(func() {
		sources.Run(ctx, e.SourceChanged, namespaces, projections, clusterProjections, shares, clusters)
	})
	running.Go(func() { e.Run(ctx) })
	running.Wait()
	return nil
}

func storedStream[T runtime.Object](stored *client.KubemirageV1alpha1Client, crds metadata.Interface, resource string, example T, put func(T), remove func(cache.ObjectName)) *source.Stream {
	objects := cache.NewListWatchFromClient(stored.RESTClient(), resource, metav1.NamespaceAll, fields.Everything())
	return &source.Stream{
		Name:      v1alpha1.Resource(resource).String(),
		ListWatch: source.EmptyWithoutCRD(objects, crds, v1alpha1.Resource(resource)),
		Example:   example,
		Put: func(object metav1.Object) {
			if typed, ok := object.(T); ok {
				object.SetManagedFields(nil)
				put(typed)
			}
		},
		Remove: remove,
	}
}
