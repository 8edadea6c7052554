package engine

import (
	"slices"
	"strings"

	"github.com/kubemirage/kubemirage/internal/model/input"
)

// namespaceTable gives each namespace a small number, its index, so that a ClusterProjection needs
// one word per namespace and no map.
type namespaceTable struct {
	indexes map[string]int
	byIndex []*input.Namespace // nil where free
	free    []int
	// sorted has the indexes in use by name, the order in which the store wants its updates.
	sorted []int
}

func (t *namespaceTable) rank(name string) int {
	i, _ := slices.BinarySearchFunc(t.sorted, name, func(index int, name string) int { return strings.Compare(t.byIndex[index].Name, name) })
	return i
}

func (t *namespaceTable) get(name string) (namespace *input.Namespace, index int) {
	index, known := t.indexes[name]
	if !known {
		return nil, 0
	}
	return t.byIndex[index], index
}

func (t *namespaceTable) set(namespace *input.Namespace) {
	index, known := t.indexes[namespace.Name]
	switch {
	case known:
	case len(t.free) > 0:
		index, t.free = t.free[len(t.free)-1], t.free[:len(t.free)-1]
	default:
		index, t.byIndex = len(t.byIndex), append(t.byIndex, nil)
	}
	if !known {
		t.sorted = slices.Insert(t.sorted, t.rank(namespace.Name), index)
	}
	t.indexes[namespace.Name], t.byIndex[index] = index, namespace
}

func (t *namespaceTable) remove(name string) {
	index, rank := t.indexes[name], t.rank(name)
	t.sorted = slices.Delete(t.sorted, rank, rank+1)
	delete(t.indexes, name)
	t.byIndex[index], t.free = nil, append(t.free, index)
}
