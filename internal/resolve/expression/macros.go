package expression

import (
	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
)

// optionalMacros replace cel-go's, which write their target out twice. A chain of thirty of those
// is a short expression that the parser expands until it runs out of memory.
func optionalMacros() cel.EnvOption {
	return cel.Macros(optionalMacro("optMap", true), optionalMacro("optFlatMap", false))
}

// optionalMacro expands target.name(variable, body).
func optionalMacro(name string, wrapsBody bool) cel.Macro {
	const optional = "@optional"
	return cel.ReceiverMacro(name, 2, func(f cel.MacroExprFactory, target ast.Expr, args []ast.Expr) (ast.Expr, *cel.Error) {
		if args[0].Kind() != ast.IdentKind {
			return nil, f.NewError(args[0].ID(), name+"() needs a variable's name as its first argument")
		}
		present := bind(f, args[0].AsIdent(), f.NewMemberCall("value", f.NewIdent(optional)), args[1])
		if wrapsBody {
			present = f.NewCall("optional.of", present)
		}
		return bind(f, optional, target,
			f.NewCall(operators.Conditional, f.NewMemberCall("hasValue", f.NewIdent(optional)), present, f.NewCall("optional.none"))), nil
	})
}

// bind gives value a name within body, by a loop over that one item. cel-go binds through the accumulator
// instead, but + changes an accumulator in place, so an empty list could be made to contain itself.
func bind(f cel.MacroExprFactory, name string, value, body ast.Expr) ast.Expr {
	const result = "@bound"
	return f.NewComprehension(f.NewList(value), name, result, f.NewLiteral(types.NullValue), f.NewLiteral(types.True), body, f.NewIdent(result))
}
