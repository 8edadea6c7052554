package copier

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/record"

	"github.com/kubemirage/kubemirage/internal/compat"
	"github.com/kubemirage/kubemirage/internal/compat/translate"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

const (
	reasonBadAnnotation = "BadAnnotation"
	// maxWarnings bounds the events for one object.
	maxWarnings = 8
)

// warnOfAnnotations sends one event for each fault in an object's annotations, until the context ends.
func warnOfAnnotations(ctx context.Context, from *compat.Translator, results results, events record.EventRecorder) {
	type warned struct {
		of       *translate.Annotated
		warnings []string
	}
	last := map[types.UID]warned{}
	wait.UntilWithContext(ctx, func(context.Context) {
		next := make(map[types.UID]warned, len(last))
		for _, a := range from.Annotated() {
			known := last[a.Meta.UID]
			if known.of != a {
				warnings := a.Warnings(results.Namespaces())
				warnings = warnings[:min(len(warnings), maxWarnings)]
				for _, warning := range warnings {
					if !slices.Contains(known.warnings, warning) {
						events.Event(new(a.Reference()), corev1.EventTypeWarning, reasonBadAnnotation, warning)
					}
				}
				known = warned{a, warnings}
			}
			next[a.Meta.UID] = known
		}
		last = next
	}, time.Second)
}

// warnOfFailure stands in for the status that a translated definition does not have.
func (r *reporter) warnOfFailure(p *plan) {
	now := r.progress(p)
	if now.refusal == nil && now.unfinished() > 0 {
		return
	}
	condition := now.condition(p, nil)
	var reason, message string
	if condition != nil && condition.Status == metav1.ConditionFalse {
		reason, message = condition.Reason, condition.Message
	}
	if reason == v1alpha1.ReasonNotServed {
		report, known := r.results.Report(p.key)
		if !known {
			r.statusChanged(p.key)
			return
		}
		source, _ := p.spec.SoleSource()
		isRelieved := func(f v1alpha1.NamespaceFailure, target *input.Namespace) bool {
			return f.Reason == v1alpha1.ReasonNameConflict && r.plans.isTakenOver(p.keyIn(f.Namespace), target, source)
		}
		reason, message = "", ""
		for _, f := range slices.Backward(report.Failures) {
			if target := r.results.Namespace(f.Namespace); target != nil && !isRelieved(f, target) {
				reason, message = f.Reason, "nothing is copied to "+f.Namespace+": "+f.Message
			}
		}
	}
	if message != "" && message != p.warned {
		r.events.Event(&p.spec.Translation.Object, corev1.EventTypeWarning, reason, message)
	}
	p.warned = message
}
