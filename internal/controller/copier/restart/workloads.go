package restart

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubemirage/kubemirage/internal/controller/copier/demand"
	"github.com/kubemirage/kubemirage/internal/controller/copier/manifest"
	"github.com/kubemirage/kubemirage/internal/model/consumer"
)

// workloadKey names a Deployment, StatefulSet or DaemonSet.
type workloadKey struct {
	resource        schema.GroupVersionResource
	namespace, name string
}

func (k workloadKey) groupResource() schema.GroupResource { return k.resource.GroupResource() }

type workload struct {
	workloadKey
	created  time.Time
	labels   map[string]string
	selector labels.Selector
	usages   map[consumer.Reference]consumer.Usage
	// stamps are the annotations of its Pod template.
	stamps map[string]string
	pods   []pod
}

// pod has zero times of start while none of its containers has started.
type pod struct{ created, firstStart, lastStart time.Time }

func newWorkload(kind consumer.Kind, object metav1.Object) *workload {
	template := kind.PodTemplate(object)
	w := &workload{
		workloadKey: workloadKey{kind.GroupVersionResource(), object.GetNamespace(), object.GetName()},
		created:     object.GetCreationTimestamp().Time, labels: object.GetLabels(), selector: labels.Nothing(),
		usages: consumer.Usages(&template.Spec), stamps: template.Annotations,
	}
	if parsed, err := metav1.LabelSelectorAsSelector(kind.Selector(object)); err == nil {
		w.selector = parsed
	}
	return w
}

// setPods picks the workload's own, and leaves out those that have ended or are about to.
func (w *workload) setPods(all []corev1.Pod) {
	for i := range all {
		p := &all[i]
		if !w.selector.Matches(labels.Set(p.Labels)) || p.DeletionTimestamp != nil || p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed {
			continue
		}
		next := pod{created: p.CreationTimestamp.Time}
		if starts := startsOf(p); len(starts) > 0 {
			next.firstStart, next.lastStart = slices.MinFunc(starts, time.Time.Compare), slices.MaxFunc(starts, time.Time.Compare)
		}
		w.pods = append(w.pods, next)
	}
}

func startsOf(p *corev1.Pod) (starts []time.Time) {
	for _, status := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		switch {
		case status.State.Running != nil:
			starts = append(starts, status.State.Running.StartedAt.Time)
		case status.State.Terminated != nil:
			starts = append(starts, status.State.Terminated.StartedAt.Time)
		case status.LastTerminationState.Terminated != nil:
			starts = append(starts, status.LastTerminationState.Terminated.StartedAt.Time)
		}
	}
	return starts
}

// listWorkloads asks the cluster, since a watch may not show the last roll yet. With a name, it returns at most that one.
func (r *Restarter) listWorkloads(ctx context.Context, of workloadKey) (workloads []*workload, err error) {
	selector := fields.Everything()
	if of.name != "" {
		selector = fields.OneTermEqualSelector("metadata.name", of.name)
	}
	for _, kind := range consumer.Kinds {
		if !kind.Rolls() || !of.resource.Empty() && of.resource != kind.GroupVersionResource() {
			continue
		}
		list, err := demand.TypedListWatch(r.Typed, kind, of.namespace, selector).ListWithContext(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		err = meta.EachListItem(list, func(item runtime.Object) error {
			workloads = append(workloads, newWorkload(kind, item.(metav1.Object)))
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return workloads, nil
}

// listWithPods goes by the workloads' own records if the server may not list Pods.
func (r *Restarter) listWithPods(ctx context.Context, of workloadKey) ([]*workload, error) {
	workloads, err := r.listWorkloads(ctx, of)
	if len(workloads) == 0 {
		return nil, err
	}
	var options metav1.ListOptions
	if len(workloads) == 1 {
		options.LabelSelector = workloads[0].selector.String()
	}
	pods, err := r.Typed.CoreV1().Pods(of.namespace).List(ctx, options)
	if apierrors.IsForbidden(err) {
		return workloads, nil
	} else if err != nil {
		return nil, err
	}
	for _, w := range workloads {
		w.setPods(pods.Items)
	}
	return workloads, nil
}

// patch sets labels of a workload, removing those that are nil, and annotations of its Pod template.
// It changes nothing the second time, and a workload that is gone is no error.
func (r *Restarter) patch(ctx context.Context, w workloadKey, labels map[string]*string, stamps map[string]string) error {
	patch := map[string]any{}
	if len(labels) > 0 {
		patch["metadata"] = map[string]any{"labels": labels}
	}
	if len(stamps) > 0 {
		patch["spec"] = map[string]any{"template": map[string]any{"metadata": map[string]any{"annotations": stamps}}}
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = r.Metadata.Resource(w.resource).Namespace(w.namespace).
		Patch(ctx, w.name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: manifest.FieldManager})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
