package translate

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/internal/model/input"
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

// Orphan is such a copy.
type Orphan struct {
	Kind      input.Kind
	Namespace *input.Namespace
	Source    types.NamespacedName
	// SourceMeta is nil if the source is gone.
	SourceMeta *input.Meta
	// Proven is false for a copy of the first release, and for an object that a user has marked as a copy.
	Proven bool
}

// FateOf deletes a copy only for a change to its source or its namespace, and never for one of options or an upgrade.
// It releases no proven copy, or whoever may push could leave objects behind that selectors find.
func (o Options) FateOf(orphan Orphan) Fate {
	var source *Annotated
	if orphan.SourceMeta != nil {
		source = Everything().Read(orphan.Kind, orphan.SourceMeta)
	}
	switch {
	case !o.AllowsPush(orphan.Source.Namespace, orphan.Namespace.Name), source.MayMeanToPushTo(orphan.Namespace):
		return Wait
	case orphan.Proven:
		return Delete
	case source.seemsToPushTo(orphan.Namespace):
		return Release
	}
	return Wait
}
