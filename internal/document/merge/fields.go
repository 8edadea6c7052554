package merge

import (
	"maps"
	"slices"

	"github.com/kubemirage/kubemirage/internal/document"
)

// Field says where one leaf of the result came from.
type Field struct {
	Path   document.Pointer
	Origin int
	// Overrode are the other origins that gave a value there, earlier first.
	// Fields may share this slice.
	Overrode []int
}

// VisitFields visits every leaf of the result, in order. A leaf is a scalar, an
// empty map, a list that was taken whole from one source, or a file that was not
// parsed. A field's Path holds only during the call.
func (r *Result) VisitFields(visit func(Field)) {
	if !r.root.isLeaf() {
		(&fieldLister{r, visit}).node(r.root, make(document.Pointer, 0, document.MaxDepth), nil)
	}
}

type fieldLister struct {
	result *Result
	visit  func(Field)
}

// node lists n. inherited is what the nodes above overrode, which only the
// origin that won there gets the credit for.
func (l *fieldLister) node(n *node, path document.Pointer, inherited map[int][]int) {
	if !n.isOpen() || n.isLeaf() {
		overrode := l.result.inMergeOrder(slices.Concat(inherited[n.origin], n.overrode))
		overrode = slices.DeleteFunc(overrode, func(origin int) bool { return origin == n.origin })
		if len(overrode) == 0 {
			overrode = nil
		}
		if n.isOpen() {
			l.visit(Field{path, n.origin, overrode})
		} else {
			l.value(n.value, Field{path, n.origin, overrode})
		}
		return
	}
	if len(n.overrode) > 0 {
		all := l.result.inMergeOrder(slices.Concat(inherited[n.origin], n.overrode))
		inherited = cloneWith(inherited, n.origin, all)
	}
	for i, child := range n.ordered {
		if !child.removed {
			l.node(child, append(path, n.segment(i)), inherited)
		}
	}
}

func (l *fieldLister) value(v *document.Value, field Field) {
	if len(v.Members()) == 0 {
		l.visit(field)
	}
	for _, member := range v.Members() {
		l.value(member.Value, Field{append(field.Path, member.Key), field.Origin, field.Overrode})
	}
}

// isLeaf reports whether an open node has no children left.
func (n *node) isLeaf() bool {
	return !slices.ContainsFunc(n.ordered, func(child *node) bool { return !child.removed })
}

func cloneWith(inherited map[int][]int, origin int, overrode []int) map[int][]int {
	clone := map[int][]int{}
	maps.Copy(clone, inherited)
	clone[origin] = overrode
	return clone
}
