package status

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/record"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// RecordEvents follows the write of a status. It records an event for each condition that has begun to fail,
// fails for another reason, or has recovered. It compares stored objects, so a restart repeats no event.
func RecordEvents(events record.EventRecorder, before, after runtime.Object) {
	for _, condition := range conditionsOf(after) {
		last := meta.FindStatusCondition(conditionsOf(before), condition.Type)
		switch {
		case isFailure(&condition) && (!isFailure(last) || last.Reason != condition.Reason):
			events.Event(after, corev1.EventTypeWarning, condition.Reason, eventMessage(after, condition))
		case condition.Status == metav1.ConditionTrue && isFailure(last):
			events.Event(after, corev1.EventTypeNormal, condition.Reason, eventMessage(after, condition))
		}
	}
}

// eventMessage withholds the message of a cluster-scoped object's condition. Its events are in the
// namespace default, whose readers have no right to the object or to what the message quotes.
func eventMessage(object runtime.Object, condition metav1.Condition) string {
	if named, ok := object.(metav1.Object); ok && named.GetNamespace() != "" {
		return condition.Message
	}
	return "the " + condition.Type + " condition in the object's status has the details"
}

// isFailure leaves out a Copied condition that only repeats what Ready says.
func isFailure(condition *metav1.Condition) bool {
	return condition != nil && condition.Status == metav1.ConditionFalse && condition.Reason != v1alpha1.ReasonNotServed
}

func conditionsOf(object runtime.Object) []metav1.Condition {
	switch object := object.(type) {
	case *v1alpha1.Projection:
		return object.Status.Conditions
	case *v1alpha1.ClusterProjection:
		return object.Status.Conditions
	case *v1alpha1.Share:
		return object.Status.Conditions
	case *v1alpha1.SourceCluster:
		return object.Status.Conditions
	case *v1alpha1.VirtualGroup:
		return object.Status.Conditions
	}
	return nil
}
