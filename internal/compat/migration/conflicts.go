package migration

import (
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// storedDefinitions holds Projections and ClusterProjections by the name of their virtual object.
type storedDefinitions map[string][]*resolve.Definition

func indexDefinitions(definitions []*resolve.Definition) storedDefinitions {
	index := storedDefinitions{}
	for _, d := range definitions {
		index[d.VirtualName] = append(index[d.VirtualName], d)
	}
	return index
}

// nameConflict says which stored definition keeps a translated one from writing in a namespace.
// It is empty if none does, or if that one takes the copy over for the same source.
func (x storedDefinitions) nameConflict(translated *resolve.Definition, namespace *input.Namespace) string {
	winner := translated
	for _, d := range x[translated.VirtualName] {
		if d.VirtualKind == translated.VirtualKind && d.Targets(namespace) && resolve.ComparePrecedence(d, winner) < 0 {
			winner = d
		}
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
