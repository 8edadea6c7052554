package plugin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/plugin/live"
)

// errDiscovery means that the cluster could not say which kinds it has, so that asking again may help.
var errDiscovery = errors.New("cannot find out which kinds the cluster serves")

// eachVersion returns declared virtual kinds as discovery would.
func eachVersion(declared []*kinds.Kind) (all []live.Kind) {
	for _, kind := range declared {
		for _, version := range kind.Versions {
			all = append(all, live.Kind{Kind: input.Kind{GroupVersionKind: kind.WithVersion(version), Resource: kind.Plural, Namespaced: true}, ShortNames: kind.ShortNames})
		}
	}
	return all
}

// findKind asks the cluster only about a VirtualGroup's kind.
func (c *cluster) findKind(name string) (input.Kind, error) {
	if found := called(name, eachVersion(kinds.BuiltIn())); len(found) > 0 {
		return found[0].Kind, nil
	}
	client, err := c.flags.ToDiscoveryClient()
	if err != nil {
		return input.Kind{}, err
	}
	served, err := live.Discover(client)
	if len(called(name, served.Virtual)) == 0 && (err != nil || !client.Fresh()) {
		client.Invalidate()
		served, err = live.Discover(client)
	}
	switch found := called(name, served.Virtual); {
	case len(found) == 1:
		return found[0].Kind, nil
	case len(found) > 1:
		return input.Kind{}, fmt.Errorf("%q is ambiguous; write one of %s", name, qualifiedNames(found))
	case err != nil:
		return input.Kind{}, fmt.Errorf("looking for the virtual kind %q: %w: %s", name, errDiscovery, err.Error())
	case len(served.Virtual) == 0:
		return input.Kind{}, fmt.Errorf("%q is not a virtual kind, and the cluster serves none; is kubemirage installed?", name)
	}
	return input.Kind{}, fmt.Errorf("%q is not a virtual kind; the cluster serves %s", name, qualifiedNames(served.Virtual))
}

// called returns each kind that has the name, at the first version that does.
func called(name string, all []live.Kind) []live.Kind {
	var found []live.Kind
	for _, kind := range all {
		isKnown := slices.ContainsFunc(found, func(other live.Kind) bool { return other.GroupKind() == kind.GroupKind() })
		if kind.IsCalled(name) && !isKnown {
			found = append(found, kind)
		}
	}
	return found
}

func qualifiedNames(all []live.Kind) string {
	names := sets.New[string]()
	for _, kind := range all {
		names.Insert(kind.GroupResource().String())
	}
	return strings.Join(sets.List(names), ", ")
}
