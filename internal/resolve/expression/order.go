package expression

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// orderedMap iterates in key order. cel-go's own maps iterate in Go's, which differs between replicas.
type orderedMap struct {
	traits.Mapper
	keys []ref.Val
}

func (m orderedMap) Iterator() traits.Iterator {
	return types.NewRefValList(types.DefaultTypeAdapter, m.keys).Iterator()
}

// inKeyOrder returns a map as an orderedMap, and anything else as it is.
func inKeyOrder(value ref.Val) ref.Val {
	entries, isMap := value.(traits.Mapper)
	if !isMap {
		return value
	}
	var keys []ref.Val
	for each := entries.Iterator(); each.HasNext() == types.True; {
		switch key := each.Next(); key.(type) {
		case types.String, types.Int, types.Uint, types.Bool:
			keys = append(keys, key)
		default:
			return types.NewErr("a map's keys must be strings, integers or booleans")
		}
	}
	slices.SortFunc(keys, compareKeys)
	return orderedMap{entries, keys}
}

func compareKeys(a, b ref.Val) int {
	if a.Type() != b.Type() {
		return strings.Compare(a.Type().TypeName(), b.Type().TypeName())
	}
	return int(a.(traits.Comparer).Compare(b).(types.Int))
}
