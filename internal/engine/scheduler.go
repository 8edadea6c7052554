package engine

import (
	"slices"
	"sort"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
)

// scheduler decides which definition is resolved next.
//
// Definitions wait in lanes. A namespace's Projections share one, and each ClusterProjection has its own. Lanes
// take turns, and each has at most one worker, so a tenant with costly Projections slows only itself.
type scheduler struct {
	namespaces *namespaceTable
	// queue holds the names of the lanes that have work. It is safe for concurrent use.
	queue workqueue.TypedInterface[string]
	lanes map[string][]*definition
	// busy holds the definitions whose objects may be about to change.
	busy    sets.Set[*definition]
	running sets.Set[*job]
}

// work is what the scheduler knows of one definition.
type work struct {
	// dirty has the namespaces that must be resolved again, unless all must.
	dirty    sets.Set[string]
	allDirty bool
	// revision counts the changes that make a running job worthless.
	revision int
	// Each of these is zero unless the definition is in that state.
	queuedSince, runningSince time.Time
}

func (w *work) isDirty(namespace string) bool { return w.allDirty || w.dirty.Has(namespace) }

func newScheduler(namespaces *namespaceTable) *scheduler {
	return &scheduler{
		namespaces: namespaces, queue: workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[string]{Name: "engine"}),
		lanes: map[string][]*definition{}, busy: sets.New[*definition](), running: sets.New[*job](),
	}
}

func (d *definition) lane() string {
	if d.isClusterWide() {
		return "/" + d.key.Name
	}
	return d.key.Namespace
}

// markDirty has a definition resolved again in some namespaces.
func (s *scheduler) markDirty(d *definition, namespaces ...string) {
	switch w := &d.work; {
	case len(namespaces) == 0:
		return
	case w.allDirty:
	case !d.isClusterWide() || len(namespaces) > len(s.namespaces.indexes)/2:
		w.allDirty, w.dirty = true, nil
	case w.dirty == nil:
		w.dirty = sets.New(namespaces...)
	default:
		w.dirty.Insert(namespaces...)
	}
	s.enqueue(d)
}

// startOver has a definition resolved again everywhere, and voids a job that is running.
func (s *scheduler) startOver(d *definition) {
	d.work.revision++
	d.work.allDirty, d.work.dirty = true, nil
	s.enqueue(d)
}

func (s *scheduler) enqueue(d *definition) {
	if !d.work.queuedSince.IsZero() {
		return
	}
	d.work.queuedSince = time.Now()
	s.busy.Insert(d)
	lane := d.lane()
	// One whose turn came while its source was being fetched keeps its place, or it could miss every turn.
	waiting, since := s.lanes[lane], d.busySince()
	at := sort.Search(len(waiting), func(i int) bool { return waiting[i].busySince().After(since) })
	s.lanes[lane] = slices.Insert(waiting, at, d)
	s.queue.Add(lane)
}

// dequeue takes the first definition of a lane, and sends the lane to the back of the queue.
func (s *scheduler) dequeue(lane string) *definition {
	waiting := s.lanes[lane]
	if len(waiting) == 0 {
		return nil
	}
	d := waiting[0]
	waiting[0] = nil
	if s.lanes[lane] = waiting[1:]; len(waiting) == 1 {
		delete(s.lanes, lane)
	} else {
		s.queue.Add(lane)
	}
	return d
}
