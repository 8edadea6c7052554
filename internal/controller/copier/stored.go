package copier

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/kubemirage/kubemirage/internal/engine"
	"github.com/kubemirage/kubemirage/internal/informer"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

var definitionResources = map[string]schema.GroupVersionResource{
	engine.KindProjection:        v1alpha1.SchemeGroupVersion.WithResource("projections"),
	engine.KindClusterProjection: v1alpha1.SchemeGroupVersion.WithResource("clusterprojections"),
}

// storedDefinition is a definition's status. Its spec comes from the engine.
type storedDefinition struct {
	metav1.ObjectMeta
	conditions []metav1.Condition
	kinds      []schema.GroupKind
}

func newStoredDefinition(object metav1.Object) *storedDefinition {
	stored := &storedDefinition{ObjectMeta: metav1.ObjectMeta{
		Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(),
		ResourceVersion: object.GetResourceVersion(), Generation: object.GetGeneration(),
	}}
	var status v1alpha1.ProjectionStatus
	if whole, isWhole := object.(*unstructured.Unstructured); isWhole {
		fields, _ := whole.Object["status"].(map[string]any)
		// The CRD's schema admits nothing that would not convert.
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status)
	}
	stored.conditions = status.Conditions
	for _, kind := range status.CopyKinds {
		stored.kinds = append(stored.kinds, schema.GroupKind(kind))
	}
	return stored
}

func (s *storedDefinition) mentionsCopies() bool {
	return len(s.kinds) > 0 || meta.FindStatusCondition(s.conditions, v1alpha1.ConditionCopied) != nil
}

func (pl *planner) followDefinitions(ctx context.Context, running *sync.WaitGroup, client dynamic.Interface, statusChanged func(engine.Key)) {
	pl.stored = map[string]*informer.Informer[storedDefinition]{}
	for kind, resource := range definitionResources {
		pl.stored[kind] = informer.Start(ctx, running, informer.Config[storedDefinition]{
			Optional:  true,
			Resource:  resource.GroupResource(),
			ListWatch: informer.ListWatch(client.Resource(resource)),
			Example:   &unstructured.Unstructured{},
			Reduce:    newStoredDefinition, StateChanged: func() {},
			Changed: func(before, after *storedDefinition, _ bool) {
				if after == nil {
					after = before
				}
				key := engine.Key{Kind: kind, Namespace: after.Namespace, Name: after.Name}
				pl.queue.Add(key)
				statusChanged(key)
			},
		})
	}
}

// storedAs returns nil until the watch shows the definition that a spec is of.
func (pl *planner) storedAs(spec *resolve.Definition) *storedDefinition {
	if stored := pl.stored[spec.Kind].Get(spec.Namespace, spec.Name); stored != nil && stored.UID == spec.UID {
		return stored
	}
	return nil
}
