package engine

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/kubemirage/kubemirage/internal/informer"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/internal/source"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	client "github.com/kubemirage/kubemirage/pkg/generated/clientset/versioned/typed/kubemirage/v1alpha1"
)

// Feed connects an engine to a cluster. Its informers are a replica's only ones for these kinds: the
// controllers read them too, and hear of their changes through Results.Subscribe.
type Feed struct {
	Projections        *informer.Informer[v1alpha1.Projection]
	ClusterProjections *informer.Informer[v1alpha1.ClusterProjection]
	Shares             *informer.Informer[v1alpha1.Share]
	SourceClusters     *informer.Informer[v1alpha1.SourceCluster]

	namespaces *informer.Informer[input.Namespace]
	engine     *Engine
	sources    *source.Cache
	remotes    *remotes
	stored     rest.Interface
}

// NewFeed returns a feed that does nothing until it is run. kubeconfigs has the Secrets that SourceClusters name.
func NewFeed(e *Engine, sources *source.Cache, stored client.KubemirageV1alpha1Interface, kubeconfigs corev1client.SecretInterface) *Feed {
	f := &Feed{
		engine: e, sources: sources, stored: stored.RESTClient(),
		remotes: &remotes{engine: e, secrets: kubeconfigs, byName: map[string]*remote{}},
	}

	namespaces := informer.ForMetadata(sources.Metadata(), corev1.SchemeGroupVersion.WithResource("namespaces"), metav1.NamespaceAll, input.NewNamespace)
	namespaces.Group = sources.Informers()
	namespaces.Changed = func(before, after *input.Namespace, _ bool) {
		if after != nil {
			e.SetNamespace(after)
		} else {
			e.DeleteNamespace(before.Name)
		}
	}
	f.namespaces = informer.New(namespaces)

	define := func(spec *resolve.Definition, object metav1.Object) {
		e.SetDefinition(spec)
		e.SetDebug(KeyOf(spec), object.GetAnnotations()[v1alpha1.AnnotationDebug] == "true")
	}
	f.Projections = storedInformer(f, KindProjection, "projections",
		func(p *v1alpha1.Projection) { define(resolve.FromProjection(p), p) }, e.DeleteDefinition)
	f.ClusterProjections = storedInformer(f, KindClusterProjection, "clusterprojections",
		func(p *v1alpha1.ClusterProjection) { define(resolve.FromClusterProjection(p), p) }, e.DeleteDefinition)
	f.Shares = storedInformer(f, KindShare, "shares", e.SetShare, func(key Key) { e.DeleteShare(key.Namespace, key.Name) })
	f.SourceClusters = storedInformer(f, KindSourceCluster, "sourceclusters", f.remotes.put, func(key Key) { f.remotes.remove(key.Name) })
	return f
}

// Run runs the informers, the source cache and the engine until the context ends.
func (f *Feed) Run(ctx context.Context) {
	f.remotes.ctx = ctx
	defer f.remotes.running.Wait()
	f.sources.Run(ctx, f.engine.SourceChanged,
		f.namespaces.Run, f.Projections.Run, f.ClusterProjections.Run, f.Shares.Run, f.SourceClusters.Run, f.engine.Run)
}

// Keys names every object of the four kinds.
func (f *Feed) Keys() []Key {
	return slices.Concat(keysOf(KindProjection, f.Projections.List()), keysOf(KindClusterProjection, f.ClusterProjections.List()),
		keysOf(KindShare, f.Shares.List()), keysOf(KindSourceCluster, f.SourceClusters.List()))
}

func keysOf[T metav1.Object](kind string, objects []T) (keys []Key) {
	for _, object := range objects {
		keys = append(keys, Key{kind, object.GetNamespace(), object.GetName()})
	}
	return keys
}

// Status returns a definition's stored status, which is empty if the definition is translated or gone.
func (f *Feed) Status(spec *resolve.Definition) v1alpha1.ProjectionStatus {
	if p := f.Projections.Get(spec.Namespace, spec.Name); p != nil && p.UID == spec.UID {
		return p.Status
	}
	if p := f.ClusterProjections.Get(spec.Namespace, spec.Name); p != nil && p.UID == spec.UID {
		return p.Status.ProjectionStatus
	}
	return v1alpha1.ProjectionStatus{}
}

func storedInformer[T any, P interface {
	*T
	runtime.Object
	metav1.Object
}](f *Feed, kind, plural string, put func(*T), remove func(Key)) *informer.Informer[T] {
	resource := v1alpha1.Resource(plural)
	return informer.New(informer.Config[T]{
		Resource: resource, ListWatch: informer.EmptyWithoutCRD(f.stored, f.sources.Metadata(), resource), Example: P(new(T)), Group: f.sources.Informers(),
		Changed: func(before, after *T, _ bool) {
			object := P(cmp.Or(after, before))
			key := Key{kind, object.GetNamespace(), object.GetName()}
			if after == nil {
				remove(key)
				return
			}
			put(after)
			f.engine.state.RLock()
			defer f.engine.state.RUnlock()
			f.engine.state.subscribers.notify(key)
		},
	})
}
