package engine

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// Limits bound what one namespace's Projections may cost. The newest over a limit fail.
type Limits struct {
	Projections int
	// Bytes is the size of their results together.
	Bytes int64
}

type limit int

const (
	noLimit limit = iota
	countLimit
	sizeLimit
)

// quota is one Projection's share of its namespace's limits.
type quota struct {
	size    int64
	exceeds limit
}

// applyLimits resolves again the Projections that have crossed a limit. A refused result still
// counts, so that refusing one can never admit a newer one, and all replicas agree.
func (s *state) applyLimits(namespace string) {
	if namespace == "" {
		return
	}
	var total int64
	for rank, d := range s.byNamespace[namespace] {
		total += d.quota.size
		exceeds := noLimit
		if rank >= s.limits.Projections {
			exceeds = countLimit
		} else if d.quota.size > 0 && total > s.limits.Bytes {
			exceeds = sizeLimit
		}
		if exceeds != d.quota.exceeds {
			d.quota.exceeds = exceeds
			s.scheduler.markDirty(d, namespace)
		}
	}
}

// chargeQuota counts a Projection's result towards its namespace's limits, and turns one that is over them into a failure.
func (s *state) chargeQuota(d *definition, r *resolution) *resolution {
	if d.isClusterWide() || d.deleted {
		return r
	}
	var size int64
	if r.result() != nil {
		size = int64(r.result().Size)
	}
	if size != d.quota.size {
		d.quota.size = size
		s.applyLimits(d.key.Namespace)
	}
	if r.result() == nil || d.quota.exceeds == noLimit {
		return r
	}
	return &resolution{outcome: &resolve.Outcome{Failure: s.limits.failure(d.quota.exceeds)}, dependencies: r.dependencies}
}

func (l Limits) failure(exceeded limit) *resolve.Failure {
	message := fmt.Sprintf("a namespace may have %d Projections, and this one is newer than that many; delete some, or join them", l.Projections)
	if exceeded == sizeLimit {
		message = fmt.Sprintf("the results of a namespace's Projections may be %s together, and with the older ones this one is over that; delete some, or narrow them with keys",
			resource.NewQuantity(l.Bytes, resource.BinarySI))
	}
	return &resolve.Failure{Reason: v1alpha1.ReasonLimitExceeded, Message: message}
}
