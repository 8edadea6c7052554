package changes

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/model/glob"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/offline/snapshot"
	"github.com/kubemirage/kubemirage/internal/resolve/access"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// reach finds the virtual objects that some objects could change. Only those are resolved, so that
// what the user may not read matters only if it bears on the answer.
type reach struct {
	places map[snapshot.Place]bool
	queue  []snapshot.Place
}

func placesReached(objects []snapshot.Object, before, after *snapshot.Snapshot) []snapshot.Place {
	r := &reach{places: map[snapshot.Place]bool{}}
	for _, object := range objects {
		r.touch(before, after, object.Place())
		r.touch(after, before, object.Place())
	}
	for i := 0; i < len(r.queue); i++ {
		r.addReaders(before, r.queue[i], nil)
		r.addReaders(after, r.queue[i], nil)
	}
	return slices.SortedFunc(maps.Keys(r.places), snapshot.Place.Compare)
}

func (r *reach) add(claims ...snapshot.Claim) {
	for _, claim := range claims {
		if at := claim.Place(); !r.places[at] {
			r.places[at], r.queue = true, append(r.queue, at)
		}
	}
}

func (r *reach) addReaders(s *snapshot.Snapshot, at snapshot.Place, meta *input.Meta) {
	for _, reader := range s.Readers(at, meta) {
		r.add(reader.Claim)
	}
}

func (r *reach) addDefinitions(s *snapshot.Snapshot, matters func(*snapshot.Definition) bool) {
	for _, d := range s.Definitions {
		if matters(d) {
			r.add(s.ClaimsOf(d)...)
		}
	}
}

// touch adds what an object bears on in s, which is one of the two states.
func (r *reach) touch(s, other *snapshot.Snapshot, at snapshot.Place) {
	if meta, err := s.Meta(at); meta != nil || err != nil {
		r.addReaders(s, at, meta)
	}
	switch at.Kind {
	case snapshot.ProjectionKind, snapshot.ClusterProjectionKind:
		r.addDefinitions(s, func(d *snapshot.Definition) bool { return d.Place() == at })
	case snapshot.GroupKind:
		r.addDefinitions(s, func(d *snapshot.Definition) bool {
			return d.VirtualKind.Group == at.Name || slices.ContainsFunc(d.Sources, func(source v1alpha1.Source) bool { return source.Group == at.Name })
		})
	case snapshot.ClusterKind:
		r.addDefinitions(s, func(d *snapshot.Definition) bool {
			return slices.ContainsFunc(d.Sources, func(source v1alpha1.Source) bool { return glob.Match(source.Cluster, at.Name) })
		})
	case snapshot.NamespaceKind:
		r.add(s.ClaimsAt(snapshot.Place{Namespace: at.Name})...)
		r.addDefinitions(s, func(d *snapshot.Definition) bool {
			return slices.ContainsFunc(d.Sources, func(source v1alpha1.Source) bool {
				return access.MatchesNamespace(source.Search, s.Namespaces[at.Name]) != access.MatchesNamespace(source.Search, other.Namespaces[at.Name])
			})
		})
	case snapshot.ShareKind:
		r.touchShare(s, at)
	}
}

func (r *reach) touchShare(s *snapshot.Snapshot, at snapshot.Place) {
	share, _ := shareAt(s, at) // Whatever needs the hidden state of a Share has a gap.
	if share == nil {
		return
	}
	resource := schema.GroupResource{Group: share.Spec.Source.Group, Resource: share.Spec.Source.Resource}
	kind, _ := s.Sources.KindOf(resource)
	for _, virtual := range s.VirtualKinds() {
		if virtual.GroupResource() == resource {
			kind = virtual.GroupKind
		}
	}
	r.addReaders(s, snapshot.Place{Kind: kind, Namespace: at.Namespace, Name: share.Spec.Source.Name}, nil)
}

func shareAt(s *snapshot.Snapshot, at snapshot.Place) (*v1alpha1.Share, error) {
	shares, err := s.Sources.Shares(at.Namespace)
	for _, share := range shares {
		if share.Name == at.Name {
			return share, nil
		}
	}
	return nil, err
}
