package plugin

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/kubemirage/kubemirage/internal/controller/leader"
	"github.com/kubemirage/kubemirage/internal/plugin/uninstall"
)

type uninstallOptions struct {
	yes, dryRun, keepDefinitions bool
	timeout                      time.Duration
}

func newUninstall(cluster *cluster) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove kubemirage from the cluster, and leave every copy in place",
		Long: `Remove kubemirage from the cluster, and leave every copy in place.

It lists what it will do, and asks. It then unregisters the APIServices, stops the
server, releases the copies from their definitions, deletes the CRDs with all
definitions, and deletes the rest of the installation, unless that is Helm's.

It works while the server is down, and a run that was interrupted is finished by
another. First stop Argo CD or Flux from installing kubemirage, without pruning.`,
		Example: `  # Only list what would be done
  kubectl mirage uninstall --dry-run

  # Keep the definitions, so that a later installation carries on with the copies
  kubectl mirage uninstall --keep-definitions --yes`,
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	o := &uninstallOptions{}
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "Do not ask")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "List what would be done, and check that you may do it")
	cmd.Flags().BoolVar(&o.keepDefinitions, "keep-definitions", false, "Keep the CRDs, the definitions, the admission policies and the marks on copies")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 2*time.Minute, "How long to wait for the server to stop, and for each CRD to go")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if o.timeout < leader.LeaseDuration+5*time.Second {
			return usageError(cmd, fmt.Sprintf("--timeout must be at least %s", leader.LeaseDuration+5*time.Second))
		}
		return o.run(cmd, cluster)
	}
	return cmd
}

func (o *uninstallOptions) run(cmd *cobra.Command, cluster *cluster) error {
	config, err := cluster.flags.ToRESTConfig()
	if err != nil {
		return err
	}
	client, err := cluster.client()
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	plan, err := uninstall.NewPlan(cmd.Context(), client, o.keepDefinitions)
	if err != nil {
		return fmt.Errorf("%w; nothing was changed", err)
	}
	warn(cmd, plan.Warnings...)
	if plan.IsEmpty() {
		return printText(out, "There is nothing to remove from the cluster at "+config.Host+".\n"+plan.Remainder())
	}
	if err := printText(out, "In the cluster at "+config.Host+":\n"+plan.Text()+"\n"); err != nil {
		return err
	}
	if err := plan.DryRun(cmd.Context()); err != nil {
		return fmt.Errorf("%w; nothing was changed", err)
	}
	if o.dryRun {
		return printText(out, "This was a dry run. After a real one:\n"+plan.Remainder())
	}
	if !o.yes {
		if file, ok := cmd.InOrStdin().(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
			return errors.New("there is no terminal to ask on, so nothing was changed; give --yes to go ahead")
		}
		if !confirm(cmd.InOrStdin(), cmd.ErrOrStderr()) {
			return errors.New("the answer was not yes, so nothing was changed")
		}
	}
	if err := plan.Run(cmd.Context(), o.timeout, func(step string) { fmt.Fprintln(out, step) }); err != nil {
		return fmt.Errorf("%w\nNo copy is lost. Run the command again to carry on", err)
	}
	return printText(out, "Done.\n"+plan.Remainder())
}

func confirm(in io.Reader, prompt io.Writer) bool {
	fmt.Fprint(prompt, "Go ahead? Type yes: ")
	answer, err := bufio.NewReader(in).ReadString('\n')
	return err == nil && strings.EqualFold(strings.TrimSpace(answer), "yes")
}
