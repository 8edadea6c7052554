package offline

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/json"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// Cluster is what a Snapshot is made from. Of two namespaces or objects with one name, the later counts.
type Cluster struct {
	Namespaces  []*input.Namespace
	Definitions []*resolve.Definition
	// VirtualKinds are those of VirtualGroups.
	VirtualKinds []*kinds.Kind
	// Kinds are the stored kinds that are served. ConfigMap, Secret and the kinds of Objects need not be listed.
	Kinds   input.Kinds
	Objects []*input.Object
	Shares  []*v1alpha1.Share

	// Live reads more objects and Shares from a real cluster, behind those above. It is nil if there is no cluster.
	Live   Live
	Hidden Hidden
}

// Hidden says which parts of a real cluster the user could not read, and why. The zero value is none.
type Hidden struct {
	Namespaces, ClusterProjections, Projections, VirtualGroups error
	// Labels is for the namespaces of which only the name is known.
	Labels map[string]error
	// Listed are the namespaces whose Projections are known, although those of all are not.
	Listed map[string]bool
	// APIGroups are those that did not answer discovery.
	APIGroups []string
	// outranked are the Projections that report a NameConflict, perhaps with a hidden ClusterProjection.
	outranked []*resolve.Definition
}

// ProjectionsIn is nil if all Projections of a namespace are known.
func (h Hidden) ProjectionsIn(namespace string) error {
	if h.Listed[namespace] {
		return nil
	}
	return h.Projections
}

// Object is an object as the cluster would store it.
type Object struct {
	Kind input.Kind
	*unstructured.Unstructured
}

// Key names the object.
func (o Object) Key() Key { return Key{o.Kind.GroupKind(), o.GetNamespace(), o.GetName()} }

// Add makes an object a possible source, and gives it the meaning that its kind has.
func (c *Cluster) Add(object Object) error {
	raw, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	source, err := input.Decode(object.Kind, raw)
	if err != nil {
		return err
	}
	c.Objects = append(c.Objects, source)
	switch object.Kind.GroupKind() {
	case NamespaceKind:
		c.Namespaces = append(c.Namespaces, input.NewNamespace(object))
	case ProjectionKind:
		projection := &v1alpha1.Projection{}
		err = decodeDefinition(raw, projection)
		c.AddProjection(projection)
	case ClusterProjectionKind:
		projection := &v1alpha1.ClusterProjection{}
		err = decodeDefinition(raw, projection)
		c.Definitions = append(c.Definitions, resolve.FromClusterProjection(projection))
	case ShareKind:
		share := &v1alpha1.Share{}
		err = json.Unmarshal(raw, share)
		c.Shares = append(c.Shares, share)
	case VirtualGroupKind:
		group := &v1alpha1.VirtualGroup{}
		err = json.Unmarshal(raw, group)
		c.AddVirtualGroup(group)
	}
	return err
}

// decodeDefinition makes a definition that has yet to be applied newer than any that was read from a cluster.
func decodeDefinition(raw []byte, definition metav1.Object) error {
	err := json.Unmarshal(raw, definition)
	if definition.GetCreationTimestamp().Time.IsZero() {
		definition.SetCreationTimestamp(metav1.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC))
	}
	return err
}

// AddProjection adds it as a definition only, and not as a possible source.
func (c *Cluster) AddProjection(projection *v1alpha1.Projection) {
	d := resolve.FromProjection(projection)
	c.Definitions = append(c.Definitions, d)
	if ready := meta.FindStatusCondition(projection.Status.Conditions, v1alpha1.ConditionReady); ready != nil && ready.Reason == v1alpha1.ReasonNameConflict {
		c.Hidden.outranked = append(slices.Clip(c.Hidden.outranked), d)
	}
}

// AddVirtualGroup leaves out a broken kind, as the server does.
func (c *Cluster) AddVirtualGroup(group *v1alpha1.VirtualGroup) {
	usable, _ := kinds.Compile(group)
	c.VirtualKinds = append(c.VirtualKinds, usable...)
}

// without returns a copy that can be added to, less the definitions, VirtualGroups and Shares that are to be replaced.
func (c Cluster) without(replaced map[Key]bool) Cluster {
	c.Namespaces, c.Objects = slices.Clone(c.Namespaces), slices.Clone(c.Objects)
	c.Definitions = slices.DeleteFunc(slices.Clone(c.Definitions), func(d *resolve.Definition) bool { return replaced[KeyOf(d)] })
	c.VirtualKinds = slices.DeleteFunc(slices.Clone(c.VirtualKinds), func(k *kinds.Kind) bool { return replaced[Key{VirtualGroupKind, "", k.Group}] })
	c.Shares = slices.DeleteFunc(slices.Clone(c.Shares), func(s *v1alpha1.Share) bool { return replaced[Key{ShareKind, s.Namespace, s.Name}] })
	return c
}

// NamespacesOf returns the namespaces that some objects declare or are in, and any others, sorted by name.
func NamespacesOf(objects []*unstructured.Unstructured, others ...string) (sorted []*input.Namespace) {
	declared := map[string]*input.Namespace{}
	names := sets.New(others...)
	for _, object := range objects {
		if object.GetAPIVersion() == "v1" && object.GetKind() == NamespaceKind.Kind {
			declared[object.GetName()] = input.NewNamespace(object)
			names.Insert(object.GetName())
		} else {
			names.Insert(object.GetNamespace())
		}
	}
	for _, name := range sets.List(names.Delete("")) {
		namespace := cmp.Or(declared[name], &input.Namespace{Name: name})
		namespace.Labels = labels.Merge(namespace.Labels, labels.Set{corev1.LabelMetadataName: name})
		sorted = append(sorted, namespace)
	}
	return sorted
}
