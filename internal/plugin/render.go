package plugin

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubemirage/kubemirage/internal/document"
	"github.com/kubemirage/kubemirage/internal/document/format"
	"github.com/kubemirage/kubemirage/internal/offline"
	"github.com/kubemirage/kubemirage/internal/offline/load"
	"github.com/kubemirage/kubemirage/internal/resolve"
)

func newRender(namespace *string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render -f FILE|DIR|-",
		Short: "Print the virtual objects that some manifests would give, with no cluster",
		Long: `Print the virtual objects that some manifests would give, with no cluster.

The manifests hold the definitions and all that they read. They are validated
and defaulted as at kubectl apply, and resolved by the server's own code, in the
namespaces that they declare or use. With -n, only that namespace is printed, and
objects that name none go there.

Each object that fails is reported on standard error, the rest are printed, and
the exit code is 1. The output holds the data of VirtualSecrets.`,
		Example: `  # Every virtual object that a directory of manifests defines
  kubectl mirage render -f config/

  # What one namespace would get from a kustomization, as JSON
  kubectl kustomize overlays/prod | kubectl mirage render -f - -n team-a -o json

  # A new definition against live sources
  kubectl get configmaps -n platform -o yaml | kubectl mirage render -f - -f app-config.yaml -n team-a`,
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	files, output := addFileFlags(cmd), addOutputFlag(cmd, outputYAML, outputJSON)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if faults := validation.IsDNS1123Label(*namespace); *namespace != "" && len(faults) > 0 {
			return fmt.Errorf("invalid namespace %q: %s", *namespace, strings.Join(faults, "; "))
		}
		read, err := files.read(cmd)
		if err != nil {
			return err
		}
		objects, failed, err := renderFiles(read, *namespace, cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		if err := printList(cmd.OutOrStdout(), output.chosen, objects); err != nil {
			return err
		}
		if failed {
			return &exitError{code: 1}
		}
		return nil
	}
	return cmd
}

func renderFiles(files []load.File, namespace string, report io.Writer) (objects []map[string]any, failed bool, err error) {
	cluster, warnings, err := load.Cluster(namespace, files...)
	if err != nil {
		return nil, false, err
	}
	// Hashes are not printed, so they need no key.
	evaluations, err := offline.New(cluster).EvaluateAll(resolve.NewResolver(nil), namespace)
	if err != nil {
		return nil, false, err
	}
	for _, warning := range append(warnings, unusedWarnings(cluster.Definitions, evaluations, namespace)...) {
		fmt.Fprintln(report, "Warning:", warning)
	}
	objects = []map[string]any{}
	for _, e := range evaluations {
		if e.Failure != nil {
			failed = true
			fmt.Fprintf(report, "%s %s/%s (%s %s): %s: %s\n", e.Definition.VirtualKind.Kind, e.Namespace.Name, e.Definition.VirtualName,
				e.Definition.Kind, e.Definition.Name, e.Failure.Reason, e.Failure.Message)
			continue
		}
		object, err := e.Object()
		if err != nil {
			return nil, false, err
		}
		objects = append(objects, object.Object)
	}
	return objects, failed, nil
}

// unusedWarnings explain an output that is shorter than the user may expect.
func unusedWarnings(definitions []*resolve.Definition, evaluations []*offline.Evaluation, namespace string) []string {
	switch {
	case len(definitions) == 0:
		return []string{"the input holds no Projection or ClusterProjection"}
	case namespace != "" && len(evaluations) == 0:
		return []string{fmt.Sprintf("no definition targets the namespace %s; if a selector should, declare the Namespace with its labels", namespace)}
	case namespace != "":
		return nil
	}
	used := map[*resolve.Definition]bool{}
	for _, e := range evaluations {
		used[e.Definition] = true
	}
	var warnings []string
	for _, definition := range definitions {
		if !used[definition] {
			warnings = append(warnings, fmt.Sprintf("%s matches no namespace of the input; declare one, or name one with -n", definition))
		}
	}
	return warnings
}

func printList(out io.Writer, output string, items []map[string]any) error {
	if output == outputJSON {
		return printJSON(out, map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
	}
	text := bufio.NewWriter(out)
	fmt.Fprint(text, "apiVersion: v1\nkind: List\nitems:")
	if len(items) == 0 {
		fmt.Fprint(text, " []")
	}
	fmt.Fprintln(text)
	for _, item := range items {
		entry, err := yamlEntry(item)
		if err != nil {
			return err
		}
		fmt.Fprint(text, entry)
	}
	return text.Flush()
}

// yamlEntry does not use kubectl's printer, which respells numbers and fails on some control characters.
func yamlEntry(item map[string]any) (string, error) {
	if value, err := document.FromGo([]any{item}); err == nil {
		return format.YAML.Write(value, math.MaxInt)
	}
	// Data at the nesting limit exceeds it once it is inside an object. It is then printed as JSON, which is YAML too.
	flow, err := json.Marshal(item)
	return "- " + string(flow) + "\n", err
}
