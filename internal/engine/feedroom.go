package engine

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubemirage/kubemirage/internal/budget"
	"github.com/kubemirage/kubemirage/internal/informer"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

const retryInterval = time.Second

// offerRoom lets what a ledger has refused ask again, whenever there is room for it.
func (f *Feed) offerRoom(ledger *budget.Ledger) func(context.Context) {
	return func(ctx context.Context) {
		wait.UntilWithContext(ctx, func(context.Context) {
			if !ledger.IsLoaded() && f.engine.Loaded() {
				ledger.SetLoaded()
			}
			ledger.Retry()
		}, retryInterval)
	}
}

// trim drops the metadata that the server does not read, such as the last applied configuration.
func trim(object *metav1.ObjectMeta) {
	debug := object.Annotations[v1alpha1.AnnotationDebug] == "true"
	object.Labels, object.Annotations, object.OwnerReferences, object.Finalizers, object.ManagedFields = nil, nil, nil, nil, nil
	if debug {
		metav1.SetMetaDataAnnotation(object, v1alpha1.AnnotationDebug, "true")
	}
}

func sameSpec(a, b metav1.Object) bool {
	return a.GetUID() == b.GetUID() && a.GetGeneration() == b.GetGeneration() && a.GetAnnotations()[input.AnnotationRefusal] == b.GetAnnotations()[input.AnnotationRefusal]
}

// reduceProjection keeps the spec that the engine already has, so that a write to the status does not double it.
func (f *Feed) reduceProjection(object metav1.Object) *v1alpha1.Projection {
	p := new(*object.(*v1alpha1.Projection)) // an item of a list would keep all of it alive
	trim(&p.ObjectMeta)
	if last := f.Projections.Get(p.Namespace, p.Name); last != nil && sameSpec(last, p) {
		p.Spec = last.Spec
	}
	return p
}

func (f *Feed) reduceClusterProjection(object metav1.Object) *v1alpha1.ClusterProjection {
	p := new(*object.(*v1alpha1.ClusterProjection))
	trim(&p.ObjectMeta)
	if last := f.ClusterProjections.Get("", p.Name); last != nil && sameSpec(last, p) {
		p.Spec = last.Spec
	}
	return p
}

func reduceShare(object metav1.Object) *v1alpha1.Share {
	share := new(*object.(*v1alpha1.Share))
	trim(&share.ObjectMeta)
	return share
}

func (f *Feed) projectionRoom() *informer.Room[v1alpha1.Projection] {
	return &informer.Room[v1alpha1.Projection]{
		Ledger: f.memory.Objects,
		Cost:   func(p *v1alpha1.Projection) int64 { return int64(resolve.FromProjection(p).Memory()) },
		Stub: func(p *v1alpha1.Projection, refusal error) *v1alpha1.Projection {
			// It still claims its name, and keeps its copy.
			d := resolve.FromProjection(p)
			p.Spec = v1alpha1.ProjectionSpec{Virtual: &v1alpha1.Virtual{Group: d.VirtualKind.Group, Kind: d.VirtualKind.Kind, Name: d.VirtualName}, Copy: p.Spec.Copy}
			metav1.SetMetaDataAnnotation(&p.ObjectMeta, input.AnnotationRefusal, refusal.Error())
			return p
		},
		Veto: f.storedRefusal,
	}
}

// storedRefusal makes a replica refuse what the leader has refused. Who gets room depends on who asks first, so replicas would
// otherwise disagree, and a restart could give the room of what is served to what never was.
func (f *Feed) storedRefusal(p *v1alpha1.Projection) error {
	ready := meta.FindStatusCondition(p.Status.Conditions, v1alpha1.ConditionReady)
	if ready == nil || ready.ObservedGeneration != p.Generation || ready.Reason != v1alpha1.ReasonLimitExceeded ||
		!strings.Contains(ready.Message, budget.ErrNoRoom.Error()) || f.Leading.Load() && f.memory.Objects.IsLoaded() {
		return nil
	}
	return errors.New(ready.Message)
}

func (f *Feed) shareRoom() *informer.Room[v1alpha1.Share] {
	return &informer.Room[v1alpha1.Share]{
		Ledger: f.memory.Metadata,
		Cost: func(share *v1alpha1.Share) int64 {
			// A string of one letter takes this much more in memory than in JSON.
			const perByte = 6
			text, _ := json.Marshal(share.Spec) // strings always marshal
			return budget.MetadataCost(perByte * len(text))
		},
		Stub: func(share *v1alpha1.Share, refusal error) *v1alpha1.Share {
			share.Spec = v1alpha1.ShareSpec{Source: share.Spec.Source}
			metav1.SetMetaDataAnnotation(&share.ObjectMeta, input.AnnotationRefusal, refusal.Error())
			return share
		},
	}
}
