package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubemirage/kubemirage/internal/document"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/plugin/live"
)

// completionPatience keeps an unreachable cluster from hanging the shell. Completions report no errors.
const completionPatience = timeoutFlag(5 * time.Second)

// completeTarget completes KIND/NAME, and leaves the later arguments to next.
func (c *cluster) completeTarget(next cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		c.timeout = cmp.Or(c.timeout, completionPatience)
		if len(args) > 0 {
			return next(cmd, args, typed)
		}
		kind, _, hasName := strings.Cut(typed, "/")
		if !hasName {
			return startingWith(typed, c.kindPrefixes()), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
		}
		target, err := c.connect(kind, "")
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return startingWith(typed, listNames(cmd.Context(), target.collection(), kind+"/")), cobra.ShellCompDirectiveNoFileComp
	}
}

func (c *cluster) kindPrefixes() []string {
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

func (c *cluster) flagCompletions() map[string]cobra.CompletionFunc {
	from := func(list func(context.Context) []string) cobra.CompletionFunc {
		return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			c.timeout = cmp.Or(c.timeout, completionPatience)
			return startingWith(typed, list(cmd.Context())), cobra.ShellCompDirectiveNoFileComp
		}
	}
	kubeconfig := func() clientcmdapi.Config {
		config, _ := c.flags.ToRawKubeConfigLoader().RawConfig()
		return config
	}
	return map[string]cobra.CompletionFunc{
		"namespace": from(c.namespaceNames),
		"context":   from(func(context.Context) []string { return slices.Collect(maps.Keys(kubeconfig().Contexts)) }),
		"cluster":   from(func(context.Context) []string { return slices.Collect(maps.Keys(kubeconfig().Clusters)) }),
		"user":      from(func(context.Context) []string { return slices.Collect(maps.Keys(kubeconfig().AuthInfos)) }),
	}
}

func (c *cluster) namespaceNames(ctx context.Context) []string {
	config, err := c.flags.ToRESTConfig()
	if err != nil {
		return nil
	}
	core, err := corev1.NewForConfig(config)
	if err != nil {
		return nil
	}
	return listNames(ctx, core.RESTClient().Get().Resource("namespaces"), "")
}

// listNames asks for metadata alone, so that pressing tab fetches no secret.
func listNames(ctx context.Context, list *rest.Request, prefix string) []string {
	raw, err := list.SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1").DoRaw(ctx)
	var objects metav1.PartialObjectMetadataList
	if err != nil || json.Unmarshal(raw, &objects) != nil {
		return nil
	}
	var names []string
	for _, object := range objects.Items {
		names = append(names, prefix+object.Name)
	}
	return names
}

func startingWith(prefix string, words []string) []string {
	words = slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, prefix) })
	slices.Sort(words)
	return slices.Compact(words)
}
