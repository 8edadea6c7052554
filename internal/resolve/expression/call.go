package expression

import (
	"fmt"
	"strings"

	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
)

// meteredCall charges the meter for a function call, and then makes the call.
type meteredCall struct {
	id       int64
	function string
	args     []interpreter.InterpretableV2
	overload *functions.Overload
}

func (e *environment) meterCalls(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, ok := node.(interpreter.InterpretableCall)
	if !ok {
		return node, nil
	}
	overload := e.overloads[call.OverloadID()]
	if overload == nil || call.Function() == operators.Equals || call.Function() == operators.NotEquals {
		overload = e.overloads[call.Function()]
	}
	if overload == nil {
		return nil, fmt.Errorf("the function %s is not available", call.Function())
	}
	return &meteredCall{id: call.ID(), function: call.Function(), args: call.Args(), overload: overload}, nil
}

func (c *meteredCall) ID() int64 { return c.id }

func (c *meteredCall) Eval(variables interpreter.Activation) ref.Val {
	return c.Exec(interpreter.AsFrame(variables))
}

func (c *meteredCall) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	args := make([]ref.Val, len(c.args))
	for i, arg := range c.args {
		if args[i] = arg.Exec(frame); !c.overload.NonStrict && types.IsUnknownOrError(args[i]) {
			return args[i]
		}
	}
	found, _ := frame.ResolveName(meterVariable)
	m := found.(*meter)

	switch c.function {
	case "findAll":
		return c.findAll(m, args)
	case mapInsertFunction:
		// If several keys are duplicates, every replica must name the same one in its error.
		args[1] = inKeyOrder(args[1])
	}
	m.chargeCall(c.function, args)
	result := c.invoke(args)
	switch c.function {
	case operators.Add:
		return copyList(result)
	case "getQuery":
		m.chargeDeep(result)
	}
	return result
}

func (c *meteredCall) invoke(args []ref.Val) ref.Val {
	switch overload := c.overload; {
	case overload.OperandTrait != 0 && !args[0].Type().HasTrait(overload.OperandTrait):
	case len(args) == 1 && overload.Unary != nil:
		return overload.Unary(args[0])
	case len(args) == 2 && overload.Binary != nil:
		return overload.Binary(args[0], args[1])
	case overload.Function != nil:
		return overload.Function(args...)
	}
	return types.NewErr("no such overload: %s", c.function)
}

// findAll may scan the rest of the text for each match, so it asks for no more matches than the budget allows.
func (c *meteredCall) findAll(m *meter, args []ref.Val) ref.Val {
	text, isText := args[0].(types.String)
	pattern, isPattern := args[1].(types.String)
	wanted, isCount := types.Int(-1), true
	if len(args) == 3 {
		wanted, isCount = args[2].(types.Int)
	}
	if !isText || !isPattern || !isCount {
		return types.NewErr("no such overload: %s", c.function)
	}
	// Unlike find and matches, findAll copies the positions of all groups at each step. Every 50 groups
	// count as one more pass over the text, and the 100 stands for the memory that holds the positions.
	passes := strings.Count(string(pattern), "(") / 50
	scan := m.chargeRegex(string(pattern), len(text)+passes*(len(text)+100))
	if affordable := types.Int(m.remaining/scan + 1); wanted < 0 || wanted > affordable {
		wanted = affordable
	}
	base, _ := baseEnvironment()
	matches := base.overloads["string_find_all_string_int"].Function(text, pattern, wanted)
	m.charge(shallowCost(matches) * scan)
	return matches
}

// copyList copies the result of list + list. CEL keeps that as a tree, which is slower to read with each
// further +.
func copyList(value ref.Val) ref.Val {
	list, isList := value.(traits.Lister)
	if _, isAccumulator := value.(traits.MutableLister); !isList || isAccumulator {
		return value
	}
	items := make([]ref.Val, 0, shallowCost(list))
	for each := list.Iterator(); each.HasNext() == types.True; {
		items = append(items, each.Next())
	}
	return types.NewRefValList(types.DefaultTypeAdapter, items)
}
