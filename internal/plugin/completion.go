package plugin

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubemirage/kubemirage/internal/document"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/plugin/live"
)

// completionTimeout keeps an unreachable cluster from hanging the shell. Completions report no errors.
const completionTimeout = timeoutFlag(5 * time.Second)

var namespaces = input.Kind{GroupVersionKind: live.Namespaces.GroupVersion().WithKind("Namespace"), Resource: live.Namespaces.Resource}

// completeTarget completes KIND/NAME for a virtual kind, and leaves the later arguments to next.
func (c *cluster) completeTarget(next cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		c.timeout = cmp.Or(c.timeout, completionTimeout)
		if len(args) > 0 {
			return next(cmd, args, typed)
		}
		kindName, _, hasName := strings.Cut(typed, "/")
		if !hasName {
			return startingWith(typed, c.virtualPrefixes()), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
		}
		kind, err := c.findKind(kindName)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return startingWith(typed, c.objectNames(cmd.Context(), kind, kindName+"/")), cobra.ShellCompDirectiveNoFileComp
	}
}

// virtualPrefixes adds the group to a name that two kinds have.
func (c *cluster) virtualPrefixes() []string {
	all := eachVersion(kinds.BuiltIn())
	if client, err := c.flags.ToDiscoveryClient(); err == nil {
		served, _ := live.Discover(client)
		all = append(all, served.Virtual...)
	}
	var prefixes []string
	for _, kind := range all {
		for _, name := range append([]string{kind.Resource}, kind.ShortNames...) {
			if len(called(name, all)) > 1 {
				name += "." + kind.Group
			}
			prefixes = append(prefixes, name+"/")
		}
	}
	return prefixes
}

// completePath goes one key deeper at a time.
func (c *cluster) completePath(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	target, err := c.target(args[0])
	if err != nil || len(args) > 1 {
		return nil, directive
	}
	explanation, err := target.explanation(cmd.Context())
	if err != nil {
		return nil, directive
	}
	parent, _ := document.ParsePointer(typed[:max(strings.LastIndexByte(typed, '/'), 0)])
	children := slices.DeleteFunc(childrenOf(explanation.Fields, parent), func(path string) bool { return printable(path) != path })
	return startingWith(typed, children), directive
}

// completeSource completes KIND/NAME for any kind.
func (c *cluster) completeSource(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	c.timeout = cmp.Or(c.timeout, completionTimeout)
	client, err := c.client()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	kindName, _, hasName := strings.Cut(typed, "/")
	if !hasName {
		return startingWith(typed, append(storedPrefixes(client), c.virtualPrefixes()...)), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	kind, _, err := sourceKind(client, kinds.BuiltIn(), kindName)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return startingWith(typed, c.objectNames(cmd.Context(), kind, kindName+"/")), cobra.ShellCompDirectiveNoFileComp
}

func storedPrefixes(client *live.Client) (prefixes []string) {
	served, err := client.Discovery()
	if err != nil {
		return nil
	}
	for _, kind := range served.Stored {
		if slices.Contains(kind.Verbs, "watch") {
			prefixes = append(prefixes, kind.GroupResource().String()+"/")
		}
	}
	return prefixes
}

// completeNamespaces completes the last item of a list.
func (c *cluster) completeNamespaces(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	c.timeout = cmp.Or(c.timeout, completionTimeout)
	earlier := typed[:strings.LastIndexByte(typed, ',')+1]
	return startingWith(typed, c.objectNames(cmd.Context(), namespaces, earlier)), cobra.ShellCompDirectiveNoFileComp
}

func (c *cluster) flagCompletions() map[string]cobra.CompletionFunc {
	from := func(list func(context.Context) []string) cobra.CompletionFunc {
		return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			c.timeout = cmp.Or(c.timeout, completionTimeout)
			return startingWith(typed, list(cmd.Context())), cobra.ShellCompDirectiveNoFileComp
		}
	}
	kubeconfig := func() clientcmdapi.Config {
		config, _ := c.flags.ToRawKubeConfigLoader().RawConfig()
		return config
	}
	return map[string]cobra.CompletionFunc{
		"namespace": from(func(ctx context.Context) []string { return c.objectNames(ctx, namespaces, "") }),
		"context":   from(func(context.Context) []string { return slices.Collect(maps.Keys(kubeconfig().Contexts)) }),
		"cluster":   from(func(context.Context) []string { return slices.Collect(maps.Keys(kubeconfig().Clusters)) }),
		"user":      from(func(context.Context) []string { return slices.Collect(maps.Keys(kubeconfig().AuthInfos)) }),
	}
}

// objectNames asks for metadata alone, so that pressing tab fetches no secret.
func (c *cluster) objectNames(ctx context.Context, kind input.Kind, prefix string) (names []string) {
	client, err := c.client()
	if err != nil {
		return nil
	}
	var namespace string
	if kind.Namespaced {
		namespace, _ = c.namespace()
	}
	_ = client.EachMetadata(ctx, kind.GroupVersionResource(), namespace, metav1.ListOptions{}, func(object *metav1.PartialObjectMetadata) {
		names = append(names, prefix+object.Name)
	})
	return names
}

func startingWith(prefix string, words []string) []string {
	words = slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, prefix) })
	slices.Sort(words)
	return slices.Compact(words)
}
