package engine

import (
	"fmt"
	"path"
	"slices"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/klog/v2"
)

// debugLines bounds the log however many tenants set the annotation.
var debugLines = rate.NewLimiter(20, 200)

// SetDebug says whether a definition's resolutions are logged. Turning that on resolves it again, so
// that there is something to read at once.
func (e *Engine) SetDebug(key Key, on bool) {
	e.state.Lock()
	defer e.state.Unlock()
	if d := e.state.definitions[key]; d != nil && d.debug != on {
		if d.debug = on; on {
			e.state.scheduler.startOver(d)
		}
	}
}

// log tells of each distinct resolution once, up to ten. It names objects, and shows nothing that is in them.
func (j *job) log(started time.Time) {
	took := time.Since(started)
	var logged []*resolution
	tasks := j.tasks
	if j.common != nil {
		tasks = append([]task{*j.common}, tasks...)
	}
	for _, t := range tasks {
		r := t.resolution
		if r == nil || slices.Contains(logged, r) {
			continue
		}
		if logged = append(logged, r); len(logged) > 10 || !debugLines.Allow() {
			return
		}
		fields := []any{
			"kind", j.spec.Kind, "definition", klog.KRef(j.spec.Namespace, j.spec.Name), "generation", j.spec.Generation,
			"target", t.namespace.Name, "targets", len(tasks), "took", took, "steps", r.dependencies.steps(t.namespace.Name),
		}
		switch {
		case r.pending:
			fields = append(fields, "reason", "Pending")
		case r.failure() != nil:
			fields = append(fields, "reason", r.reason(), "message", r.failure().Message)
		default:
			fields = append(fields, "reason", r.reason())
		}
		klog.InfoS("Resolved a definition", fields...)
	}
}

// steps are what a resolution did, in order.
func (s *dependencySet) steps(target string) []string {
	const shown = 100
	var steps []string
	for _, dep := range s.list {
		if dep.namespace == inTarget {
			dep.namespace = target
		}
		object := dep.kind + " " + path.Join(dep.namespace, dep.name)
		switch {
		case len(steps) == shown:
			return append(steps, "and more")
		case dep.inputType == typeClaim:
			steps = append(steps, "look for the definition of "+object)
		case dep.inputType == typeShare:
			steps = append(steps, "check the Shares of "+object)
		case dep.inputType != typeObject:
		case dep.payload:
			steps = append(steps, "read "+object)
		case dep.selector != nil:
			steps = append(steps, fmt.Sprintf("select %s by %s", object, dep.selector))
		default:
			steps = append(steps, "look for "+object)
		}
	}
	return slices.Compact(steps)
}
