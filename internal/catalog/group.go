package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// Group is what was decided for one VirtualGroup. It is immutable.
type Group struct {
	Name     string
	Declared *v1alpha1.VirtualGroup
	// Kinds and Versions are what is served. Either both are empty or neither is.
	Kinds    []*kinds.Kind
	Versions []string
	// Since is when this replica began to serve them.
	Since time.Time
	// Conflict says who else has the group. It is empty if no one does.
	Conflict string
	// Invalid says what is wrong with the kinds that are not served.
	Invalid error

	compiled bool
}

// decide returns nil if the group has no VirtualGroup.
func (c *cluster) decide(name string, previous *Group) *Group {
	declared := c.virtualGroup(name)
	if declared == nil {
		return nil
	}
	previous = cmp.Or(previous, &Group{})
	group := &Group{Name: name, Declared: declared, Conflict: c.conflict(name)}

	versions := kinds.Versions(declared)
	if group.Conflict != "" {
		// Versions that are registered already stay served, so that a CRD created later cannot break their readers.
		clones := c.clones(name)
		versions = slices.DeleteFunc(versions, func(version string) bool { return clones[version] == nil })
	}
	if len(versions) > 0 && !kinds.Reserved(name) {
		group.compiled = true
		if previous.compiled && sameSpec(previous.Declared, declared) {
			group.Kinds, group.Invalid = previous.Kinds, previous.Invalid
		} else {
			group.Kinds, group.Invalid = kinds.Compile(declared, previous.Kinds...)
		}
	}
	if len(group.Kinds) > 0 {
		group.Versions = versions
	}

	group.Since = previous.Since
	if !group.servesSameAs(previous) {
		group.Since = time.Now()
	}
	return group
}

// conflict names the first thing that keeps a group from being ours alone.
func (c *cluster) conflict(group string) string {
	if kinds.Reserved(group) {
		return fmt.Sprintf("The group %s is reserved, as are k8s.io, kubernetes.io, kubemirage.dev and all their subdomains.", group)
	}
	if crds := c.crdNames(group); len(crds) > 0 {
		return fmt.Sprintf("The CustomResourceDefinition %s is in the group %s.", slices.Min(crds), group)
	}
	for _, service := range c.apiServicesOf(group) {
		if !IsClone(service) {
			return fmt.Sprintf("The APIService %s serves the group %s, and was not made for this VirtualGroup.", service.Name, group)
		}
	}
	return ""
}

func (g *Group) servesSameAs(other *Group) bool {
	g, other = cmp.Or(g, &Group{}), cmp.Or(other, &Group{})
	return slices.Equal(g.Kinds, other.Kinds) && slices.Equal(g.Versions, other.Versions)
}

func sameSpec(a, b *v1alpha1.VirtualGroup) bool {
	return a.UID == b.UID && a.Generation == b.Generation
}
