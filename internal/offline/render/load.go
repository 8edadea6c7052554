package render

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// Loaded is the cluster that applying some files to an empty one would give.
type Loaded struct {
	Cluster
	// Warnings are about objects that a later one replaced.
	Warnings []string
}

// Load validates and defaults the objects in files as kube-apiserver would, and reports every
// faulty one. The namespaces are those that the objects declare or are in. If namespace is not empty
// it is one of them, and objects without a namespace go there and not to default.
func Load(namespace string, files ...File) (*Loaded, error) {
	manifests, err := readAll(files)
	if err != nil {
		return nil, err
	}
	known, err := newCatalog(manifests)
	if err != nil {
		return nil, err
	}
	known = append(known, known.guessOthers(manifests)...)
	var faults []error
	l := &loader{catalog: known, fallback: cmp.Or(namespace, metav1.NamespaceDefault), admitted: map[place]admitted{}}
	for _, m := range manifests {
		if err := l.admit(m); err != nil {
			faults = append(faults, m.fault(err))
		}
	}
	l.namespaces = map[string]*input.Namespace{}
	l.useNamespace(namespace)
	for _, at := range slices.SortedFunc(maps.Keys(l.admitted), comparePlaces) {
		if err := l.add(l.admitted[at]); err != nil {
			faults = append(faults, l.admitted[at].fault(err))
		}
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(l.namespaces)) {
		l.Namespaces = append(l.Namespaces, l.namespaces[name])
	}
	l.Kinds = known.kinds()
	return &l.Loaded, nil
}

func readAll(files []File) (manifests []*manifest, err error) {
	var faults []error
	for _, file := range files {
		read, err := file.manifests()
		manifests, faults = append(manifests, read...), append(faults, err)
	}
	return manifests, errors.Join(faults...)
}

type loader struct {
	Loaded
	catalog    catalog
	fallback   string
	admitted   map[place]admitted
	namespaces map[string]*input.Namespace
}

type admitted struct {
	*manifest
	kind input.Kind
}

var namespaceKind = schema.GroupKind{Kind: "Namespace"}

func (l *loader) admit(m *manifest) error {
	kind, found := l.catalog.find(m.GroupVersionKind())
	if !found {
		return l.catalog.unknown(m.GroupVersionKind())
	}
	metadata, _ := m.Object["metadata"].(map[string]any)
	if err := decodeStrictly(map[string]any{"metadata": metadata}, &metav1.PartialObjectMetadata{}); err != nil {
		return err
	}
	if m.GetName() == "" {
		if m.GetGenerateName() == "" {
			return errors.New("metadata.name is not set")
		}
		m.SetName(fmt.Sprintf("%s%05d", m.GetGenerateName(), len(l.admitted)))
	}
	if kind.Namespaced {
		m.SetNamespace(cmp.Or(m.GetNamespace(), l.fallback))
		if faults := validation.IsDNS1123Label(m.GetNamespace()); len(faults) > 0 {
			return fmt.Errorf("metadata.namespace: %s", strings.Join(faults, "; "))
		}
	} else {
		m.SetNamespace("")
	}
	if kind.admit != nil {
		if err := kind.admit(m); err != nil {
			return err
		}
	}
	if kind.GroupKind() == namespaceKind {
		m.SetLabels(withNameLabel(m.GetLabels(), m.GetName()))
	}
	at := place{kind.GroupKind(), m.GetNamespace(), m.GetName()}
	if earlier, found := l.admitted[at]; found && !reflect.DeepEqual(earlier.Object, m.Object) {
		l.Warnings = append(l.Warnings, fmt.Sprintf("%s: %s replaces the one at %s", m.place, m, earlier.place))
	}
	l.admitted[at] = admitted{m, kind.Kind}
	return nil
}

func withNameLabel(labels map[string]string, name string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, labels)
	all[corev1.LabelMetadataName] = name
	return all
}

func (l *loader) useNamespace(name string) {
	if name != "" && l.namespaces[name] == nil {
		l.namespaces[name] = &input.Namespace{Name: name, Labels: withNameLabel(nil, name)}
	}
}

// add makes an object a possible source, and gives it the meaning that its kind has.
func (l *loader) add(object admitted) error {
	raw, err := json.Marshal(object.Object)
	if err != nil {
		return err
	}
	source, err := input.Decode(object.kind, raw)
	if err != nil {
		return err
	}
	l.Objects = append(l.Objects, source)
	l.useNamespace(object.GetNamespace())
	if object.kind.GroupKind() == namespaceKind {
		l.namespaces[object.GetName()] = input.NewNamespace(object)
	}
	if object.kind.Group != v1alpha1.GroupName {
		return nil
	}
	switch object.kind.Kind {
	case resolve.KindProjection:
		return addTyped(raw, func(projection *v1alpha1.Projection) error {
			dateUnapplied(projection)
			l.Definitions = append(l.Definitions, resolve.FromProjection(projection))
			return nil
		})
	case resolve.KindClusterProjection:
		return addTyped(raw, func(projection *v1alpha1.ClusterProjection) error {
			dateUnapplied(projection)
			l.Definitions = append(l.Definitions, resolve.FromClusterProjection(projection))
			return nil
		})
	case "Share":
		return addTyped(raw, func(share *v1alpha1.Share) error {
			l.Shares = append(l.Shares, share)
			return nil
		})
	case "VirtualGroup":
		return addTyped(raw, l.addGroup)
	}
	return nil
}

func addTyped[T any](raw []byte, add func(*T) error) error {
	typed := new(T)
	if err := json.Unmarshal(raw, typed); err != nil {
		return err
	}
	return add(typed)
}

// dateUnapplied makes a definition that has yet to be applied newer than any that was read from a cluster.
func dateUnapplied(definition metav1.Object) {
	if definition.GetCreationTimestamp().Time.IsZero() {
		definition.SetCreationTimestamp(metav1.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC))
	}
}

func (l *loader) addGroup(group *v1alpha1.VirtualGroup) error {
	for _, stored := range l.catalog {
		if stored.Group == group.Name {
			return fmt.Errorf("%s: the stored kind %s is in this group", v1alpha1.ReasonGroupConflict, stored.Kind.Kind)
		}
	}
	declared, err := kinds.Compile(group)
	l.VirtualKinds = append(l.VirtualKinds, declared...)
	return err
}
