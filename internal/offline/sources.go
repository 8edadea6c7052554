package offline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// Live reads a real cluster when it is first asked, and gives the same answer from then on.
type Live interface {
	// Find returns a slice that the caller may change, in any order.
	Find(kind input.Kind, query input.Query) ([]*input.Meta, error)
	Object(kind input.Kind, meta *input.Meta) (*input.Object, error)
	// Shares returns those of one namespace, or of all if that is empty.
	Shares(namespace string) ([]*v1alpha1.Share, error)
}

// Sources are the stored objects of a Snapshot: those in memory, and behind them those of the live cluster.
// Nothing is converted, so an object in memory is the same in every version.
type Sources struct {
	cluster Cluster
	// served are the cluster's kinds, and all adds those of the objects in memory.
	served, all input.Kinds
	objects     map[Key]*input.Object
	// lists has each object under its key, and under that key without the namespace, the name or both.
	lists map[Key][]*input.Meta
}

func newSources(cluster Cluster) *Sources {
	s := &Sources{cluster: cluster, served: slices.Concat(input.AlwaysServed, cluster.Kinds), objects: map[Key]*input.Object{}, lists: map[Key][]*input.Meta{}}
	s.all = slices.Clone(s.served)
	for _, object := range cluster.Objects {
		s.objects[Key{object.Kind.GroupKind(), object.Meta.Namespace, object.Meta.Name}] = object
		if !slices.Contains(s.all, object.Kind) {
			s.all = append(s.all, object.Kind)
		}
	}
	for key, object := range s.objects {
		for list := range sets.New(key, Key{key.Kind, key.Namespace, ""}, Key{key.Kind, "", key.Name}, Key{Kind: key.Kind}) {
			s.lists[list] = append(s.lists[list], object.Meta)
		}
	}
	return s
}

// Kind never calls a kind unknown if its group did not answer discovery.
func (s *Sources) Kind(wanted schema.GroupVersionKind) (input.Kind, error) {
	if _, isServed := s.served.Find(wanted); !isServed && slices.Contains(s.cluster.Hidden.APIGroups, wanted.Group) {
		return input.Kind{}, fmt.Errorf("the API %s does not answer", wanted.Group)
	}
	if kind, found := s.all.Find(wanted); found {
		return kind, nil
	}
	return input.Kind{}, &input.UnknownKindError{Wanted: wanted, Known: s.served}
}

func isUnknownKind(err error) bool {
	_, unknown := errors.AsType[*input.UnknownKindError](err)
	return unknown
}

// KindOf returns the stored kind that has a plural name, or the zero kind.
func (s *Sources) KindOf(resource schema.GroupResource) schema.GroupKind {
	kind, _ := s.all.FindResource(resource)
	return kind.GroupKind()
}

// Find returns the objects that match, by namespace and name.
func (s *Sources) Find(kind input.Kind, query input.Query) (found []*input.Meta, err error) {
	if s.cluster.Live != nil && slices.Contains(s.served, kind) {
		if found, err = s.cluster.Live.Find(kind, query); err != nil {
			return nil, err
		}
		found = slices.DeleteFunc(found, func(meta *input.Meta) bool { return s.objects[Key{kind.GroupKind(), meta.Namespace, meta.Name}] != nil })
	}
	list := Key{kind.GroupKind(), query.Namespace, query.Name}
	if query.OrAlias {
		list.Name = ""
	}
	for _, meta := range s.lists[list] {
		if query.Matches(meta) {
			found = append(found, meta)
		}
	}
	slices.SortFunc(found, func(a, b *input.Meta) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return found, nil
}

// Meta returns that of one object, or nil if there is none.
func (s *Sources) Meta(key Key) (*input.Meta, error) {
	kind, err := s.Kind(key.Kind.WithVersion(""))
	if isUnknownKind(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	found, err := s.Find(kind, input.Query{Namespace: key.Namespace, Name: key.Name})
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// Object returns the content of an object that Find returned.
func (s *Sources) Object(kind input.Kind, meta *input.Meta) (*input.Object, error) {
	if object := s.objects[Key{kind.GroupKind(), meta.Namespace, meta.Name}]; object != nil || s.cluster.Live == nil {
		return object, nil
	}
	return s.cluster.Live.Object(kind, meta)
}

// Shares returns those of one namespace, or of all if that is empty. With an error it returns those in memory.
func (s *Sources) Shares(namespace string) (shares []*v1alpha1.Share, err error) {
	if s.cluster.Live != nil {
		shares, err = s.cluster.Live.Shares(namespace)
		shares = slices.DeleteFunc(slices.Clone(shares), func(share *v1alpha1.Share) bool { return s.objects[Key{ShareKind, share.Namespace, share.Name}] != nil })
	}
	for _, share := range s.cluster.Shares {
		if namespace == "" || namespace == share.Namespace {
			shares = append(shares, share)
		}
	}
	return shares, err
}
