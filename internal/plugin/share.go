package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/retry"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/offline"
	"github.com/kubemirage/kubemirage/internal/plugin/live"
	"github.com/kubemirage/kubemirage/internal/plugin/sharing"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

const (
	dryRunClient = "client"
	dryRunServer = "server"
)

func newShare(cluster *cluster) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "share KIND/NAME --with GLOBS",
		Short: "Make an object appear in other namespaces",
		Long: `Make an object appear in other namespaces, present and future, by creating a
ClusterProjection of its name. The object's own namespace is left out.

With --offer it creates a Share instead, which needs no right beyond the object's
namespace: nothing appears, but Projections in those namespaces may read it.

With --copy, add --deletion-policy=WhenUnused to have a copy that is in use outlast
a mistake, even the deletion of the ClusterProjection. It goes once it is unused.

A second run adds to the first; with --replace it states everything anew. An
object of that name that this command did not make for the same source is never
changed. To stop sharing, delete the ClusterProjection or the Share.`,
		Example: `  # A VirtualConfigMap in every team's namespace
  kubectl mirage share configmap/settings -n platform --with 'team-*'

  # A real pull Secret wherever a workload names it, and for as long as one does
  kubectl mirage share secret/regcred -n platform --with '*' --except 'kube-*' --copy=OnDemand --deletion-policy=WhenUnused

  # Let one team read two keys
  kubectl mirage share secret/postgres -n db --with billing --offer --keys username,password

  # The manifest alone, for Git
  kubectl mirage share configmap/settings -n platform --with 'team-*' --dry-run -o yaml`,
		ValidArgsFunction: cluster.completeSource,
	}
	request, flags := &sharing.Request{}, cmd.Flags()
	flags.StringSliceVar(&request.With, "with", nil, "Globs of the namespaces, separated by commas")
	flags.StringSliceVar(&request.Except, "except", nil, "Globs of namespaces to leave out")
	flags.StringSliceVar(&request.Keys, "keys", nil, "Share only these keys, or all with '*'; with --offer they are globs, and a Secret needs them")
	flags.StringVar(&request.ObjectName, "name", "", "The name of the ClusterProjection or Share, if not the object's")
	flags.BoolVar(&request.Offer, "offer", false, "Only let Projections in those namespaces read it")
	flags.BoolVar(&request.Replace, "replace", false, "Drop the namespaces and copies of earlier runs, and allow other --keys")
	copying := addOptionalChoice(cmd, "copy", "Write real copies too: Always, or OnDemand for where something refers to one", string(v1alpha1.CopyAlways), string(v1alpha1.CopyOnDemand))
	flags.StringVar((*string)(&request.DeletionPolicy), "deletion-policy", "", "With --copy, what happens to a copy that is no longer wanted: Delete, WhenUnused or Retain")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("deletion-policy", cobra.FixedCompletions(sharing.DeletionPolicies, cobra.ShellCompDirectiveNoFileComp)))
	dryRun := addOptionalChoice(cmd, "dry-run", "Write nothing: client, or server to have the cluster check the request", dryRunClient, dryRunServer)
	output := addOutputFlag(cmd, outputReport, outputYAML, outputJSON)
	for _, flag := range []string{"with", "except"} {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cluster.completeNamespaces))
	}
	cmd.Args = cobra.MatchAll(copying.requireEquals("copy"), dryRun.requireEquals("dry-run"), takes(1, 1))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request.Copy = v1alpha1.CopyWhen(copying.chosen)
		// An empty value may come from an unset shell variable. Reading it as no limit would share more than was meant.
		for name, items := range map[string][]string{"keys": request.Keys, "except": request.Except} {
			if flags.Changed(name) && len(items) == 0 {
				return usageError(cmd, "--"+name+" is empty")
			}
		}
		if err := request.CheckFlags(); err != nil {
			return usageError(cmd, err.Error())
		}
		source, err := cluster.source(cmd, args[0])
		if err != nil {
			return err
		}
		request.Kind, request.IsVirtual, request.Namespace, request.Name = source.kind, source.isVirtual, source.Namespace, source.Name
		s := &sharer{Request: request, source: source, dryRun: dryRun.chosen}
		if err := s.checkSource(cmd.Context()); err != nil {
			return err
		}
		// The server's writes to the status can come between reading and writing.
		if err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return s.share(cmd.Context()) }); err != nil {
			return err
		}
		if !source.isVirtual && !source.kind.HoldsData() {
			warn(cmd, fmt.Sprintf("the server can use %s only through a ClusterRole labelled kubemirage.dev/aggregate-to-server", source.kind.GroupResource()))
		}
		warn(cmd, s.warnings...)
		return s.print(cmd, output.chosen)
	}
	return cmd
}

