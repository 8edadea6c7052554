package plugin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/plugin/live"
)

// errDiscovery means that the cluster could not say which kinds it has, so that asking again may help.
var errDiscovery = errors.New("cannot find out which kinds the cluster serves")

// virtualKind is a virtual kind at one version.
type virtualKind struct {
	schema.GroupVersionKind
	plural     string
	shortNames []string
}

func (k virtualKind) qualifiedName() string { return k.plural + "." + k.Group }

// isCalled knows the names that kubectl does: db, database, Database, databases.GROUP, databases.VERSION.GROUP.
func (k virtualKind) isCalled(name string) bool {
	name, group, isQualified := strings.Cut(strings.ToLower(name), ".")
	if isQualified && group != k.Group && group != k.Version+"."+k.Group {
		return false
	}
	return name == k.plural || name == strings.ToLower(k.Kind) || slices.Contains(k.shortNames, name)
}

func builtInKinds() []virtualKind {
	var all []virtualKind
	for _, kind := range kinds.BuiltIn() {
		all = append(all, virtualKind{kind.WithVersion(kind.Versions[0]), kind.Plural, kind.ShortNames})
	}
	return all
}

// findKind asks the cluster only about a VirtualGroup's kind.
func (c *cluster) findKind(name string) (virtualKind, error) {
	if found := called(name, builtInKinds()); len(found) > 0 {
		return found[0], nil
	}
	client, err := c.flags.ToDiscoveryClient()
	if err != nil {
		return virtualKind{}, err
	}
	served, err := servedKinds(client)
	if len(called(name, served)) == 0 && (err != nil || !client.Fresh()) {
		client.Invalidate()
		served, err = servedKinds(client)
	}
	switch found := called(name, served); {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return virtualKind{}, fmt.Errorf("%q is ambiguous; write one of %s", name, strings.Join(qualifiedNames(found), ", "))
	case err != nil:
		return virtualKind{}, fmt.Errorf("looking for the virtual kind %q: %w: %s", name, errDiscovery, err.Error())
	case len(served) == 0:
		return virtualKind{}, fmt.Errorf("%q is not a virtual kind, and the cluster serves none; is kubemirage installed?", name)
	}
	return virtualKind{}, fmt.Errorf("%q is not a virtual kind; the cluster serves %s", name, strings.Join(qualifiedNames(served), ", "))
}

// called returns each kind that has the name, at the first version that does.
func called(name string, all []virtualKind) []virtualKind {
	var found []virtualKind
	for _, kind := range all {
		isKnown := slices.ContainsFunc(found, func(other virtualKind) bool { return other.GroupKind() == kind.GroupKind() })
		if kind.isCalled(name) && !isKnown {
			found = append(found, kind)
		}
	}
	return found
}

func qualifiedNames(all []virtualKind) []string {
	var names []string
	for _, kind := range all {
		names = append(names, kind.qualifiedName())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// servedKinds gives each virtual kind at its preferred version first.
// With an error it still returns those that it could find.
func servedKinds(client discovery.DiscoveryInterface) ([]virtualKind, error) {
	lists, err := live.ResourceLists(client)
	var served []virtualKind
	for _, list := range lists {
		for _, resource := range list.APIResources {
			if live.IsVirtual(list, resource) {
				served = append(served, virtualKind{schema.FromAPIVersionAndKind(list.GroupVersion, resource.Kind), resource.Name, resource.ShortNames})
			}
		}
	}
	return served, err
}
