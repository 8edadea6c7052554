package snapshot

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// The kinds that are more than sources.
var (
	NamespaceKind         = schema.GroupKind{Kind: "Namespace"}
	ProjectionKind        = schema.GroupKind{Group: v1alpha1.GroupName, Kind: resolve.KindProjection}
	ClusterProjectionKind = schema.GroupKind{Group: v1alpha1.GroupName, Kind: resolve.KindClusterProjection}
	ShareKind             = schema.GroupKind{Group: v1alpha1.GroupName, Kind: "Share"}
	ClusterKind           = schema.GroupKind{Group: v1alpha1.GroupName, Kind: "SourceCluster"}
	GroupKind             = schema.GroupKind{Group: v1alpha1.GroupName, Kind: "VirtualGroup"}
)

// Object is an object as the cluster would store it.
type Object struct {
	Kind input.Kind
	*unstructured.Unstructured
}

// Place is where it would be.
func (o Object) Place() Place { return Place{o.Kind.GroupKind(), o.GetNamespace(), o.GetName()} }

// Place is that of the definition itself.
func (d *Definition) Place() Place {
	return Place{schema.GroupKind{Group: v1alpha1.GroupName, Kind: d.Kind}, d.Namespace, d.Name}
}

// With returns the snapshot of the cluster once it holds these objects.
func (s *Snapshot) With(objects []Object) (*Snapshot, error) {
	next := s.Cluster
	over := &overlay{Sources: s.Sources, objects: map[Place]*input.Object{}}
	for _, object := range objects {
		over.objects[object.Place()] = nil
	}
	next.Sources, next.Namespaces = over, map[string]*input.Namespace{}
	maps.Copy(next.Namespaces, s.Namespaces)
	next.Definitions = slices.DeleteFunc(slices.Clone(s.Definitions), func(d *Definition) bool { return over.replaces(d.Place()) })
	next.Groups = slices.DeleteFunc(slices.Clone(s.Groups), func(group *v1alpha1.VirtualGroup) bool {
		return over.replaces(Place{Kind: GroupKind, Name: group.Name})
	})
	for _, object := range objects {
		if err := over.add(&next, object); err != nil {
			return nil, err
		}
	}
	return New(next), nil
}

// overlay is Sources with some objects added or replaced.
type overlay struct {
	Sources
	objects map[Place]*input.Object
	kinds   []input.Kind
	shares  []*v1alpha1.Share
}

func (o *overlay) replaces(at Place) bool {
	_, replaced := o.objects[at]
	return replaced
}

func (o *overlay) add(cluster *Cluster, object Object) error {
	raw, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	if o.objects[object.Place()], err = input.Decode(object.Kind, raw); err != nil {
		return err
	}
	if !slices.Contains(o.kinds, object.Kind) {
		o.kinds = append(o.kinds, object.Kind)
	}
	// A definition that has yet to be created is newer than all others.
	unborn := metav1.ObjectMeta{CreationTimestamp: metav1.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)}
	switch object.Kind.GroupKind() {
	case NamespaceKind:
		cluster.Namespaces[object.GetName()] = input.NewNamespace(object)
	case ProjectionKind:
		projection := &v1alpha1.Projection{ObjectMeta: unborn}
		err = json.Unmarshal(raw, projection)
		cluster.Definitions = append(cluster.Definitions, FromProjection(projection))
	case ClusterProjectionKind:
		projection := &v1alpha1.ClusterProjection{ObjectMeta: unborn}
		err = json.Unmarshal(raw, projection)
		cluster.Definitions = append(cluster.Definitions, FromClusterProjection(projection))
	case ShareKind:
		share := &v1alpha1.Share{}
		err = json.Unmarshal(raw, share)
		o.shares = append(o.shares, share)
	case GroupKind:
		group := &v1alpha1.VirtualGroup{}
		err = json.Unmarshal(raw, group)
		cluster.Groups = append(cluster.Groups, group)
	}
	return err
}

func (o *overlay) Kind(wanted schema.GroupVersionKind) (input.Kind, error) {
	kind, err := o.Sources.Kind(wanted)
	for _, added := range o.kinds {
		if isUnknownKind(err) && added.GroupKind() == wanted.GroupKind() && cmp.Or(wanted.Version, added.Version) == added.Version {
			return added, nil
		}
	}
	return kind, err
}

func (o *overlay) KindOf(resource schema.GroupResource) (schema.GroupKind, bool) {
	for _, added := range o.kinds {
		if added.GroupResource() == resource {
			return added.GroupKind(), true
		}
	}
	return o.Sources.KindOf(resource)
}

func (o *overlay) Find(kind input.Kind, query input.Query) (found []*input.Meta, err error) {
	if _, err := o.Sources.Kind(kind.GroupVersionKind); !isUnknownKind(err) {
		if found, err = o.Sources.Find(kind, query); err != nil {
			return nil, err
		}
	}
	found = slices.DeleteFunc(slices.Clone(found), func(meta *input.Meta) bool {
		return o.replaces(Place{kind.GroupKind(), meta.Namespace, meta.Name})
	})
	for at, object := range o.objects {
		if at.Kind == kind.GroupKind() && query.Matches(object.Meta) {
			found = append(found, object.Meta)
		}
	}
	slices.SortFunc(found, func(a, b *input.Meta) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	return found, nil
}

// Object converts nothing: an object of the overlay is the same in every version.
func (o *overlay) Object(kind input.Kind, meta *input.Meta) (*input.Object, error) {
	if object := o.objects[Place{kind.GroupKind(), meta.Namespace, meta.Name}]; object != nil {
		return object, nil
	}
	return o.Sources.Object(kind, meta)
}

func (o *overlay) Shares(namespace string) ([]*v1alpha1.Share, error) {
	shares, err := o.Sources.Shares(namespace)
	shares = slices.DeleteFunc(slices.Clone(shares), func(share *v1alpha1.Share) bool {
		return o.replaces(Place{ShareKind, share.Namespace, share.Name})
	})
	for _, share := range o.shares {
		if namespace == "" || namespace == share.Namespace {
			shares = append(shares, share)
		}
	}
	return shares, err
}
