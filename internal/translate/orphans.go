package translate

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/internal/input"
)

// Fate is what becomes of a copy that a translated push wrote and no longer writes.
type Fate string

const (
	// Wait leaves the copy as it is, marks included, so that its push can resume.
	Wait Fate = "wait"
	// Release removes the copy's marks, as Unmark does, and keeps its content.
	Release Fate = "release"
	// Delete takes the source's content away, as Withdraw does.
	Delete Fate = "delete"
)

// FateOf decides on the copy of a source in a namespace. meta is the source's, or nil if that is gone.
// Only a change to the source or the namespace deletes a copy: no change of options does, and no upgrade.
func (o Options) FateOf(kind input.Kind, source types.NamespacedName, meta *input.Meta, namespace *input.Namespace) Fate {
	if !o.AllowsPush(source.Namespace, namespace.Name) {
		// Whatever happens to the source must have no effect here.
		return Wait
	}
	if meta == nil {
		return Delete
	}
	switch a := Everything().Read(kind, meta); {
	case a.MayMeanToPushTo(namespace):
		return Wait
	case a.seemsToPushTo(namespace):
		return Release
	}
	return Delete
}
