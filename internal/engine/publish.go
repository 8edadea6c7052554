package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/kubemirage/kubemirage/internal/engine/store"
)

// finishJob stores a job's resolutions, and has the store commit the objects that they change.
func (s *state) finishJob(j *job) {
	if table := s.stage(j); table != nil {
		table.Commit()
	}
}

// stage returns the table that it has staged updates in, or nil.
func (s *state) stage(j *job) *store.Table {
	s.Lock()
	defer s.Unlock()
	d := j.definition
	s.scheduler.running.Delete(j)
	since := d.work.runningSince
	d.work.runningSince = time.Time{}
	if j.revision != d.work.revision {
		d.work.queuedSince = since
		return nil
	}

	p := publisher{state: s, definition: d, competing: s.inputs.claims.of(d.spec), since: since, now: time.Now(), tasks: len(j.tasks)}
	if served := s.inputs.kinds[d.spec.VirtualKind]; served != nil {
		p.table = served.table
	}
	for _, t := range j.tasks {
		switch current := s.inputs.namespaces.byIndex[t.index]; {
		case current == nil || current.UID != t.namespace.UID:
			// The namespace went, and its objects with it.
			delete(d.waits.removals, t.namespace.Name)
		case current != t.namespace:
			// Its change has queued every definition but a deleted one, whose object would otherwise stay for ever.
			s.scheduler.markDirty(d, current.Name)
		case d.work.isDirty(current.Name) && (t.holder == j.spec) != (p.competing.winner(current) == d):
			// A Projection took the name or gave it up meanwhile, so the next job decides.
		default:
			p.publish(t)
		}
	}
	if !d.isResolved() {
		d.results.setSpec(j.spec)
		d.waits.unbrokenSince = time.Time{}
	}
	if p.table != nil {
		batch := store.Batch{Name: d.spec.VirtualName, Definition: d.spec.UID, Updates: p.updates}
		if !d.loading {
			batch.Seen = earliest(d.waits.since, since)
		}
		p.table.Stage(batch)
	}

	if p.needsReview {
		time.AfterFunc(confirmRemoval, func() { s.reviewRemovals(d) })
	}
	for _, c := range j.missed {
		s.invalidate(c, d)
	}
	s.subscribers.notifyTargets(j.spec, j.tasks)
	s.resolutionsChanged(d)
	return p.table
}

// reviewRemovals resolves again the namespaces whose object is about to be removed.
func (s *state) reviewRemovals(d *definition) {
	s.Lock()
	defer s.Unlock()
	maps.DeleteFunc(d.waits.removals, func(namespace string, _ pendingRemoval) bool {
		_, exists := s.inputs.namespaces.indexes[namespace]
		return !exists
	})
	s.scheduler.markDirty(d, slices.Collect(maps.Keys(d.waits.removals))...)
	s.resolutionsChanged(d)
}

// publisher turns one job's resolutions into updates for the store.
type publisher struct {
	state      *state
	definition *definition
	competing  competitors
	table      *store.Table // nil if the kind is not served
	// since is when the job's first change arrived.
	since, now time.Time
	tasks      int

	updates []store.Update
	// stillWaiting lets namespaces share the answer of keepWaiting, by their last resolution and their new one.
	stillWaiting map[[2]*resolution]*resolution
	// needsReview says that some removal has yet to be confirmed.
	needsReview bool
}

// publish writes an object only where the definition holds its name, and removes one also where no
// definition does. So when a name changes hands, the old object stays until the new one replaces it.
func (p *publisher) publish(t task) {
	d, r := p.definition, t.resolution
	if r.isPending() {
		r = p.keepWaiting(t)
	}
	if !r.isPending() {
		r = p.state.chargeQuota(d, r)
		if t.holder == d.spec || p.competing.winner(t.namespace) == nil {
			if r.result() == nil && !p.confirmRemoval(t, r) {
				return
			}
			if p.updates == nil {
				p.updates = make([]store.Update, 0, p.tasks)
			}
			p.updates = append(p.updates, store.Update{Namespace: t.namespace, Result: r.result()})
		}
	}
	delete(d.waits.removals, t.namespace.Name)
	p.state.setResolution(d, t.index, r)
}

// confirmRemoval reports whether a namespace's object, if it has one, may be removed now. If not, its removal is pending.
func (p *publisher) confirmRemoval(t task, r *resolution) bool {
	d, name := p.definition, t.namespace.Name
	if p.table == nil {
		return true
	}
	if d.results.at(t.index).result() == nil {
		if _, visible := p.table.Get(name, d.spec.VirtualName); !visible {
			return true
		}
	}
	earlier, isPending := d.waits.removals[name]
	switch {
	case !isPending:
		if d.waits.removals == nil {
			d.waits.removals = map[string]pendingRemoval{}
		}
		d.waits.removals[name] = pendingRemoval{p.since, p.now, r}
	case p.now.Sub(earlier.since) < confirmRemoval:
		return false
	case !p.state.inputs.sources.SyncState().Settling:
		return true
	}
	// It is new, or an outage began while the job ran.
	p.needsReview = true
	return false
}

// keepWaiting returns what to store for a resolution that is pending: the last outcome, or sourcesNeverSettle.
func (p *publisher) keepWaiting(t task) *resolution {
	last := p.definition.results.at(t.index)
	removal, isBeingRemoved := p.definition.waits.removals[t.namespace.Name]
	if known := p.stillWaiting[[2]*resolution{last, t.resolution}]; known != nil && !isBeingRemoved {
		return known
	}

	r := &resolution{dependencies: t.resolution.dependencies, pending: true, wait: namespaceWait{since: p.since}}
	if last != nil {
		r.outcome = last.outcome
		if last.pending || last.outcome == sourcesNeverSettle && !t.resolution.clusterIsLate {
			r.wait = last.wait
		}
	}
	r.wait.since = earliest(r.wait.since, removal.changed)
	if r.wait.attempts++; t.resolution.clusterIsLate {
		r.wait.attempts = 0
	}
	if r.wait.attempts > maxAttempts && p.now.Sub(r.wait.since) > tenantPatience {
		r.outcome, r.pending = sourcesNeverSettle, false
	}
	if !isBeingRemoved {
		if p.stillWaiting == nil {
			p.stillWaiting = map[[2]*resolution]*resolution{}
		}
		p.stillWaiting[[2]*resolution{last, t.resolution}] = r
	}
	return r
}
