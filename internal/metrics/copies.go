package metrics

import (
	"sync/atomic"

	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"
)

// Copies counts the copies that definitions want, or that are held, by state.
type Copies struct{ Current, Pending, Held, NotServed, Failed int }

// CopyOperation is a kind of request that the copier makes.
type CopyOperation string

// The values of the label operation.
const (
	CopyWrite       CopyOperation = "write"
	CopyDelete      CopyOperation = "delete"
	WorkloadRestart CopyOperation = "restart"
	PodRefresh      CopyOperation = "refresh"
)

var (
	copies         = describe("kubemirage_copies", "Copies that definitions want, or that are held, by state. Only the leader reports them.", "state")
	copyOperations = metrics.NewCounterVec(&metrics.CounterOpts{
		Name: "kubemirage_copy_operations_total",
		Help: "Copies that were written or deleted, and workloads that were restarted.",
	}, []string{"operation"})
	copyStats copiesCollector
)

func init() {
	legacyregistry.MustRegister(copyOperations)
	legacyregistry.CustomMustRegister(&copyStats)
	// At zero, so that a rate sees the first of each.
	for _, operation := range []CopyOperation{CopyWrite, CopyDelete, WorkloadRestart, PodRefresh} {
		copyOperations.WithLabelValues(string(operation))
	}
}

// Count adds a request, unless it failed.
func (o CopyOperation) Count(err error) {
	if err == nil {
		copyOperations.WithLabelValues(string(o)).Inc()
	}
}

// ReportCopies calls count at each scrape, until stop is called.
func ReportCopies(count func() Copies) (stop func()) {
	copyStats.count.Store(&count)
	return func() { copyStats.count.Store(nil) }
}

type copiesCollector struct {
	metrics.BaseStableCollector
	count atomic.Pointer[func() Copies]
}

func (*copiesCollector) DescribeWithStability(out chan<- *metrics.Desc) { out <- copies }

func (c *copiesCollector) CollectWithStability(out chan<- metrics.Metric) {
	count := c.count.Load()
	if count == nil {
		return
	}
	n := (*count)()
	for state, value := range map[string]int{"current": n.Current, "pending": n.Pending, "held": n.Held, "not_served": n.NotServed, "failed": n.Failed} {
		out <- metrics.NewLazyConstMetric(copies, metrics.GaugeValue, float64(value), state)
	}
}
