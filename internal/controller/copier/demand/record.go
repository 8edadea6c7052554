package demand

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubemirage/kubemirage/internal/model/consumer"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// record is all that is kept of a consumer.
type record struct {
	namespace  string
	references []consumer.Reference
	// mayPrecede says that its Pods may be running although something that they use is absent.
	mayPrecede bool
	// mounts is what hashMounts returns.
	mounts uint64
	// pod is set for a Pod that runs.
	pod *Pod
	// refusal is set for a stub, which may refer to anything in its namespace.
	refusal error
}

func newRecord(kind consumer.Kind, object metav1.Object) *record {
	return &record{
		namespace: object.GetNamespace(), references: kind.References(object),
		mayPrecede: mayPrecede(kind, object), mounts: hashMounts(kind, object), pod: newPod(object),
	}
}

// mayPrecede is true for a workload that has an optional reference, or has had a copy that was deleted.
func mayPrecede(kind consumer.Kind, object metav1.Object) bool {
	if kind.PodTemplate == nil {
		return false
	}
	for label := range object.GetLabels() {
		if strings.HasPrefix(label, v1alpha1.LabelStartedWithPrefix) {
			return true
		}
	}
	for _, usage := range consumer.Usages(&kind.PodTemplate(object).Spec) {
		if !usage.IsEmpty() && !usage.Required {
			return true
		}
	}
	return false
}
