package migration

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubemirage/kubemirage/internal/compat/translate"
)

// lostLabels has a note on the labels that a push takes from a copy, and one on those that it gives another value.
// A takeover removes no annotation, and a pull no label.
func lostLabels(target, source *entry) (notes []string) {
	before, after := target.object.GetLabels(), translate.Labels(target.object, source.annotated.PushedLabels(), false)
	var removed, replaced []string
	for _, key := range slices.Sorted(maps.Keys(before)) {
		if value, stays := after[key]; !stays {
			removed = append(removed, key)
		} else if value != before[key] {
			replaced = append(replaced, key)
		}
	}
	if len(removed) > 0 {
		notes = append(notes, "removes labels: "+strings.Join(removed, ", "))
	}
	if len(replaced) > 0 {
		notes = append(notes, "overwrites labels: "+strings.Join(replaced, ", "))
	}
	return notes
}
