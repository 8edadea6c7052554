package engine

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
)

// claimIndex holds the definitions by the virtual kind and name that they claim.
type claimIndex map[schema.GroupKind]map[string]competitors

// competitors are the definitions that claim one kind and name: Projections by namespace, and
// ClusterProjections under the empty one. Each list is in order of precedence.
type competitors map[string][]*definition

func (x claimIndex) of(spec *resolve.Definition) competitors {
	return x[spec.VirtualKind][spec.VirtualName]
}

func (x claimIndex) add(d *definition) {
	kind, name := d.spec.VirtualKind, d.spec.VirtualName
	if x[kind] == nil {
		x[kind] = map[string]competitors{}
	}
	if x[kind][name] == nil {
		x[kind][name] = competitors{}
	}
	insertByPrecedence(x[kind][name], d)
}

func (x claimIndex) remove(d *definition) {
	kind, name := d.spec.VirtualKind, d.spec.VirtualName
	removeFromNamespace(x[kind][name], d)
	if len(x[kind][name]) == 0 {
		delete(x[kind], name)
	}
	if len(x[kind]) == 0 {
		delete(x, kind)
	}
}

func insertByPrecedence(byNamespace map[string][]*definition, d *definition) {
	list := byNamespace[d.key.Namespace]
	i, _ := slices.BinarySearchFunc(list, d, func(a, b *definition) int { return resolve.ComparePrecedence(a.spec, b.spec) })
	byNamespace[d.key.Namespace] = slices.Insert(list, i, d)
}

func removeFromNamespace(byNamespace map[string][]*definition, d *definition) {
	namespace := d.key.Namespace
	byNamespace[namespace] = slices.DeleteFunc(byNamespace[namespace], func(other *definition) bool { return other == d })
	if len(byNamespace[namespace]) == 0 {
		delete(byNamespace, namespace)
	}
}

// winner is the definition that holds the name in a namespace. It is nil if there is none, or no such namespace.
func (c competitors) winner(namespace *input.Namespace) *definition {
	if namespace == nil {
		return nil
	}
	local := c[namespace.Name]
	for _, d := range c[""] {
		if len(local) > 0 && resolve.ComparePrecedence(local[0].spec, d.spec) < 0 {
			break
		}
		if d.spec.Targets(namespace) {
			return d
		}
	}
	if len(local) > 0 {
		return local[0]
	}
	return nil
}

func (c competitors) all() []*definition { return slices.Concat(slices.Collect(maps.Values(c))...) }
