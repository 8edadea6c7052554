package limit

import (
	"sync"

	"k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubemirage/kubemirage/internal/metrics"
)

var errNoMemory = errors.NewTooManyRequests("this kubemirage replica has no memory left for more requests", 1)

// budget is the memory that all requests under way may take together.
type budget struct {
	limit int64

	mu      sync.Mutex
	total   int64
	tenants map[string]*usage
}

// usage is what one tenant's requests hold. It is kept while there are any.
type usage struct {
	requests int
	bytes    int64
	// turn is as in registry.Meter.
	turn chan struct{}
}

// The last 1/32 of a budget is kept for tenants that hold little, so that a few busy ones cannot shut out the rest.
const (
	reserveDivisor = 32
	littleBytes    = 256 << 10
)

func (b *budget) allows(tenant *usage, more int64) bool {
	if tenant.bytes+more <= littleBytes {
		return b.total+more <= b.limit
	}
	return b.total+more <= b.limit-b.limit/reserveDivisor
}

// account is one request's part of a budget.
type account struct {
	budget *budget
	tenant string
	usage  *usage
	// exempt is charged, since its memory is as real as any, but never refused.
	exempt bool

	bytes  int64
	closed bool
}

func (b *budget) open(tenant string, exempt bool) *account {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.tenants[tenant] == nil {
		b.tenants[tenant] = &usage{turn: make(chan struct{}, 1)}
	}
	b.tenants[tenant].requests++
	return &account{budget: b, tenant: tenant, usage: b.tenants[tenant], exempt: exempt}
}

// add changes what the request is charged. It refuses only an increase.
func (a *account) add(bytes int) error {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	if a.closed {
		return nil
	}
	if bytes > 0 && !a.exempt && !a.budget.allows(a.usage, int64(bytes)) {
		metrics.ServerLimit.CountRefusal()
		return errNoMemory
	}
	a.record(int64(bytes))
	return nil
}

func (a *account) close() {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.record(-a.bytes)
	a.closed = true
	a.usage.requests--
	if a.usage.requests == 0 {
		delete(a.budget.tenants, a.tenant)
	}
}

func (a *account) record(bytes int64) {
	a.bytes += bytes
	a.usage.bytes += bytes
	a.budget.total += bytes
	metrics.RequestMemory.Set(float64(a.budget.total))
}
