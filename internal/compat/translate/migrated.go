package translate

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/mark"
	"github.com/kubemirage/kubemirage/internal/resolve"
)

// MigratedCopy is what an object's annotations say of where its content comes from. It does not depend on
// which tools are honoured.
type MigratedCopy struct {
	// Source is empty if the object does not name it.
	Source types.NamespacedName
	// Pulled means that a user made the object, which is therefore never deleted.
	Pulled bool
}

// ReadMigratedCopy returns nil for an object that neither tool, nor a translated definition, fills.
func ReadMigratedCopy(namespace, name string, annotations map[string]string) *MigratedCopy {
	named := func(text string, pulled bool) *MigratedCopy {
		source, _ := parseName(text)
		return &MigratedCopy{Source: source, Pulled: pulled}
	}
	ours, _ := mark.Read(namespace, name, annotations)
	pusher, isPushed := PushedBy(ours.DefinitionName)
	switch {
	case hasAny(annotations, replicateFrom):
		return named(annotations[replicateFrom], true)
	case hasAny(annotations, reflects) && !isTrue(annotations[autoReflects]):
		return named(annotations[reflects], true)
	case IsPromoted(annotations):
		return nil
	case isPushed:
		return &MigratedCopy{Source: pusher}
	case hasAny(annotations, reflects):
		return named(annotations[reflects], false)
	case ours.DefinitionKind == resolve.KindProjection:
		// It was a pull's target once.
		return nil
	case hasAny(annotations, replicatedAt, replicatedVersion):
		return &MigratedCopy{}
	}
	return nil
}

// IsPromoted reports whether a user has made a source of an object that may have been a pushed copy.
func IsPromoted(annotations map[string]string) bool {
	return hasAny(annotations, replicateTo, replicateToMatching) || isTrue(annotations[reflectionAuto+"-enabled"])
}

func hasAny(annotations map[string]string, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { _, has := annotations[key]; return has })
}

// IsPulled is false for nil.
func (r *MigratedCopy) IsPulled() bool { return r != nil && r.Pulled }

// PossibleSources returns the namesakes for IsOf: the source itself, and those that may push. Any other could keep
// a copy in a namespace that it may not reach from being taken over. But a copy with directives must not go to whoever
// picks its name, so for that one all namesakes count, unless the source's namespace may push directives anyway.
func (o Options) PossibleSources(source types.NamespacedName, namesakes []*input.Meta, hasDirectives bool) []*input.Meta {
	if hasDirectives && !slices.Contains(o.PushFrom, source.Namespace) {
		return namesakes
	}
	return slices.DeleteFunc(slices.Clone(namesakes), func(meta *input.Meta) bool {
		return meta.Namespace != source.Namespace && !o.mayPushFrom(meta.Namespace)
	})
}

// IsOf reports whether the migrated copy is a source's. For one that does not say, that must be the only
// one of its namesakes, the objects of its kind and name, that kubernetes-replicator would push here.
func (r *MigratedCopy) IsOf(source types.NamespacedName, kind input.Kind, namespace *input.Namespace, namesakes func() []*input.Meta) bool {
	switch {
	case r == nil:
		return false
	case r.Pulled || r.Source != types.NamespacedName{}:
		return r.Source == source
	}
	replicator := Options{Tools: []string{Replicator}, PushFrom: Everything().PushFrom}
	var pushers []types.NamespacedName
	for _, meta := range namesakes() {
		if a := replicator.Read(kind, meta); a.PushesTo(namespace) {
			pushers = append(pushers, a.Name())
		}
	}
	return len(pushers) == 1 && pushers[0] == source
}
