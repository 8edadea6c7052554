package plugin

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/offline"
	"github.com/kubemirage/kubemirage/internal/plugin/dependents"
	"github.com/kubemirage/kubemirage/internal/plugin/live"
	"github.com/kubemirage/kubemirage/internal/plugin/phrase"
)

func newWho(cluster *cluster) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "who KIND/NAME",
		Short: "Show which definitions, namespaces, copies and Pods depend on a source",
		Long: `Show which definitions, namespaces, copies and mounting Pods depend on a source.

The source is any object, stored or virtual, and need not exist. It is followed
through selectors, searches, owners, chains and copies, by resolving the
definitions with your own rights. What those rights hide is named on standard
error. No value is shown, and the server need not be running.`,
		Example: `  # Before rotating or deleting a Secret
  kubectl mirage who secret/regcred -n platform

  # Every namespace, however many
  kubectl mirage who configmap/base -n platform --limit 0

  # As a picture
  kubectl mirage who vcm/app-config -n team-a -o dot | dot -Tsvg > app-config.svg`,
		Args:              takes(1, 1),
		ValidArgsFunction: cluster.completeSource,
	}
	output := addOutputFlag(cmd, outputTree, outputDot)
	limit := cmd.Flags().Uint16("limit", 20, "The most definitions or namespaces in one branch of the tree; 0 shows all")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		source, err := cluster.source(cmd, args[0])
		if err != nil {
			return err
		}
		graph := dependents.Find(source.snapshot, source.Key)
		graph.AddMounts(mountsIn(cmd, source.client, graph.Namespaces()))
		warn(cmd, hiddenWarnings(source.snapshot)...)
		warn(cmd, graph.Warnings()...)
		if !source.isVirtual {
			warnOfReplication(cmd, source.snapshot, source.Key)
		}
		if output.chosen == outputDot {
			return printText(cmd.OutOrStdout(), graph.Dot())
		}
		return printText(cmd.OutOrStdout(), graph.Tree(int(*limit)))
	}
	return cmd
}

// mountsIn warns if it cannot find all.
func mountsIn(cmd *cobra.Command, client *live.Client, namespaces sets.Set[string]) offline.Mounts {
	mounts, err := client.Mounts(cmd.Context(), namespaces)
	if err != nil {
		warn(cmd, "Pods that mount virtual objects may be left out: "+err.Error())
	}
	return mounts
}

// warnOfReplication warns of another tool's annotations: the server makes definitions of them, which no client can list.
func warnOfReplication(cmd *cobra.Command, s *offline.Snapshot, key offline.Key) {
	meta, _ := s.Sources.Meta(key)
	if meta == nil {
		return
	}
	for annotation := range meta.Annotations {
		if input.IsInstruction(annotation) {
			warn(cmd, key.String()+" has annotations of kubernetes-replicator or reflector, which are not followed; kubectl mirage migrate lists their copies")
			return
		}
	}
}

// hiddenWarnings say which definitions and namespaces are left out of any answer.
func hiddenWarnings(s *offline.Snapshot) (warnings []string) {
	only := func(err error, what string, names []string) {
		if err != nil && len(names) == 0 {
			warnings = append(warnings, err.Error()+", so none is considered")
		} else if err != nil {
			warnings = append(warnings, err.Error()+", so only "+what+phrase.List(names, 10)+" can be considered")
		}
	}
	only(s.Hidden.ClusterProjections, "", nil)
	only(s.Hidden.Projections, "those in ", slices.Sorted(maps.Keys(s.Hidden.Listed)))
	only(s.Hidden.Namespaces, "", slices.Sorted(maps.Keys(s.Namespaces)))
	return warnings
}
