package plugin

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubemirage/kubemirage/internal/volume"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

// The exit codes of a shell for a command that it cannot start.
const (
	exitCannotRun = 126
	exitNotFound  = 127
)

func newExec(cluster *cluster) *cobra.Command {
	return &cobra.Command{
		Use:   "exec KIND/NAME -- COMMAND [ARG...]",
		Short: "Run a command with a virtual object's data as its environment",
		Long: `Run a command with a virtual object's data as its environment.

Each key becomes a variable, and wins over an inherited one. The object is read
once; if it is not served, the command is not run. The command takes the place of
this process, so it gets the signals and gives the exit code.`,
		Example: `  # Run a migration with the credentials of a VirtualSecret
  kubectl mirage exec vsecret/database -n team-a -- ./migrate up

  # Use a variable in the arguments
  kubectl mirage exec vsecret/database -- sh -c 'psql "$DATABASE_URL"'`,
		DisableFlagsInUseLine: true,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 1 || len(args) < 2 {
				return usageError(cmd, "expected: "+cmd.UseLine())
			}
			return nil
		},
		ValidArgsFunction: cluster.completeTarget(cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)),
		RunE: func(cmd *cobra.Command, args []string) error {
			// The caller's PATH finds the command, not one in the data.
			program, err := exec.LookPath(args[1])
			if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
				return &exitError{exitNotFound, err}
			} else if err != nil {
				return &exitError{exitCannotRun, err}
			}
			target, err := cluster.target(args[0])
			if err != nil {
				return err
			}
			object, err := target.get(cmd.Context())
			if err != nil {
				return err
			}
			variables, err := environment(os.Environ(), object)
			if err != nil {
				return fmt.Errorf("%s: %w", target, err)
			}
			return replaceProcess(program, args[1:], variables)
		},
	}
}

// environment adds an object's data to the inherited variables as envFrom does, which leaves binaryData out.
func environment(inherited []string, object runtime.Object) ([]string, error) {
	if configMap, ok := object.(*virtual.VirtualConfigMap); ok {
		object = &virtual.VirtualConfigMap{Data: configMap.Data}
	}
	values, err := volume.Files(object)
	if err != nil {
		return nil, err
	}
	variables := slices.DeleteFunc(slices.Clone(inherited), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		_, replaced := values[name]
		return replaced
	})
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if len(validation.IsRelaxedEnvVarName(name)) > 0 {
			return nil, fmt.Errorf("the key %q cannot name a variable, which takes printable ASCII other than =", name)
		}
		if bytes.IndexByte(values[name], 0) >= 0 {
			return nil, fmt.Errorf("the key %q holds a NUL byte, which no variable can; leave it out with keys, or use mount", name)
		}
		variables = append(variables, name+"="+string(values[name]))
	}
	return variables, nil
}
