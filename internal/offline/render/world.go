// Package render evaluates definitions against a fixed set of objects, with the server's own code
// and no cluster.
package render

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// Cluster is all that a cluster holds, as far as definitions can tell.
type Cluster struct {
	Namespaces  []*input.Namespace
	Objects     []*input.Object
	Definitions []*resolve.Definition
	Shares      []*v1alpha1.Share
	// Kinds are the stored kinds that are served, each one's preferred version first. ConfigMap, Secret
	// and the kinds of Objects need not be listed.
	Kinds []input.Kind
	// VirtualKinds are those of VirtualGroups.
	VirtualKinds []*kinds.Kind
}

// World is a resolve.World over a Cluster. Nothing in it is ever pending.
type World struct {
	cluster      Cluster
	namespaces   map[string]*input.Namespace
	kinds        []input.Kind
	virtualKinds []*kinds.Kind
	// objects and claims are sorted, and also listed under their kind with no namespace or no name.
	objects  map[place][]*input.Meta
	payloads map[*input.Meta]*input.Object
	claims   map[place][]resolve.Claim
	// targets are all claims, winning or not, by namespace, virtual kind, name and precedence.
	targets []resolve.Claim
}

type place struct {
	kind            schema.GroupKind
	namespace, name string
}

// widened lists p and the places that cover it.
func (p place) widened() []place {
	places := []place{p, {p.kind, p.namespace, ""}}
	if p.namespace != "" {
		places = append(places, place{p.kind, "", p.name}, place{p.kind, "", ""})
	}
	return places
}

func placeOf(claim resolve.Claim) place {
	return place{claim.Definition.VirtualKind, claim.Namespace.Name, claim.Definition.VirtualName}
}

func comparePlaces(a, b place) int {
	return cmp.Or(strings.Compare(a.namespace, b.namespace),
		strings.Compare(a.kind.Group, b.kind.Group), strings.Compare(a.kind.Kind, b.kind.Kind), strings.Compare(a.name, b.name))
}

// NewWorld indexes a cluster, which must not be modified afterwards.
func NewWorld(cluster Cluster) *World {
	w := &World{
		cluster:      cluster,
		namespaces:   map[string]*input.Namespace{},
		kinds:        append([]input.Kind{input.ConfigMaps, input.Secrets}, cluster.Kinds...),
		virtualKinds: append(kinds.BuiltIn(), cluster.VirtualKinds...),
	}
	for _, namespace := range cluster.Namespaces {
		w.namespaces[namespace.Name] = namespace
	}
	w.indexObjects()
	w.indexClaims()
	return w
}

func (w *World) indexObjects() {
	w.objects, w.payloads = map[place][]*input.Meta{}, map[*input.Meta]*input.Object{}
	byPlace := map[place]*input.Object{}
	for _, object := range w.cluster.Objects {
		byPlace[place{object.Kind.GroupKind(), object.Meta.Namespace, object.Meta.Name}] = object
		if !slices.Contains(w.kinds, object.Kind) {
			w.kinds = append(w.kinds, object.Kind)
		}
	}
	for _, at := range slices.SortedFunc(maps.Keys(byPlace), comparePlaces) {
		object := byPlace[at]
		w.payloads[object.Meta] = object
		for _, wider := range at.widened() {
			w.objects[wider] = append(w.objects[wider], object.Meta)
		}
	}
}

func (w *World) indexClaims() {
	for _, definition := range w.cluster.Definitions {
		for _, namespace := range w.namespaces {
			if definition.Targets(namespace) {
				w.targets = append(w.targets, resolve.Claim{Definition: definition, Namespace: namespace})
			}
		}
	}
	slices.SortFunc(w.targets, func(a, b resolve.Claim) int {
		return cmp.Or(comparePlaces(placeOf(a), placeOf(b)), resolve.ComparePrecedence(a.Definition, b.Definition))
	})
	w.claims = map[place][]resolve.Claim{}
	for _, claim := range w.targets {
		if at := placeOf(claim); w.claims[at] == nil {
			for _, wider := range at.widened() {
				w.claims[wider] = append(w.claims[wider], claim)
			}
		}
	}
}

// Kind implements resolve.World.
func (w *World) Kind(wanted schema.GroupVersionKind) (input.Kind, error) {
	for _, kind := range w.kinds {
		if kind.GroupKind() == wanted.GroupKind() && (wanted.Version == "" || wanted.Version == kind.Version) {
			return kind, nil
		}
	}
	return input.Kind{}, &input.UnknownKindError{Wanted: wanted, Known: w.kinds}
}

// Find implements resolve.World. It converts nothing: an object is the same in every version.
func (w *World) Find(kind input.Kind, query input.Query) ([]*input.Meta, error) {
	at := place{kind.GroupKind(), query.Namespace, query.Name}
	if query.OrAlias {
		at.name = ""
	}
	var found []*input.Meta
	for _, meta := range w.objects[at] {
		if query.Matches(meta) {
			found = append(found, meta)
		}
	}
	return found, nil
}

// Object implements resolve.World.
func (w *World) Object(_ input.Kind, meta *input.Meta) (*input.Object, error) {
	return w.payloads[meta], nil
}

// Shares implements resolve.World.
func (w *World) Shares(resource schema.GroupResource, namespace string) []*v1alpha1.Share {
	var shares []*v1alpha1.Share
	for _, share := range w.cluster.Shares {
		source := share.Spec.Source
		if source.Group == resource.Group && source.Resource == resource.Resource && (namespace == "" || namespace == share.Namespace) {
			shares = append(shares, share)
		}
	}
	return shares
}

// Namespace implements resolve.World.
func (w *World) Namespace(name string) *input.Namespace { return w.namespaces[name] }

// VirtualKind implements resolve.World.
func (w *World) VirtualKind(wanted schema.GroupKind) *kinds.Kind {
	for _, kind := range w.virtualKinds {
		if kind.GroupKind == wanted {
			return kind
		}
	}
	return nil
}

// VirtualKinds implements resolve.World.
func (w *World) VirtualKinds() []*kinds.Kind { return w.virtualKinds }

// Claims implements resolve.World.
func (w *World) Claims(kind schema.GroupKind, namespace, name string) []resolve.Claim {
	return w.claims[place{kind, namespace, name}]
}
