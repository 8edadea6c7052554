package engine

import (
	"time"

	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

const (
	// confirmRemoval is how long an object must be unresolvable before it is removed. Inputs arrive over
	// separate watches, so a definition can be seen a moment before the source that was created for it.
	confirmRemoval = 100 * time.Millisecond
	// maxAttempts, together with tenantPatience, ends a wait that only changing sources keep up.
	maxAttempts = 100
	// reportPatience is how long overlapping waits may hold back a definition's Report.
	reportPatience = 5 * time.Second
)

// waits is what one definition is waiting for.
type waits struct {
	// pending holds the resolutions that wait for a source, with the number of their namespaces.
	pending map[*resolution]int
	// removals holds the namespaces whose object is about to be removed.
	removals map[string]pendingRemoval
	// since is when the oldest of those began, and unbrokenSince when the definition last waited for nothing. Both are zero if it waits for nothing.
	since, unbrokenSince time.Time
}

// pendingRemoval waits for confirmRemoval to pass.
type pendingRemoval struct {
	// changed is when its cause arrived, and since when that was first resolved.
	changed, since time.Time
	// resolution keeps a costly failure in the resolver's cache until then.
	resolution *resolution
}

// namespaceWait is one namespace's time without an outcome.
type namespaceWait struct {
	// since is when the change arrived that began it.
	since time.Time
	// attempts counts the resolutions in a row that found a source changed again, although the cluster answered in time.
	attempts int
}

// sourcesNeverSettle ends a wait of too many attempts. Otherwise a tenant could keep a withdrawn share's data served, and
// hold up the readers of all namespaces, by changing its sources faster than they can be fetched.
var sourcesNeverSettle = &resolve.Outcome{Failure: &resolve.Failure{
	Reason: v1alpha1.ReasonLimitExceeded, Message: "its sources keep changing faster than they can be read; select fewer, or change them less often",
}}

func (w *waits) count(r *resolution, more int) {
	if !r.isPending() {
		return
	}
	if w.pending == nil {
		w.pending = map[*resolution]int{}
	}
	if w.pending[r] += more; w.pending[r] == 0 {
		delete(w.pending, r)
	}
}

// review goes by the waits that are still open, so that short ones which overlap do not add up.
func (w *waits) review() {
	w.since = time.Time{}
	for r := range w.pending {
		w.since = earliest(w.since, r.wait.since)
	}
	for _, removal := range w.removals {
		w.since = earliest(w.since, removal.changed)
	}
	if w.since.IsZero() {
		w.unbrokenSince = time.Time{}
	} else if w.unbrokenSince.IsZero() {
		w.unbrokenSince = time.Now()
	}
}

// allowReport is also true during a wait, if there has been one new wait after another for long.
func (w *waits) allowReport() bool {
	return w.since.IsZero() || w.since.Sub(w.unbrokenSince) > reportPatience
}

// earliest passes over zero times.
func earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}
