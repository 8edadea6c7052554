package input

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kinds are stored kinds, each one's preferred version before its others.
type Kinds []Kind

// AlwaysServed are the kinds that every cluster has.
var AlwaysServed = Kinds{ConfigMaps, Secrets}

// Find takes an empty version for the preferred one.
func (all Kinds) Find(wanted schema.GroupVersionKind) (Kind, bool) {
	return all.first(func(kind Kind) bool {
		return kind.Kind == wanted.Kind && kind.Group == wanted.Group && (wanted.Version == "" || kind.Version == wanted.Version)
	})
}

// FindResource returns the preferred version of the kind that has a plural name.
func (all Kinds) FindResource(wanted schema.GroupResource) (Kind, bool) {
	return all.first(func(kind Kind) bool { return kind.GroupResource() == wanted })
}

// IsPreferred reports whether a kind is at its preferred version.
func (all Kinds) IsPreferred(kind Kind) bool {
	preferred, _ := all.Find(kind.GroupKind().WithVersion(""))
	return kind == preferred
}

func (all Kinds) first(matches func(Kind) bool) (Kind, bool) {
	if i := slices.IndexFunc(all, matches); i >= 0 {
		return all[i], true
	}
	return Kind{}, false
}
