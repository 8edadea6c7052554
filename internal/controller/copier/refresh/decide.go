// Package refresh changes one annotation of the Pods that mount a copy which has just been written. The kubelet
// then updates their files at once, and not at its next periodic sync.
//
// The annotation is a digest of the writes that a Pod has been told of, and the time of a write is in the copy's
// managedFields. So a new leader finds the Pods that are left, and writes to no other.
package refresh

import (
	"slices"
	"strconv"
	"time"

	"github.com/kubemirage/kubemirage/internal/controller/copier/demand"
	"github.com/kubemirage/kubemirage/internal/model/consumer"
	"github.com/kubemirage/kubemirage/internal/model/mark"
)

// horizon is how long after a write the kubelet has surely caught up by itself.
const horizon = 5 * time.Minute

// Write is the server's last write of a copy.
type Write struct {
	Hash string
	// Unix is by kube-apiserver's clock, as a Pod's creation is.
	Unix int64
}

// IsRecent reports whether some kubelet may not know of the write yet.
func (w Write) IsRecent(now time.Time) bool { return now.Sub(time.Unix(w.Unix, 0)) < horizon }

// decide takes the writes of a Pod's copies. It returns the annotation that the Pod needs, or nothing.
func decide(key *mark.Key, pod *demand.Pod, writes map[consumer.Reference]Write, now time.Time) string {
	var parts []string
	isBehind := false
	for reference, write := range writes {
		parts = append(parts, reference.Kind+"/"+reference.Name+"/"+strconv.FormatInt(write.Unix, 10)+"/"+write.Hash)
		isBehind = isBehind || write.IsRecent(now) && write.Unix >= pod.Created
	}
	slices.Sort(parts)
	if digest := key.Digest("refresh", append(parts, string(pod.UID))...); isBehind && digest != pod.Refreshed {
		return digest
	}
	return ""
}
