package source

import (
	"slices"
	"strings"

	"github.com/kubemirage/kubemirage/internal/model/input"
)

// metaIndex holds each namespace's objects, sorted by name. Most namespaces have a few, for which a map would take several times the memory.
type metaIndex map[string][]*input.Meta

func (x metaIndex) search(namespace, name string) (int, bool) {
	return slices.BinarySearchFunc(x[namespace], name, func(meta *input.Meta, name string) int { return strings.Compare(meta.Name, name) })
}

// get returns nil if there is no such object.
func (x metaIndex) get(namespace, name string) *input.Meta {
	if i, found := x.search(namespace, name); found {
		return x[namespace][i]
	}
	return nil
}

func (x metaIndex) put(meta *input.Meta) {
	if i, found := x.search(meta.Namespace, meta.Name); found {
		x[meta.Namespace][i] = meta
	} else {
		x[meta.Namespace] = slices.Insert(x[meta.Namespace], i, meta)
	}
}

func (x metaIndex) remove(namespace, name string) {
	if i, found := x.search(namespace, name); found {
		x[namespace] = slices.Delete(x[namespace], i, i+1)
	}
	if len(x[namespace]) == 0 {
		delete(x, namespace)
	}
}

// appendMatches keeps the order of names.
func (x metaIndex) appendMatches(found []*input.Meta, namespace string, query input.Query) []*input.Meta {
	candidates := x[namespace]
	if query.Name != "" && !query.OrAlias {
		candidates = []*input.Meta{x.get(namespace, query.Name)}
	}
	for _, meta := range candidates {
		if meta != nil && query.Matches(meta) {
			found = append(found, meta)
		}
	}
	return found
}
