package load

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

// schemaFunc validates an object, and changes it into what a cluster would store.
type schemaFunc func(*unstructured.Unstructured) error

// storedKind is a kind that the input may hold. Its schema is nil if that is unknown.
type storedKind struct {
	input.Kind
	schema schemaFunc
}

// catalog stands in for discovery.
type catalog struct {
	input.Kinds
	schemas map[input.Kind]schemaFunc
}

// add leaves a kind that is known already as it is.
func (c *catalog) add(kinds ...storedKind) {
	for _, kind := range kinds {
		if _, isKnown := c.schemas[kind.Kind]; !isKnown {
			c.Kinds, c.schemas[kind.Kind] = append(c.Kinds, kind.Kind), kind.schema
		}
	}
}

// newCatalog knows Kubernetes' kinds and ours, and those of the CRDs among the manifests.
func newCatalog(manifests []*Manifest) (*catalog, error) {
	own, err := ownKinds()
	if err != nil {
		return nil, err
	}
	c := &catalog{schemas: map[input.Kind]schemaFunc{}}
	c.add(slices.Concat(builtInKinds(), own)...)
	// Backwards, so that the later of two CRDs counts.
	for _, m := range slices.Backward(manifests) {
		if m.GroupVersionKind() != crdKind.GroupVersionKind {
			continue
		}
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err := decodeStrictly(m.Object, crd); err != nil {
			return nil, m.Fault(err)
		}
		c.add(customKinds(crd)...)
	}
	return c, nil
}

// guessOthers makes up the kinds that have objects but no CRD in the input. Such a kind is taken to be cluster-scoped
// only if none of its objects has a namespace, although the input gives one to every object that is known to need it.
func (c *catalog) guessOthers(manifests []*Manifest) []storedKind {
	var others []storedKind
	hasNamespace, omitsNamespaces := map[schema.GroupKind]bool{}, false
	for _, m := range manifests {
		name := m.GroupVersionKind()
		if known, found := c.find(name); found {
			omitsNamespaces = omitsNamespaces || known.Namespaced && m.GetNamespace() == ""
			continue
		}
		hasNamespace[name.GroupKind()] = hasNamespace[name.GroupKind()] || m.GetNamespace() != ""
		if c.mayGuess(name) {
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
func (c *catalog) mayGuess(name schema.GroupVersionKind) bool {
	_, hasOtherVersion := c.Find(name.GroupKind().WithVersion(""))
	return !hasOtherVersion && strings.Contains(name.Group, ".") && name.Group != v1alpha1.GroupName && name.Group != virtual.GroupName
}

// find wants the exact version, since a manifest must give one.
func (c *catalog) find(name schema.GroupVersionKind) (input.Kind, bool) {
	kind, found := c.Find(name)
	return kind, found && name.Version != ""
}

// unknown says what is wrong with a name that find does not know.
func (c *catalog) unknown(name schema.GroupVersionKind) error {
	if name.Group == virtual.GroupName {
		return errors.New("a virtual object is never stored; give its definition instead")
	}
	for _, kind := range c.Kinds {
		if strings.EqualFold(kind.Kind, name.Kind) {
			return fmt.Errorf("no such kind in %s; did you mean apiVersion: %s, kind: %s?", name.GroupVersion(), kind.GroupVersion(), kind.Kind)
		}
	}
	return fmt.Errorf("no such kind in %s", name.GroupVersion())
}
