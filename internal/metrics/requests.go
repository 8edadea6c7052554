package metrics

import (
	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"
)

// Limit is what a request can be refused for.
type Limit string

// The values of the label limit.
const (
	UserLimit   Limit = "user"
	ServerLimit Limit = "server"
)

var (
	// RequestMemory includes the requests of the control plane, which are never refused.
	RequestMemory = metrics.NewGauge(&metrics.GaugeOpts{
		Name: "kubemirage_request_memory_bytes",
		Help: "Memory that the requests and watches under way are charged against this replica's budget.",
	})
	refusedRequests = metrics.NewCounterVec(&metrics.CounterOpts{
		Name: "kubemirage_refused_requests_total",
		Help: "Requests that were refused or ended for a limit: a cap on one user, or the server's memory budget.",
	}, []string{"limit"})
)

func init() {
	legacyregistry.MustRegister(RequestMemory, refusedRequests)
	// At zero, so that a rate sees the first of each.
	for _, limit := range []Limit{UserLimit, ServerLimit} {
		refusedRequests.WithLabelValues(string(limit))
	}
}

// CountRefusal adds one request.
func (l Limit) CountRefusal() { refusedRequests.WithLabelValues(string(l)).Inc() }
