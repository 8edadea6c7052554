package plugin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/offline"
	"github.com/kubemirage/kubemirage/internal/plugin/live"
)

// source is the object, stored or virtual, that KIND/NAME stands for.
type source struct {
	offline.Key
	kind      input.Kind
	isVirtual bool

	client   *live.Client
	snapshot *offline.Snapshot
}

func (c *cluster) source(cmd *cobra.Command, argument string) (*source, error) {
	kindName, name, err := splitKindAndName(argument, "secret/regcred")
	if err != nil {
		return nil, err
	}
	namespace, err := c.namespace()
	if err != nil {
		return nil, err
	}
	s := &source{}
	if s.client, err = c.client(); err != nil {
		return nil, err
	}
	if s.snapshot, err = s.client.Snapshot(cmd.Context(), namespace); err != nil {
		return nil, err
	}
	if s.kind, s.isVirtual, err = sourceKind(s.client, s.snapshot.VirtualKinds(), kindName); err != nil {
		return nil, err
	}
	if !s.kind.Namespaced {
		namespace = ""
	}
	s.Key = offline.Key{Kind: s.kind.GroupKind(), Namespace: namespace, Name: name}
	return s, nil
}

// sourceKind takes the first kind of a name, as kubectl does. It knows the declared ones while the server is down.
func sourceKind(client *live.Client, declared []*kinds.Kind, name string) (kind input.Kind, isVirtual bool, err error) {
	served, err := client.Discovery()
	if err != nil {
		return kind, false, err
	}
	if found := called(name, served.Stored); len(found) > 0 {
		return found[0].Kind, false, nil
	}
	// Discovery has the virtual kinds too, for a user who may not read VirtualGroups.
	if found := called(name, append(eachVersion(declared), served.Virtual...)); len(found) > 0 {
		return found[0].Kind, true, nil
	}
	if len(served.Down) > 0 {
		return kind, false, fmt.Errorf("the cluster has no kind %q, unless in an API that does not answer: %s", name, strings.Join(served.Down, ", "))
	}
	return kind, false, fmt.Errorf("the cluster has no kind %q; kubectl api-resources lists those that it has", name)
}

// completeSource completes KIND/NAME for any kind.
func (c *cluster) completeSource(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	c.timeout = cmp.Or(c.timeout, completionPatience)
	client, err := c.client()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	kindName, _, hasName := strings.Cut(typed, "/")
	if !hasName {
		return startingWith(typed, append(storedPrefixes(client), c.kindPrefixes()...)), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	kind, _, err := sourceKind(client, kinds.BuiltIn(), kindName)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	var namespace string
	if kind.Namespaced {
		namespace, _ = c.namespace()
	}
	var names []string
	_ = client.EachMetadata(cmd.Context(), kind.GroupVersionResource(), namespace, metav1.ListOptions{}, func(object *metav1.PartialObjectMetadata) {
		names = append(names, kindName+"/"+object.Name)
	})
	return startingWith(typed, names), cobra.ShellCompDirectiveNoFileComp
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
	c.timeout = cmp.Or(c.timeout, completionPatience)
	earlier, names := typed[:strings.LastIndexByte(typed, ',')+1], c.namespaceNames(cmd.Context())
	for i := range names {
		names[i] = earlier + names[i]
	}
	return startingWith(typed, names), cobra.ShellCompDirectiveNoFileComp
}
