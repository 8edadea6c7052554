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
		r.visitNode(r.root, make(document.Pointer, 0, document.MaxDepth), map[int][]int{}, visit)
	}
}

// visitNode visits the leaves of n. above maps an origin to the origins that it overrode in the nodes
// above n. Those count only for the leaves that the same origin set.
func (r *Result) visitNode(n *node, path document.Pointer, above map[int][]int, visit func(Field)) {
	if !n.isOpen() || n.isLeaf() {
		others := slices.DeleteFunc(slices.Concat(above[n.origin], n.overrode), func(origin int) bool { return origin == n.origin })
		field := Field{path, n.origin, r.inMergeOrder(others)}
		if n.isOpen() {
			visit(field)
		} else {
			visitValue(n.value, field, visit)
		}
		return
	}
	if len(n.overrode) > 0 {
		above = maps.Clone(above)
		above[n.origin] = r.inMergeOrder(slices.Concat(above[n.origin], n.overrode))
	}
	for i, child := range n.ordered {
		if !child.removed {
			r.visitNode(child, append(path, n.segment(i)), above, visit)
		}
	}
}

func visitValue(v *document.Value, field Field, visit func(Field)) {
	if len(v.Members()) == 0 {
		visit(field)
	}
	for _, member := range v.Members() {
		visitValue(member.Value, Field{append(field.Path, member.Key), field.Origin, field.Overrode}, visit)
	}
}

// isLeaf reports whether an open node has no children left.
func (n *node) isLeaf() bool {
	return !slices.ContainsFunc(n.ordered, func(child *node) bool { return !child.removed })
}
