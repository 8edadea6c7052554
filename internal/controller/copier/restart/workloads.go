package restart

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/internal/controller/copier/demand"
	"github.com/kubemirage/kubemirage/internal/controller/copier/manifest"
	"github.com/kubemirage/kubemirage/internal/controller/work"
	"github.com/kubemirage/kubemirage/internal/informer"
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
	uid      types.UID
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

// newWorkload keeps only what concerns these copies, since the rest can be large. It returns nil if nothing does.
func newWorkload(kind consumer.Kind, object metav1.Object, copies []Copy) *workload {
	template := kind.PodTemplate(object)
	w := &workload{
		workloadKey: workloadKey{kind.GroupVersionResource(), object.GetNamespace(), object.GetName()},
		uid:         object.GetUID(), created: object.GetCreationTimestamp().Time, selector: labels.Nothing(),
		labels: map[string]string{}, usages: map[consumer.Reference]consumer.Usage{}, stamps: map[string]string{},
	}
	usages := consumer.Usages(&template.Spec)
	for _, c := range copies {
		label, stamp := labelOf(c.Reference), stampOf(c.Reference)
		if usage := usages[c.Reference]; !usage.IsEmpty() || object.GetLabels()[label] != "" {
			w.usages[c.Reference], w.labels[label] = usage, object.GetLabels()[label]
			if since := template.Annotations[stamp]; len(since) <= len(time.RFC3339Nano) {
				w.stamps[stamp] = since
			}
		}
	}
	if len(w.usages) == 0 {
		return nil
	}
	if parsed, err := metav1.LabelSelectorAsSelector(kind.Selector(object)); err == nil {
		w.selector = parsed
	}
	return w
}

// addPod takes only the workload's own, and leaves out one that has ended or is about to.
func (w *workload) addPod(p *corev1.Pod) {
	if !w.selector.Matches(labels.Set(p.Labels)) || p.DeletionTimestamp != nil || p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed {
		return
	}
	next := pod{created: p.CreationTimestamp.Time}
	if starts := startsOf(p); len(starts) > 0 {
		next.firstStart, next.lastStart = slices.MinFunc(starts, time.Time.Compare), slices.MaxFunc(starts, time.Time.Compare)
	}
	w.pods = append(w.pods, next)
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

// listWorkloads asks the cluster for those of some copies, since a watch may not show the last roll yet. With a name, it returns at most that one.
func (r *Restarter) listWorkloads(ctx context.Context, of workloadKey, copies []Copy) (workloads []*workload, err error) {
	selector := fields.Everything()
	if of.name != "" {
		selector = fields.OneTermEqualSelector("metadata.name", of.name)
	}
	for _, kind := range consumer.Kinds {
		if !kind.Rolls() || !of.resource.Empty() && of.resource != kind.GroupVersionResource() {
			continue
		}
		err = demand.Each(ctx, demand.TypedListWatch(r.Typed, kind, of.namespace, selector), metav1.ListOptions{}, func(object metav1.Object) {
			if w := newWorkload(kind, object, copies); w != nil {
				workloads = append(workloads, w)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return workloads, nil
}

// listWithPods goes by the workloads' own records if the server may not list Pods.
func (r *Restarter) listWithPods(ctx context.Context, of workloadKey, copies []Copy) ([]*workload, error) {
	workloads, err := r.listWorkloads(ctx, of, copies)
	if len(workloads) == 0 {
		return nil, err
	}
	var options metav1.ListOptions
	if len(workloads) == 1 {
		options.LabelSelector = workloads[0].selector.String()
	}
	err = demand.Each(ctx, informer.ListWatch(r.Typed.CoreV1().Pods(of.namespace)), options, func(object metav1.Object) {
		for _, w := range workloads {
			w.addPod(object.(*corev1.Pod))
		}
	})
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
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
	ctx, cancel := context.WithTimeout(ctx, work.RequestTimeout)
	defer cancel()
	_, err = r.Metadata.Resource(w.resource).Namespace(w.namespace).
		Patch(ctx, w.name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: manifest.FieldManager})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
