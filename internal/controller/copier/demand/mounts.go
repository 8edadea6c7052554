package demand

import (
	"fmt"
	"hash/maphash"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubemirage/kubemirage/internal/model/consumer"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

var mountsSeed = maphash.MakeSeed()

// hashMounts covers what a workload mounts, and the labels that say what it started with. It is zero for any other consumer.
func hashMounts(kind consumer.Kind, object metav1.Object) uint64 {
	if !kind.Rolls() {
		return 0
	}
	mounts := consumer.Mounts(&kind.PodTemplate(object).Spec)
	if len(mounts) == 0 {
		return 0
	}
	labels := maps.Clone(object.GetLabels())
	maps.DeleteFunc(labels, func(name, _ string) bool { return !strings.HasPrefix(name, v1alpha1.LabelStartedWithPrefix) })
	// Maps are printed in the order of their keys.
	return maphash.String(mountsSeed, fmt.Sprint(object.GetUID(), mounts, labels)) | 1
}

// reportMounts takes nil for a consumer that was not there, or is gone.
func (c *Consumers) reportMounts(before, after *record) {
	if before != nil && after != nil && before.mounts == after.mounts {
		return
	}
	for _, r := range []*record{before, after} {
		if r == nil || r.mounts == 0 {
			continue
		}
		for _, reference := range r.references {
			if !consumer.IsReferable(reference.Kind) {
				c.config.MountChanged(r.namespace, reference)
			}
		}
	}
}
