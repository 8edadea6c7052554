// Package snapshot resolves definitions against what one user can see of a cluster, with the server's
// own code. Where something is hidden it gives no outcome, rather than a wrong one. It is pure.
package snapshot

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/plugin/phrase"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// Sources reads what definitions ask for, and gives the same answer each time.
type Sources interface {
	resolve.Stored
	// Shares returns those of one namespace, or of all if that is empty.
	Shares(namespace string) ([]*v1alpha1.Share, error)
	// KindOf returns the stored kind that has a plural name.
	KindOf(resource schema.GroupResource) (schema.GroupKind, bool)
}

// Cluster is what has been read of a cluster.
type Cluster struct {
	Namespaces  map[string]*input.Namespace
	Definitions []*Definition
	Groups      []*v1alpha1.VirtualGroup
	Sources     Sources
	Hidden      Hidden
}

// Hidden says why a part of a Cluster is missing. The zero value is that none is.
type Hidden struct {
	Namespaces, ClusterProjections, Projections, Groups error
	// Labels is for the namespaces of which only the name is known.
	Labels map[string]error
	// Listed are the namespaces whose Projections are known, although those of all are not.
	Listed map[string]bool
}

// ProjectionsIn is nil if all Projections of a namespace are known.
func (h Hidden) ProjectionsIn(namespace string) error {
	if h.Listed[namespace] {
		return nil
	}
	return h.Projections
}

// Definition adds what package resolve keeps to itself.
type Definition struct {
	*resolve.Definition
	Sources []v1alpha1.Source
	// outranked says that the server reports a NameConflict.
	outranked bool
}

// FromProjection shares the Projection's spec.
func FromProjection(projection *v1alpha1.Projection) *Definition {
	ready := meta.FindStatusCondition(projection.Status.Conditions, v1alpha1.ConditionReady)
	return &Definition{resolve.FromProjection(projection), projection.Spec.Sources, ready != nil && ready.Reason == v1alpha1.ReasonNameConflict}
}

// FromClusterProjection shares the ClusterProjection's spec.
func FromClusterProjection(projection *v1alpha1.ClusterProjection) *Definition {
	return &Definition{Definition: resolve.FromClusterProjection(projection), Sources: projection.Spec.Sources}
}

// Place is where an object, stored or virtual, is or would be.
type Place struct {
	Kind            schema.GroupKind
	Namespace, Name string
}

func (p Place) String() string { return phrase.Object(p.Kind.Kind, p.Namespace, p.Name) }

// Compare orders places by kind, name and namespace.
func (p Place) Compare(other Place) int {
	return cmp.Or(strings.Compare(p.Kind.Kind, other.Kind.Kind), strings.Compare(p.Kind.Group, other.Kind.Group),
		strings.Compare(p.Name, other.Name), strings.Compare(p.Namespace, other.Namespace))
}

// Claim is a definition in one of its target namespaces.
type Claim struct {
	Definition *Definition
	Namespace  *input.Namespace
}

// Place is that of the virtual object.
func (c Claim) Place() Place {
	return Place{c.Definition.VirtualKind, c.Namespace.Name, c.Definition.VirtualName}
}

// CopyPlace returns false if the definition writes no copies.
func (c Claim) CopyPlace() (Place, bool) {
	spec := c.Definition.Copy
	if spec == nil || spec.When == v1alpha1.CopyNever {
		return Place{}, false
	}
	return Place{spec.GroupKind(), c.Namespace.Name, spec.Name}, true
}

// Snapshot is an indexed Cluster.
type Snapshot struct {
	Cluster
	resolver     *resolve.Resolver
	virtualKinds []*kinds.Kind
	// byNamespace has the ClusterProjections under the empty name.
	byNamespace map[string][]*Definition
	readers     readerIndex
}

// New indexes a cluster, which must not be modified afterwards.
func New(cluster Cluster) *Snapshot {
	// Hashes are never shown, so they need no key.
	s := &Snapshot{Cluster: cluster, resolver: resolve.NewResolver(nil), virtualKinds: kinds.BuiltIn(), byNamespace: map[string][]*Definition{}}
	for _, group := range cluster.Groups {
		// A broken kind is left out, as the server leaves it out.
		usable, _ := kinds.Compile(group)
		s.virtualKinds = append(s.virtualKinds, usable...)
	}
	for _, d := range cluster.Definitions {
		s.byNamespace[d.Namespace] = append(s.byNamespace[d.Namespace], d)
	}
	s.readers = indexReaders(cluster.Definitions)
	return s
}

// VirtualKinds are the built-in ones, and those of the VirtualGroups that are known.
func (s *Snapshot) VirtualKinds() []*kinds.Kind { return s.virtualKinds }

// VirtualKind returns nil for any other kind.
func (s *Snapshot) VirtualKind(wanted schema.GroupKind) *kinds.Kind {
	for _, kind := range s.virtualKinds {
		if kind.GroupKind == wanted {
			return kind
		}
	}
	return nil
}

// ClaimsOf returns a definition in each of its target namespaces.
func (s *Snapshot) ClaimsOf(d *Definition) (claims []Claim) {
	names := []string{d.Namespace}
	if d.Kind == resolve.KindClusterProjection {
		names = slices.Sorted(maps.Keys(s.Namespaces))
	}
	for _, name := range names {
		if namespace := s.Namespaces[name]; namespace != nil && d.Targets(namespace) {
			claims = append(claims, Claim{d, namespace})
		}
	}
	return claims
}

// ClaimsAt returns the claims to a virtual name, the winner first. With no name it returns those to
// each name in turn, and with no kind those of all kinds.
func (s *Snapshot) ClaimsAt(at Place) (claims []Claim) {
	namespace := s.Namespaces[at.Namespace]
	if namespace == nil {
		return nil
	}
	for _, d := range slices.Concat(s.byNamespace[""], s.byNamespace[at.Namespace]) {
		if (at.Kind.Empty() || at.Kind == d.VirtualKind) && (at.Name == "" || at.Name == d.VirtualName) && d.Targets(namespace) {
			claims = append(claims, Claim{d, namespace})
		}
	}
	slices.SortFunc(claims, func(a, b Claim) int {
		return cmp.Or(a.Place().Compare(b.Place()), resolve.ComparePrecedence(a.Definition.Definition, b.Definition.Definition))
	})
	return claims
}

// Meta returns that of a stored object, or nil if there is none.
func (s *Snapshot) Meta(at Place) (*input.Meta, error) {
	kind, err := s.Sources.Kind(at.Kind.WithVersion(""))
	if isUnknownKind(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	found, err := s.Sources.Find(kind, input.Query{Namespace: at.Namespace, Name: at.Name})
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// Warnings say which definitions and namespaces are left out of any answer.
func (s *Snapshot) Warnings() (warnings []string) {
	only := func(err error, what string, names []string) {
		if err != nil && len(names) == 0 {
			warnings = append(warnings, err.Error()+", so none is considered")
		} else if err != nil {
			warnings = append(warnings, err.Error()+", so only "+what+phrase.List(names, 10)+" can be considered")
		}
	}
	only(s.Hidden.ClusterProjections, "", nil)
	only(s.Hidden.Projections, "those in ", slices.Sorted(maps.Keys(s.Hidden.Listed)))
	only(s.Hidden.Namespaces, "", slices.Sorted(maps.Keys(s.Namespaces)))
	return warnings
}
