package render

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

// storedKind is a kind that the input may hold.
type storedKind struct {
	input.Kind
	// admit validates an object and changes it into what a cluster would store. It is nil if the schema is unknown.
	admit func(*manifest) error
}

// catalog stands in for discovery.
type catalog []storedKind

// newCatalog knows Kubernetes' kinds and ours, and those of the CRDs among the manifests.
func newCatalog(manifests []*manifest) (catalog, error) {
	own, err := ownKinds()
	if err != nil {
		return nil, err
	}
	c := catalog(slices.Concat(builtInKinds(), own))
	// Backwards, because the first entry counts here and the last object in the input.
	for _, m := range slices.Backward(manifests) {
		if m.GroupVersionKind() != crdKind.GroupVersionKind {
			continue
		}
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err := decodeStrictly(m.Object, crd); err != nil {
			return nil, m.fault(err)
		}
		c = append(c, customKinds(crd)...)
	}
	return c, nil
}

// guessOthers takes a kind for cluster-scoped if none of its objects has a namespace, in an input
// that gives one to every object that is known to need it.
func (c catalog) guessOthers(manifests []*manifest) []storedKind {
	var others []storedKind
	hasNamespace, omitsNamespaces := map[schema.GroupKind]bool{}, false
	for _, m := range manifests {
		name := m.GroupVersionKind()
		if known, found := c.find(name); found {
			omitsNamespaces = omitsNamespaces || known.Namespaced && m.GetNamespace() == ""
			continue
		}
		hasNamespace[name.GroupKind()] = hasNamespace[name.GroupKind()] || m.GetNamespace() != ""
		if _, found := catalog(others).find(name); !found && c.mayGuess(name) {
			plural, _ := meta.UnsafeGuessKindToResource(name)
			others = append(others, storedKind{Kind: input.Kind{GroupVersionKind: name, Resource: plural.Resource}})
		}
	}
	for i := range others {
		others[i].Namespaced = omitsNamespaces || hasNamespace[others[i].GroupKind()]
	}
	sortByPreference(others)
	return others
}

// mayGuess is false for a name that can only be a mistake.
func (c catalog) mayGuess(name schema.GroupVersionKind) bool {
	return strings.Contains(name.Group, ".") && name.Group != v1alpha1.GroupName && name.Group != virtual.GroupName &&
		!slices.ContainsFunc(c, func(kind storedKind) bool { return kind.GroupKind() == name.GroupKind() })
}

func (c catalog) find(name schema.GroupVersionKind) (storedKind, bool) {
	for _, kind := range c {
		if kind.GroupVersionKind == name {
			return kind, true
		}
	}
	return storedKind{}, false
}

var errVirtual = errors.New("a virtual object is never stored; give its definition instead")

// unknown says what is wrong with a name that find does not know.
func (c catalog) unknown(name schema.GroupVersionKind) error {
	if name.Group == virtual.GroupName {
		return errVirtual
	}
	for _, kind := range c {
		if strings.EqualFold(kind.Kind.Kind, name.Kind) {
			return fmt.Errorf("no such kind in %s; did you mean apiVersion: %s, kind: %s?", name.GroupVersion(), kind.GroupVersion(), kind.Kind.Kind)
		}
	}
	return fmt.Errorf("no such kind in %s", name.GroupVersion())
}

func (c catalog) kinds() []input.Kind {
	all := make([]input.Kind, len(c))
	for i, kind := range c {
		all[i] = kind.Kind
	}
	return all
}
