package restart

import (
	"cmp"
	"sync"
	"time"
)

// dueTimes says since when each workload has been known to need a roll. It is safe for concurrent use.
type dueTimes struct {
	mu          sync.Mutex
	byNamespace map[string]map[workloadKey]time.Time
}

// set takes the verdicts on all workloads of a namespace.
func (d *dueTimes) set(namespace string, verdicts map[workloadKey]verdict) {
	d.mu.Lock()
	defer d.mu.Unlock()
	due := map[workloadKey]time.Time{}
	for w, v := range verdicts {
		if v.roll {
			due[w] = cmp.Or(d.byNamespace[namespace][w], time.Now())
		}
	}
	if d.byNamespace == nil {
		d.byNamespace = map[string]map[workloadKey]time.Time{}
	}
	d.byNamespace[namespace] = due
	if len(due) == 0 {
		delete(d.byNamespace, namespace)
	}
}

// remove returns how many are left in the workload's namespace.
func (d *dueTimes) remove(w workloadKey) (left int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.byNamespace[w.namespace], w)
	if left = len(d.byNamespace[w.namespace]); left == 0 {
		delete(d.byNamespace, w.namespace)
	}
	return left
}

// waited is zero for a workload that is not due.
func (d *dueTimes) waited(w workloadKey) time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	if since, isDue := d.byNamespace[w.namespace][w]; isDue {
		return time.Since(since)
	}
	return 0
}