type sharer struct {
	*sharing.Request
	source *source
	dryRun string

	// These are set by share, for print.
	object       *unstructured.Unstructured
	verb, effect string
	warnings     []string
}

func (s *sharer) checkSource(ctx context.Context) error {
	if _, err := s.source.snapshot.Sources.Kind(offline.ShareKind.WithVersion("")); err != nil {
		return errors.New("the cluster does not serve kubemirage.dev; is kubemirage installed?")
	}
	raw, err := live.Get[json.RawMessage](ctx, s.source.client, s.Kind.GroupVersionResource(), s.Namespace, s.Name)
	if err != nil {
		return err
	} else if raw == nil {
		return fmt.Errorf("%s not found", s.source.Key)
	}
	object, err := input.Decode(s.Kind, *raw)
	if err != nil {
		return err
	}
	return s.CheckSource(object)
}

func (s *sharer) share(ctx context.Context) error {
	name := cmp.Or(s.ObjectName, s.Name)
	if s.Offer {
		existing, err := live.Get[v1alpha1.Share](ctx, s.source.client, live.Shares, s.Namespace, name)
		if err != nil {
			return err
		}
		next, err := s.Share(existing)
		if err != nil {
			return err
		}
		s.effect = sharing.DescribeShare(next)
		return s.write(ctx, live.Shares, next, existing == nil, existing != nil && reflect.DeepEqual(existing.Spec, next.Spec))
	}

	existing, err := live.Get[v1alpha1.ClusterProjection](ctx, s.source.client, live.ClusterProjections, "", name)
	if errors.Is(err, live.ErrForbidden) {
		return fmt.Errorf("%w; ask an administrator, or use --offer, which needs rights only in the object's namespace", err)
	} else if err != nil {
		return err
	}
	next, err := s.ClusterProjection(existing)
	if err != nil {
		return err
	}
	if err := sharing.CheckNameConflicts(s.source.snapshot, next); err != nil {
		return err
	}
	s.effect, s.warnings = sharing.DescribeProjection(next), sharing.Warnings(s.source.snapshot, next)
	return s.write(ctx, live.ClusterProjections, next, existing == nil, existing != nil && reflect.DeepEqual(existing.Spec, next.Spec))
}

// write never patches: a create fails if the name has been taken meanwhile, and an update if the object has changed.
func (s *sharer) write(ctx context.Context, resource schema.GroupVersionResource, next runtime.Object, isNew, isSame bool) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(next)
	if err != nil {
		return err
	}
	s.object = &unstructured.Unstructured{Object: fields}
	objects := s.source.client.Dynamic.Resource(resource).Namespace(s.object.GetNamespace())
	var dryRun []string
	if s.dryRun == dryRunServer {
		dryRun = []string{metav1.DryRunAll}
	}
	switch {
	case isSame:
		s.verb = "unchanged"
	case isNew:
		s.verb = "created"
		if s.dryRun != dryRunClient {
			_, err = objects.Create(ctx, s.object, metav1.CreateOptions{DryRun: dryRun})
		}
	default:
		s.verb = "configured"
		if s.dryRun != dryRunClient {
			_, err = objects.Update(ctx, s.object, metav1.UpdateOptions{DryRun: dryRun})
		}
	}
	return err
}

// print gives a manifest that can be applied, without what the cluster adds.
func (s *sharer) print(cmd *cobra.Command, output string) error {
	if output == outputReport {
		if s.dryRun != "" {
			s.verb += " (dry run)"
		}
		name := strings.ToLower(s.object.GroupVersionKind().GroupKind().String()) + "/" + s.object.GetName()
		return printText(cmd.OutOrStdout(), fmt.Sprintf("%s %s\n%s\n", name, s.verb, s.effect))
	}
	delete(s.object.Object, "status")
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(s.object.Object, "metadata", field)
	}
	if output == outputJSON {
		return printJSON(cmd.OutOrStdout(), s.object.Object)
	}
	return printYAML(cmd.OutOrStdout(), s.object.Object)
}
