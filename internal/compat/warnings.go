package compat

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/record"

	"github.com/kubemirage/kubemirage/internal/compat/translate"
)

const (
	reasonBadAnnotation = "BadAnnotation"
	// maxWarnings bounds the events for one object.
	maxWarnings = 8
)

// Warn sends one event for each fault in an object's annotations, until the context ends.
func (t *Translator) Warn(ctx context.Context, events record.EventRecorder) {
	if len(t.kinds) == 0 {
		return
	}
	type warned struct {
		of       *translate.Annotated
		warnings []string
	}
	last := map[types.UID]warned{}
	wait.UntilWithContext(ctx, func(context.Context) {
		next := make(map[types.UID]warned, len(last))
		for _, a := range t.allAnnotated() {
			known := last[a.Meta.UID]
			if known.of != a {
				warnings := a.Warnings(t.engine.Results.Namespaces())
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
