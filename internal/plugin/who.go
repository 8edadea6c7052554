package plugin

import (
	"github.com/spf13/cobra"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/offline/snapshot"
	"github.com/kubemirage/kubemirage/internal/plugin/dependents"
)

func newWho(cluster *cluster) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "who KIND/NAME",
		Short: "Show which definitions, namespaces and copies depend on a source",
		Long: `Show which definitions, namespaces and copies depend on a source.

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
		graph := dependents.Find(source.snapshot, source.Place)
		warn(cmd, source.snapshot.Warnings()...)
		warn(cmd, graph.Warnings()...)
		if !source.isVirtual {
			warnOfReplication(cmd, source.snapshot, source.Place)
		}
		if output.chosen == outputDot {
			return printText(cmd.OutOrStdout(), graph.Dot())
		}
		return printText(cmd.OutOrStdout(), graph.Tree(int(*limit)))
	}
	return cmd
}

// warnOfReplication is for the definitions that the server makes of annotations, which no client can list.
func warnOfReplication(cmd *cobra.Command, s *snapshot.Snapshot, at snapshot.Place) {
	meta, _ := s.Meta(at)
	if meta == nil {
		return
	}
	for key := range meta.Annotations {
		if input.IsInstruction(key) {
			warn(cmd, at.String()+" has annotations of kubernetes-replicator or reflector, which are not followed; kubectl mirage migrate lists their copies")
			return
		}
	}
}
