package live

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/kubemirage/kubemirage/internal/model/input"
)

// Kind is a stored kind at one version.
type Kind struct {
	input.Kind
	ShortNames, Verbs []string
}

// Resource is the kind as a URL names it.
func Resource(kind input.Kind) schema.GroupVersionResource {
	return kind.GroupVersion().WithResource(kind.Resource)
}

// Kinds is what discovery gave. An API that is down spoils only its own group.
type Kinds struct {
	// Stored are in kubectl's order of preference.
	Stored []Kind
	// Down are the groups that did not answer.
	Down []string
}

func (c *Client) discover() (*Kinds, error) {
	lists, err := ResourceLists(c.Kube.Discovery())
	failed, isPartial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !isPartial {
		return nil, fmt.Errorf("cannot find out which kinds the cluster serves: %w", err)
	}
	kinds := &Kinds{}
	for version := range failed {
		kinds.Down = append(kinds.Down, version.Group)
	}
	kinds.Down = slices.Compact(slices.Sorted(slices.Values(kinds.Down)))
	for _, list := range lists {
		kinds.Stored = append(kinds.Stored, storedKinds(list)...)
	}
	return kinds, nil
}

// ResourceLists returns what discovery gives in the cluster's order of preference, which client-go
// does not keep. With an error it still returns the lists that it got.
func ResourceLists(client discovery.DiscoveryInterface) (ordered []*metav1.APIResourceList, err error) {
	groups, lists, err := client.ServerGroupsAndResources()
	for _, group := range groups {
		for _, version := range group.Versions {
			if i := slices.IndexFunc(lists, func(list *metav1.APIResourceList) bool { return list.GroupVersion == version.GroupVersion }); i >= 0 {
				ordered = append(ordered, lists[i])
			}
		}
	}
	return ordered, err
}

// ExplanationSubresource is what every virtual kind has, and no stored one.
const ExplanationSubresource = "explanation"

// IsVirtual reports whether one of a list's resources is a virtual kind.
func IsVirtual(list *metav1.APIResourceList, resource metav1.APIResource) bool {
	return slices.ContainsFunc(list.APIResources, func(other metav1.APIResource) bool { return other.Name == resource.Name+"/"+ExplanationSubresource })
}

func storedKinds(list *metav1.APIResourceList) (stored []Kind) {
	for _, resource := range list.APIResources {
		if !IsVirtual(list, resource) && !strings.Contains(resource.Name, "/") && slices.Contains(resource.Verbs, "list") {
			name := schema.FromAPIVersionAndKind(list.GroupVersion, resource.Kind)
			stored = append(stored, Kind{input.Kind{GroupVersionKind: name, Resource: resource.Name, Namespaced: resource.Namespaced}, resource.ShortNames, resource.Verbs})
		}
	}
	return stored
}

// All returns the stored kinds as definitions know them.
func (k *Kinds) All() []input.Kind {
	all := make([]input.Kind, len(k.Stored))
	for i, kind := range k.Stored {
		all[i] = kind.Kind
	}
	return all
}

// Find takes an empty version for the preferred one. It never calls a kind unknown if its group is down.
func (k *Kinds) Find(wanted schema.GroupVersionKind) (input.Kind, error) {
	for _, kind := range k.Stored {
		if kind.GroupKind() == wanted.GroupKind() && cmp.Or(wanted.Version, kind.Version) == kind.Version {
			return kind.Kind, nil
		}
	}
	if slices.Contains(k.Down, wanted.Group) {
		return input.Kind{}, fmt.Errorf("the API %s does not answer", wanted.Group)
	}
	return input.Kind{}, &input.UnknownKindError{Wanted: wanted, Known: k.All()}
}
