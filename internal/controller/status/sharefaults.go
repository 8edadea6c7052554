package status

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/record"

	"github.com/kubemirage/kubemirage/internal/engine"
)

const (
	reasonBadAnnotation = "BadAnnotation"
	shareCheckInterval  = 10 * time.Second
	// maxShareWarnings bounds one round, since the recorder drops any event that finds its queue full.
	maxShareWarnings = 100
)

// warnOfSharesUntil tells owners of their malformed share annotations, until the context ends.
func (c *Controller) warnOfSharesUntil(ctx context.Context) {
	var reported sets.Set[engine.ShareFault]
	// A second round finds an object that was seen just before its namespace.
	const rounds = 2
	seen, roundsLeft := c.results.ShareFaultChanges(), rounds
	wait.UntilWithContext(ctx, func(context.Context) {
		if changes := c.results.ShareFaultChanges(); changes != seen {
			seen, roundsLeft = changes, rounds
		}
		if roundsLeft == 0 {
			return
		}
		faults := c.results.ShareFaults()
		if reported = warnOfShares(c.events, faults, reported); reported.HasAll(faults...) {
			roundsLeft--
		}
	}, shareCheckInterval)
}

// warnOfShares records an event for each fault that is not in reported, and returns the faults that now have one.
func warnOfShares(events record.EventRecorder, faults []engine.ShareFault, reported sets.Set[engine.ShareFault]) sets.Set[engine.ShareFault] {
	next, sent := sets.New[engine.ShareFault](), 0
	for _, fault := range faults {
		if !reported.Has(fault) {
			if sent == maxShareWarnings {
				continue
			}
			events.Event(&fault.Source, corev1.EventTypeWarning, reasonBadAnnotation, fault.Message)
			sent++
		}
		next.Insert(fault)
	}
	return next
}
