package engine

import (
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// resolution is what a definition gives in a target namespace, and what that depends on.
// It is immutable once stored, and shared between the namespaces that got the same. Its methods accept nil.
type resolution struct {
	// outcome is nil if there has been none yet. Holding it keeps it in the resolver's cache.
	outcome      *resolve.Outcome
	dependencies *dependencySet
	// pending means that a source is being fetched. The outcome is then the one from before.
	pending bool
	// clusterIsLate means that it is pending because the cluster is slow, and not because a source has only just changed.
	clusterIsLate bool
	// wait is set when one that is pending is stored.
	wait namespaceWait
	// charge is nil if it is too small to count.
	charge *charge
}

func (r *resolution) result() *resolve.Result {
	if r == nil || r.outcome == nil {
		return nil
	}
	return r.outcome.Result
}

func (r *resolution) failure() *resolve.Failure {
	if r == nil || r.outcome == nil {
		return nil
	}
	return r.outcome.Failure
}

// reason is empty while there is no outcome.
func (r *resolution) reason() string {
	switch {
	case r.result() != nil:
		return v1alpha1.ReasonServed
	case r.failure() != nil:
		return r.failure().Reason
	}
	return ""
}

// equals is false if either waits.
func (r *resolution) equals(other *resolution) bool {
	return r != nil && other != nil && !r.pending && !other.pending && r.outcome == other.outcome && r.dependencies.signature == other.dependencies.signature
}

func (r *resolution) isPending() bool { return r != nil && r.pending }

func (r *resolution) isUnreachable() bool { return r.reason() == v1alpha1.ReasonClusterUnreachable }
