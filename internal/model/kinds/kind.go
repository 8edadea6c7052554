// Package kinds describes the virtual kinds: the three that are built in, and those that VirtualGroups declare.
package kinds

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

// Kind is a virtual kind. It is immutable, so kinds are compared by pointer.
type Kind struct {
	schema.GroupKind
	Plural     string
	ShortNames []string
	// Versions all serve the same objects. The preferred one is first.
	Versions []string
	// Secret says that secret data may reach this kind.
	Secret bool
	// AllowedNamespaces are those whose Projections may produce a custom kind; nil means none.
	AllowedNamespaces *v1alpha1.NamespaceMatch
	// Columns are a custom kind's printer columns.
	Columns []v1alpha1.PrinterColumn

	declared *v1alpha1.VirtualKind // nil if built in
	schema   *dataSchema           // nil if any map will do
}

// The built-in kinds.
var (
	ConfigMap = builtIn("VirtualConfigMap", "vcm", false)
	Secret    = builtIn("VirtualSecret", "vsecret", true)
	Resource  = builtIn("VirtualResource", "vres", false)
)

func builtIn(kind, shortName string, secret bool) *Kind {
	return &Kind{
		GroupKind:  schema.GroupKind{Group: virtual.GroupName, Kind: kind},
		Plural:     strings.ToLower(kind) + "s",
		ShortNames: []string{shortName},
		Versions:   []string{virtual.SchemeGroupVersion.Version},
		Secret:     secret,
	}
}

// BuiltIn lists the kinds that need no VirtualGroup.
func BuiltIn() []*Kind { return []*Kind{ConfigMap, Secret, Resource} }

// IsBuiltIn is false for a VirtualGroup's kind.
func (k *Kind) IsBuiltIn() bool { return k.Group == virtual.GroupName }

// GroupResource is the kind as URLs and RBAC rules name it.
func (k *Kind) GroupResource() schema.GroupResource {
	return schema.GroupResource{Group: k.Group, Resource: k.Plural}
}

// Singular is the resource's name for one object.
func (k *Kind) Singular() string { return strings.ToLower(k.Kind) }

// ListKind is the kind of a list of this kind's objects.
func (k *Kind) ListKind() string { return k.Kind + "List" }

// Reserved says whether a group belongs to Kubernetes or to kubemirage, so that no VirtualGroup may have it.
func Reserved(group string) bool {
	for _, domain := range []string{"k8s.io", "kubernetes.io", v1alpha1.GroupName} {
		if group == domain || strings.HasSuffix(group, "."+domain) {
			return true
		}
	}
	return !strings.Contains(group, ".") // apps, batch, policy and the core group
}
