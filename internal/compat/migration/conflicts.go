package migration

import (
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/offline"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// nameConflict says which stored definition keeps a translated one from writing in a namespace.
// It is empty if none does, or if that one takes the copy over for the same source.
func nameConflict(stored *offline.Snapshot, translated *resolve.Definition, namespace *input.Namespace) string {
	winner := translated
	claims := stored.ClaimsAt(offline.Claim{Definition: translated, Namespace: namespace}.Key())
	if len(claims) > 0 && resolve.ComparePrecedence(claims[0].Definition, translated) < 0 {
		winner = claims[0].Definition
	}
	if takesOver(winner, translated) {
		return ""
	}
	return v1alpha1.ReasonNameConflict + ": " + winner.String() + " has the name, and comes first"
}

// takesOver reports whether a definition writes the copy that a translated one stands for.
func takesOver(d, translated *resolve.Definition) bool {
	own, isSole := d.SoleSource()
	source, _ := translated.SoleSource()
	return isSole && own == source && d.Copy.Name == translated.Copy.Name && d.Migrates() && (translated.Pulls() || !d.Pulls())
}
