package engine

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// tenantPatience is how long one namespace's backlog may hold up the readers of all namespaces.
const tenantPatience = 30 * time.Second

// isIdle does not count the wait for another cluster.
func (s *state) isIdle() bool {
	s.RLock()
	defer s.RUnlock()
	for d := range s.scheduler.busy {
		if !d.readsRemote() {
			return false
		}
	}
	return true
}

// readsRemote reports whether the definition's last resolutions looked in another cluster.
func (d *definition) readsRemote() bool {
	for _, set := range d.dependencies {
		if slices.ContainsFunc(set.list, func(dep dependency) bool { return dep.cluster != "" }) {
			return true
		}
	}
	return false
}

// loading reports whether objects of a kind have yet to be served for the first time: in any namespace, and in
// the one that a reader asks for. The empty namespace stands for all.
func (s *state) loading(kind schema.GroupKind, namespace string) (anywhere, here bool) {
	s.RLock()
	defer s.RUnlock()
	target := s.inputs.namespaces.byName[namespace]
	for d := range s.scheduler.busy {
		if !d.loading || d.deleted || d.virtualKind != kind {
			continue
		}
		anywhere = true
		if namespace == "" && !d.isOverdue() {
			return true, true
		}
		if r := d.resolutions.in(namespace); target != nil && d.spec.Targets(target) && (!d.isResolvedIn(namespace) || r == nil || r.pending) {
			return true, true
		}
	}
	return anywhere, false
}

// isOverdue is true if all that is late is so by a tenant's own cost, and not for want of a source.
func (d *definition) isOverdue() bool {
	if d.isClusterWide() {
		return len(d.waits.pending) == 0 && d.isResolvedEverywhere(true)
	}
	return len(d.waits.pending) == 0 && time.Since(d.busySince("")) > tenantPatience
}

// isLoaded reports whether this replica serves all that others have been serving, but for what is overdue.
func (s *state) isLoaded() bool {
	s.RLock()
	defer s.RUnlock()
	for d := range s.scheduler.busy {
		if d.loading && !d.isOverdue() {
			return false
		}
	}
	return true
}

// caughtUp is a kind's store.CaughtUp.
func (s *state) caughtUp(kind schema.GroupKind, namespace string, moment time.Time) bool {
	syncState := s.inputs.sources.SyncState()
	if !syncState.Current {
		return false
	}
	// What happened during an outage arrived only at its end.
	if syncState.Since.After(moment) {
		moment = syncState.Since
	}
	s.RLock()
	defer s.RUnlock()
	for d := range s.scheduler.busy {
		inScope := d.isClusterWide() || namespace == "" && !d.isOverdue() || d.key.Namespace == namespace
		if !inScope || d.virtualKind != kind {
			continue
		}
		if since := d.busySince(namespace); !since.IsZero() && !since.After(moment) {
			return false
		}
	}
	return true
}
