package expression

import (
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
)

// These functions cannot be written in an expression. They turn work that is not a call into one,
// so that the meter sees it.
const (
	// rangeFunction gives a loop its items, those of a map in key order.
	rangeFunction = "@range"
	// stepFunction charges for one iteration of a loop.
	stepFunction = "@step"
	// chargeFunction charges for a value that is hashed, or that an error would quote.
	chargeFunction = "@charge"
)

func instrument(tree *ast.AST, variables map[string]bool) {
	var nodes []ast.Expr
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(node ast.Expr) { nodes = append(nodes, node) }))
	r := rewriter{ExprFactory: ast.NewExprFactory(), lastID: ast.MaxID(tree)}
	for _, node := range nodes {
		switch node.Kind() {
		case ast.IdentKind:
			if variables[node.AsIdent()] {
				// Otherwise a.b.c is first looked up as a variable of that whole name.
				tree.SetReference(node.ID(), ast.NewIdentReference(node.AsIdent(), nil))
			}
		case ast.ComprehensionKind:
			r.loop(node)
		case ast.CallKind:
			if call := node.AsCall(); call.FunctionName() == operators.Index || call.FunctionName() == operators.OptIndex {
				r.chargeFor(call.Args()[1])
			}
		case ast.ListKind:
			for _, index := range node.AsList().OptionalIndices() {
				r.chargeFor(node.AsList().Elements()[index])
			}
		case ast.MapKind:
			for _, entry := range node.AsMap().Entries() {
				r.chargeFor(entry.AsMapEntry().Key())
				if entry.AsMapEntry().IsOptional() {
					r.chargeFor(entry.AsMapEntry().Value())
				}
			}
		}
	}
}

type rewriter struct {
	ast.ExprFactory
	lastID int64
}

func (r *rewriter) nextID() int64 {
	r.lastID++
	return r.lastID
}

func (r *rewriter) call(function string, args ...ast.Expr) ast.Expr {
	return r.NewCall(r.nextID(), function, args...)
}

func (r *rewriter) chargeFor(node ast.Expr) {
	if node.Kind() != ast.LiteralKind {
		inner := r.NewUnspecifiedExpr(r.nextID())
		inner.SetKindCase(node)
		node.SetKindCase(r.call(chargeFunction, inner))
	}
}

func (r *rewriter) loop(node ast.Expr) {
	loop := node.AsComprehension()
	iterationCost := r.NewLiteral(r.nextID(), types.Int(staticCost(loop.LoopStep())))
	node.SetKindCase(r.NewComprehensionTwoVar(node.ID(),
		r.call(rangeFunction, loop.IterRange()), loop.IterVar(), loop.IterVar2(),
		loop.AccuVar(), loop.AccuInit(),
		r.call(stepFunction, iterationCost, loop.LoopCondition()), loop.LoopStep(), loop.Result()))
}

// staticCost is one for each node, and more for long literals and field names.
func staticCost(root ast.Expr) int {
	cost := 0
	ast.PostOrderVisit(root, ast.NewExprVisitor(func(node ast.Expr) {
		cost++
		switch node.Kind() {
		case ast.LiteralKind:
			cost += shallowCost(node.AsLiteral())
		case ast.SelectKind:
			cost += len(node.AsSelect().FieldName()) / bytesPerUnit
		case ast.MapKind, ast.ComprehensionKind:
			cost += allocationCost
		}
	}))
	return cost
}
