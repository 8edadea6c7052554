package changes

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/model/glob"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/offline"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/internal/resolve/access"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// reach finds the virtual objects that some objects could change. Only those are resolved, so that
// what the user may not read matters only if it bears on the answer.
type reach struct {
	places map[offline.Key]bool
	queue  []offline.Key
}

func placesReached(objects []offline.Object, before, after *offline.Snapshot) []offline.Key {
	r := &reach{places: map[offline.Key]bool{}}
	for _, object := range objects {
		r.touch(before, after, object.Key())
		r.touch(after, before, object.Key())
	}
	for i := 0; i < len(r.queue); i++ {
		r.addReaders(before, r.queue[i], nil)
		r.addReaders(after, r.queue[i], nil)
	}
	return slices.SortedFunc(maps.Keys(r.places), offline.Key.Compare)
}

func (r *reach) add(claims ...offline.Claim) {
	for _, claim := range claims {
		if key := claim.Key(); !r.places[key] {
			r.places[key], r.queue = true, append(r.queue, key)
		}
	}
}

func (r *reach) addReaders(s *offline.Snapshot, key offline.Key, meta *input.Meta) {
	for _, reader := range s.Readers(key, meta) {
		r.add(reader.Claim)
	}
}

func (r *reach) addDefinitions(s *offline.Snapshot, matters func(*resolve.Definition) bool) {
	for _, d := range s.Definitions {
		if matters(d) {
			r.add(s.ClaimsOf(d)...)
		}
	}
}

// touch adds what an object bears on in s, which is one of the two states.
func (r *reach) touch(s, other *offline.Snapshot, key offline.Key) {
	if meta, err := s.Sources.Meta(key); meta != nil || err != nil {
		r.addReaders(s, key, meta)
	}
	switch key.Kind {
	case offline.ProjectionKind, offline.ClusterProjectionKind:
		r.addDefinitions(s, func(d *resolve.Definition) bool { return offline.KeyOf(d) == key })
	case offline.VirtualGroupKind:
		r.addDefinitions(s, func(d *resolve.Definition) bool {
			return d.VirtualKind.Group == key.Name || slices.ContainsFunc(d.Sources(), func(source v1alpha1.Source) bool { return source.Group == key.Name })
		})
	case offline.SourceClusterKind:
		r.addDefinitions(s, func(d *resolve.Definition) bool {
			return slices.ContainsFunc(d.Sources(), func(source v1alpha1.Source) bool { return glob.Match(source.Cluster, key.Name) })
		})
	case offline.NamespaceKind:
		r.add(s.ClaimsAt(offline.Key{Namespace: key.Name})...)
		r.addDefinitions(s, func(d *resolve.Definition) bool {
			return slices.ContainsFunc(d.Sources(), func(source v1alpha1.Source) bool {
				return access.MatchesNamespace(source.Search, s.Namespaces[key.Name]) != access.MatchesNamespace(source.Search, other.Namespaces[key.Name])
			})
		})
	case offline.ShareKind:
		r.touchShare(s, key)
	}
}

func (r *reach) touchShare(s *offline.Snapshot, key offline.Key) {
	share, _ := shareAt(s, key) // If Shares cannot be read, the evaluations that need them say so.
	if share == nil {
		return
	}
	resource := schema.GroupResource{Group: share.Spec.Source.Group, Resource: share.Spec.Source.Resource}
	kind := s.Sources.KindOf(resource)
	for _, virtual := range s.VirtualKinds() {
		if virtual.GroupResource() == resource {
			kind = virtual.GroupKind
		}
	}
	r.addReaders(s, offline.Key{Kind: kind, Namespace: key.Namespace, Name: share.Spec.Source.Name}, nil)
}

func shareAt(s *offline.Snapshot, key offline.Key) (*v1alpha1.Share, error) {
	shares, err := s.Sources.Shares(key.Namespace)
	for _, share := range shares {
		if share.Name == key.Name {
			return share, nil
		}
	}
	return nil, err
}
