package offline

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/mark"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/internal/resolve/access"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// Reader is a claim with a source that could lead to some object.
type Reader struct {
	Claim
	Source *v1alpha1.Source
	// AsOwner says that the object could only be an owner of what the source finds.
	AsOwner bool
}

// IsByName reports whether the source spells out the object's name and namespace.
func (r Reader) IsByName() bool { return !r.AsOwner && r.Source.Name != "" && r.Source.Search == nil }

// sourceOf is one source of a definition.
type sourceOf struct {
	definition *resolve.Definition
	source     *v1alpha1.Source
}

// readerIndex has each source under the one namespace that it looks in, or under the empty name if it looks in several.
type readerIndex map[string][]sourceOf

func indexReaders(definitions []*resolve.Definition) readerIndex {
	index := readerIndex{}
	for _, d := range definitions {
		for _, source := range d.Sources() {
			if source.Inline != nil || source.Cluster != "" {
				continue
			}
			namespace := cmp.Or(source.Namespace, d.Namespace)
			if source.Search != nil {
				namespace = ""
			}
			index[namespace] = append(index[namespace], sourceOf{d, &source})
		}
	}
	return index
}

// Readers judges by the specs alone which claims could read an object, and errs towards too many.
// A key with no name is any object there. meta narrows the answer, and may be nil.
func (s *Snapshot) Readers(key Key, meta *input.Meta) (readers []Reader) {
	candidates := slices.Concat(s.readers[""], s.readers[key.Namespace])
	if key.Namespace == "" {
		candidates = nil
		for _, sources := range s.readers {
			candidates = append(candidates, sources...)
		}
	}
	mayBeOwner := key.Kind != input.Secrets.GroupKind() && s.VirtualKind(key.Kind) == nil
	for _, c := range candidates {
		selects := s.maySelect(c.source, key, meta)
		if !selects && !(c.source.Owners && mayBeOwner) {
			continue
		}
		for _, claim := range s.claimsLookingIn(c, key.Namespace) {
			readers = append(readers, Reader{claim, c.source, !selects})
		}
	}
	return readers
}

func (s *Snapshot) claimsLookingIn(c sourceOf, name string) []Claim {
	namespace := s.Namespaces[name]
	switch search := c.source.Search; {
	case search != nil && namespace != nil && s.Hidden.Labels[name] == nil && !access.MatchesNamespace(search, namespace):
		return nil
	case name == "" || search != nil || c.source.Namespace != "":
		return s.ClaimsOf(c.definition)
	case namespace != nil && c.definition.Targets(namespace):
		return []Claim{{c.definition, namespace}}
	}
	return nil
}

func (s *Snapshot) maySelect(source *v1alpha1.Source, key Key, meta *input.Meta) bool {
	if key.Kind != (schema.GroupKind{Group: source.Group, Kind: cmp.Or(source.Kind, input.ConfigMaps.Kind)}) {
		return false
	}
	if meta != nil && (source.Selector != nil || source.Search != nil) {
		if _, isCopy := mark.Read(meta.Namespace, meta.Name, meta.Annotations); isCopy {
			return false
		}
	}
	switch {
	case source.Selector != nil:
		return meta == nil || matchesLabels(source.Selector, meta.Labels)
	case source.Name == "" || key.Name == "" || source.Name == key.Name:
		return true
	}
	return source.Search != nil && s.mayHaveAlias(key, meta, source.Name)
}

func matchesLabels(selector *v1alpha1.LabelSelector, labels map[string]string) bool {
	return len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 ||
		access.MatchesNamespace(&v1alpha1.NamespaceMatch{Selector: selector}, &input.Namespace{Labels: labels})
}

func (s *Snapshot) mayHaveAlias(key Key, meta *input.Meta, alias string) bool {
	if meta == nil && s.VirtualKind(key.Kind) == nil || meta != nil && meta.Alias() == alias {
		return true
	}
	shares, err := s.Sources.Shares(key.Namespace)
	return err != nil || slices.ContainsFunc(shares, func(share *v1alpha1.Share) bool {
		return share.Spec.Alias == alias && share.Spec.Source.Name == key.Name
	})
}
