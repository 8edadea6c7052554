package translate

import (
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// These begin the names of translated definitions, which are in the marks of copies and so never
// change. No stored definition can have a colon in its name.
const (
	pushPrefix = "push:"
	pullPrefix = "pull:"
)

// Definitions returns a ClusterProjection if the object pushes, and a Projection if it pulls.
func (a *Annotated) Definitions() []*resolve.Definition {
	return slices.DeleteFunc([]*resolve.Definition{a.Push(), a.Pull()}, func(d *resolve.Definition) bool { return d == nil })
}

// Push returns the definition of the object's push, or nil.
func (a *Annotated) Push() *resolve.Definition {
	if !a.Pushes() {
		return nil
	}
	d := resolve.FromClusterProjection(&v1alpha1.ClusterProjection{
		ObjectMeta: a.identity(pushPrefix + a.Kind.Kind + ":" + a.Meta.Namespace + ":" + a.Meta.Name),
		Spec:       v1alpha1.ClusterProjectionSpec{ProjectionSpec: a.pushSpec()},
	})
	d.Translation = &resolve.Translation{
		Object: a.Reference(), Selects: a.PushesTo, Marks: a.marks(), Privileged: !a.Kind.HoldsData(),
		// The data that is read can be newer than these annotations, and then its own decide.
		Consents: func(source *input.Meta, target *input.Namespace) bool {
			return Revision(source) == d.Generation || a.options.Read(a.Kind, source).PushesTo(target)
		},
	}
	return d
}

// Pull returns the definition of the object's pull, or nil.
func (a *Annotated) Pull() *resolve.Definition {
	if !a.Pulls() {
		return nil
	}
	d := resolve.FromProjection(&v1alpha1.Projection{ObjectMeta: a.identity(pullPrefix + a.Kind.Kind + ":" + a.Meta.Name), Spec: a.pullSpec()})
	d.Translation = &resolve.Translation{
		Object: a.Reference(), Privileged: !a.Kind.HoldsData(),
		Consents: func(source *input.Meta, target *input.Namespace) bool {
			return a.options.Read(a.Kind, source).Allows(a, target)
		},
	}
	return d
}

// identity is the same on every replica.
func (a *Annotated) identity(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: a.Meta.Namespace, Name: name, UID: a.Meta.UID + types.UID("/"+name),
		CreationTimestamp: metav1.NewTime(a.Meta.Created), Generation: Revision(a.Meta),
	}
}

// Revision differs whenever what an object's annotations ask for may differ.
func Revision(meta *input.Meta) int64 {
	digest := fnv.New64a()
	for _, key := range slices.Sorted(maps.Keys(meta.Annotations)) {
		if input.IsInstruction(key) {
			fmt.Fprintf(digest, "%q%q", key, meta.Annotations[key])
		}
	}
	// A push names these one by one.
	for _, key := range directives(meta) {
		fmt.Fprintf(digest, "%q", key)
	}
	return int64(digest.Sum64() >> 1)
}

func (a *Annotated) pushSpec() v1alpha1.ProjectionSpec {
	spec := a.specFrom(a.Name())
	if labels := a.inheritedLabels(); labels != nil {
		spec.Virtual.Inherit = &v1alpha1.Inherit{Labels: labels}
	}
	return spec
}

func (a *Annotated) pullSpec() v1alpha1.ProjectionSpec {
	spec := a.specFrom(a.From)
	spec.Copy.IfExists, spec.Copy.DeletionPolicy = v1alpha1.IfExistsPull, v1alpha1.DeletionRetain
	return spec
}

func (a *Annotated) specFrom(source types.NamespacedName) v1alpha1.ProjectionSpec {
	spec := v1alpha1.ProjectionSpec{
		Sources: []v1alpha1.Source{{Group: a.Kind.Group, Kind: a.Kind.Kind, Namespace: source.Namespace, Name: source.Name}},
		Virtual: &v1alpha1.Virtual{Name: a.Meta.Name},
		Copy:    &v1alpha1.Copy{When: v1alpha1.CopyAlways, IfExists: v1alpha1.IfExistsMigrate},
	}
	if !a.Kind.HoldsData() {
		// A Role and its RoleBinding often have one name, and both give a VirtualResource.
		spec.Virtual.Name = a.withKind(a.Meta.Name)
		spec.Copy.Group, spec.Copy.Kind, spec.Copy.Name = a.Kind.Group, a.Kind.Kind, a.Meta.Name
	}
	return spec
}

// marks leaves the source's version out, so that a tool that comes back writes the copy once more.
func (a *Annotated) marks() map[string]string {
	marks := map[string]string{}
	if a.pushes[Replicator] != nil {
		marks[replicatedVersion] = ""
	}
	if a.pushes[Reflector] != nil {
		marks[reflects], marks[autoReflects] = a.Name().String(), "True"
	}
	return marks
}

// IsTranslated reports whether a name is that of a translated definition.
func IsTranslated(definition string) bool {
	return strings.HasPrefix(definition, pushPrefix) || strings.HasPrefix(definition, pullPrefix)
}

// PushedBy returns the source of a translated push, given the name of a definition.
func PushedBy(definition string) (source types.NamespacedName, isPush bool) {
	parts := strings.SplitN(definition, ":", 4)
	if len(parts) != 4 || parts[0]+":" != pushPrefix {
		return source, false
	}
	return parseName(parts[2] + "/" + parts[3])
}
