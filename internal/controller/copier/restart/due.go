package restart

import (
	"cmp"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// dueWorkloads holds the workloads that are known to need a roll. It is safe for concurrent use.
type dueWorkloads struct {
	// rolloutEnded is called with each namespace that has awaited a rollout.
	rolloutEnded func(namespace string)

	mu          sync.Mutex
	byNamespace map[string]map[workloadKey]dueWorkload
	rollouts    map[string]*rollout // by definition
}

type dueWorkload struct {
	since       time.Time
	definitions []string
}

// rollout counts the workloads that are due, in all namespaces, for the copies of one definition.
type rollout struct {
	due      int
	awaiting sets.Set[string]
}

// set takes all that are due in a namespace, with the definitions of their copies.
func (d *dueWorkloads) set(namespace string, due map[workloadKey][]string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	last, next := d.byNamespace[namespace], map[workloadKey]dueWorkload{}
	for w, definitions := range due {
		next[w] = dueWorkload{cmp.Or(last[w].since, time.Now()), definitions}
		d.count(definitions, 1)
	}
	for _, w := range last {
		d.count(w.definitions, -1)
	}
	if d.byNamespace[namespace] = next; len(next) == 0 {
		delete(d.byNamespace, namespace)
	}
}

// remove returns how many are left in the workload's namespace.
func (d *dueWorkloads) remove(w workloadKey) (left int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.count(d.byNamespace[w.namespace][w].definitions, -1)
	delete(d.byNamespace[w.namespace], w)
	if left = len(d.byNamespace[w.namespace]); left == 0 {
		delete(d.byNamespace, w.namespace)
	}
	return left
}

func (d *dueWorkloads) count(definitions []string, more int) {
	for _, definition := range definitions {
		r := cmp.Or(d.rollouts[definition], &rollout{awaiting: sets.New[string]()})
		d.rollouts[definition] = r
		if r.due += more; r.due == 0 {
			delete(d.rollouts, definition)
			for namespace := range r.awaiting {
				d.rolloutEnded(namespace)
			}
		}
	}
}

// awaitRollout returns false if no workload is due for a definition's copies.
func (d *dueWorkloads) awaitRollout(definition, namespace string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	r := d.rollouts[definition]
	if r != nil {
		r.awaiting.Insert(namespace)
	}
	return r != nil
}

// waited is zero for a workload that is not due.
func (d *dueWorkloads) waited(w workloadKey) time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	if due, isDue := d.byNamespace[w.namespace][w]; isDue {
		return time.Since(due.since)
	}
	return 0
}
