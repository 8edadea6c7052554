package engine

import (
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"k8s.io/klog/v2"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// job resolves one definition in the namespaces that were dirty when it started.
type job struct {
	definition *definition
	spec       *resolve.Definition
	revision   int
	// refusal is set for a Projection that is not worth resolving, since its namespace has too many.
	refusal *resolve.Failure
	debug   bool
	tasks   []task
	// missed collects the changes made while it runs. The lock of state guards it.
	missed []change
}

// task is one namespace of a job.
type task struct {
	namespace *input.Namespace
	index     int
	// holder is the definition that holds the name there, or nil if the job's definition does not target the namespace.
	holder     *resolve.Definition
	resolution *resolution
}

// startJob returns nil if the lane is empty.
func (s *state) startJob(lane string) *job {
	s.Lock()
	defer s.Unlock()
	d := s.scheduler.dequeue(lane)
	if d == nil {
		return nil
	}
	j := &job{definition: d, spec: d.spec, revision: d.work.revision, debug: d.debug}
	if d.quota.exceeds == countLimit {
		j.refusal = s.limits.failure(countLimit)
	}
	namespaces, competing := &s.inputs.namespaces, s.inputs.claims.of(d.spec)
	add := func(namespace *input.Namespace, index int) {
		if namespace == nil {
			return
		}
		t := task{namespace: namespace, index: index}
		if winner := competing.winner(namespace); winner == d || !d.deleted && winner != nil && d.spec.Targets(namespace) {
			t.holder = winner.spec
		}
		j.tasks = append(j.tasks, t)
	}
	switch {
	case !d.isClusterWide():
		add(namespaces.get(d.key.Namespace))
	case d.work.allDirty:
		j.tasks = make([]task, 0, len(namespaces.sorted))
		for _, index := range namespaces.sorted {
			add(namespaces.byIndex[index], index)
		}
	default:
		for name := range d.work.dirty {
			add(namespaces.get(name))
		}
	}
	d.work = work{revision: d.work.revision, runningSince: d.work.queuedSince}
	s.scheduler.running.Insert(j)
	return j
}

// run gives each task its resolution. It holds no lock.
func (j *job) run(resolver *resolve.Resolver, in *inputs) {
	if j.debug {
		defer j.log(time.Now())
	}
	const worthSharing = 500
	if len(j.tasks) < worthSharing || !j.spec.UsesTarget() {
		j.runTasks(resolver, newRecorder(in), j.tasks)
		return
	}
	var running sync.WaitGroup
	for part := range slices.Chunk(j.tasks, len(j.tasks)/runtime.GOMAXPROCS(0)+1) {
		running.Go(func() { j.runTasks(resolver, newRecorder(in), part) })
	}
	running.Wait()
}

func (j *job) runTasks(resolver *resolve.Resolver, rec *recorder, tasks []task) {
	var (
		distinct = map[resolution]*resolution{}
		lostTo   = map[*resolve.Definition]*resolve.Outcome{}
		// sameEverywhere is set for a definition that gives the same in every namespace.
		sameEverywhere *resolution
	)
	for i := range tasks {
		t := &tasks[i]
		var r resolution
		switch {
		case t.holder == nil:
			continue
		case t.holder != j.spec:
			if lostTo[t.holder] == nil {
				lostTo[t.holder] = &resolve.Outcome{Failure: resolve.NameConflict(t.holder)}
			}
			r = resolution{outcome: lostTo[t.holder], dependencies: rec.finish()}
		case j.refusal != nil:
			r = resolution{outcome: &resolve.Outcome{Failure: j.refusal}, dependencies: rec.finish()}
		case sameEverywhere != nil:
			t.resolution = sameEverywhere
			continue
		default:
			r = j.resolve(resolver, rec, t.namespace)
		}
		if distinct[r] == nil {
			distinct[r] = new(r)
		}
		t.resolution = distinct[r]
		if t.holder == j.spec && rec.target == "" && !j.mayBeOnALoop(r.dependencies) {
			sameEverywhere = t.resolution
		}
	}
}

// mayBeOnALoop reports whether a resolution asked who holds the definition's own virtual name.
// That is how it finds a loop of copies, which fails only the namespaces that are on the loop.
func (j *job) mayBeOnALoop(set *dependencySet) bool {
	return slices.ContainsFunc(set.list, change{inputKind: claimsOf(j.spec.VirtualKind), name: j.spec.VirtualName}.affects)
}

func (j *job) resolve(resolver *resolve.Resolver, rec *recorder, namespace *input.Namespace) (r resolution) {
	// Every replica would meet the same input again after a restart, so one definition must not end the process.
	defer func() {
		if recover() != nil {
			// The panic's value is left out, since it could hold a secret.
			klog.ErrorS(nil, "Resolving panicked", "kind", j.spec.Kind, "definition", klog.KRef(j.spec.Namespace, j.spec.Name), "stack", string(debug.Stack()))
			r = resolution{dependencies: rec.finish(), outcome: &resolve.Outcome{Failure: &resolve.Failure{
				Reason: v1alpha1.ReasonInvalidResult, Message: "resolving met a fault in the server; its log has the details",
			}}}
		}
	}()
	if j.spec.UsesTarget() {
		rec.target = namespace.Name
	}
	rec.clusterIsLate = false
	outcome, err := resolver.Resolve(j.spec, namespace, rec)
	return resolution{outcome: outcome, dependencies: rec.finish(), pending: err != nil, clusterIsLate: rec.clusterIsLate}
}
