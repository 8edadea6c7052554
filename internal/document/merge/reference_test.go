package merge

import (
	"maps"
	"reflect"
	"slices"
)

// reference is the merge rules written as plainly as possible, on Go values.
type reference struct {
	Options
	failed bool
}

// removed stands where a null removed a key, until the end.
type removed struct{}

func (r *reference) merge(a, b any) any {
	if a == (removed{}) {
		a = nil
	}
	aMap, aIsMap := a.(map[string]any)
	bMap, bIsMap := b.(map[string]any)
	if aIsMap && bIsMap {
		merged := maps.Clone(aMap)
		for key, value := range bMap {
			if earlier, both := aMap[key]; !both {
				merged[key] = value
			} else if merged[key] = r.merge(earlier, value); merged[key] == nil && r.Nulls == Remove && (earlier != nil || value != nil) {
				merged[key] = removed{}
			}
		}
		return merged
	}
	aList, aIsList := a.([]any)
	bList, bIsList := b.([]any)
	if aIsList && bIsList {
		if joined, ok := r.join(aList, bList); ok {
			return joined
		}
	}
	isEmpty := func(v any) bool {
		return slices.ContainsFunc([]any{nil, false, int64(0), "", []any{}}, func(e any) bool { return reflect.DeepEqual(e, v) })
	}
	r.failed = r.failed || r.Types == Strict && a != nil && b != nil && reflect.TypeOf(a) != reflect.TypeOf(b)
	switch {
	case r.EmptyValues == Skip && isEmpty(a) && !isEmpty(b):
		return b
	case r.EmptyValues == Skip && isEmpty(b) && !isEmpty(a), r.OnConflict == FirstWins:
		return a
	}
	r.failed = r.failed || r.OnConflict == Fail && !reflect.DeepEqual(withoutRemoved(a), b)
	return b
}

func (r *reference) join(a, b []any) ([]any, bool) {
	nameOf := func(item any) any {
		entries, _ := withoutRemoved(item).(map[string]any)
		return entries["name"]
	}
	joined, all := append([]any{}, a...), append(append([]any{}, a...), b...)
	switch r.Lists {
	case Append:
		return all, true
	case Union:
		joined = []any{}
		for _, item := range all {
			if !slices.ContainsFunc(joined, func(other any) bool { return reflect.DeepEqual(item, other) }) {
				joined = append(joined, item)
			}
		}
		return joined, true
	case ByIndex, ByKey:
		if r.Lists == ByKey && slices.ContainsFunc(all, func(item any) bool { return nameOf(item) == nil }) {
			return nil, false
		}
		taken := map[int]bool{}
	items:
		for _, item := range b {
			for i := range a {
				if !taken[i] && (r.Lists == ByIndex || reflect.DeepEqual(nameOf(a[i]), nameOf(item))) {
					taken[i], joined[i] = true, r.merge(a[i], item)
					continue items
				}
			}
			joined = append(joined, item)
		}
		return joined, true
	default:
		return nil, false
	}
}

func withoutRemoved(value any) any {
	switch value := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for key, member := range value {
			if member != (removed{}) {
				kept[key] = withoutRemoved(member)
			}
		}
		return kept
	case []any:
		kept := []any{}
		for _, item := range value {
			kept = append(kept, withoutRemoved(item))
		}
		return kept
	}
	return value
}
