package resolve

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// Translation belongs to a definition that is not stored, but stands for another tool's annotations.
type Translation struct {
	// Object has the annotations.
	Object corev1.ObjectReference
	// Selects stands in for a ClusterProjection's namespaces.
	Selects func(*input.Namespace) bool
	// Consents stands in for the source's share.
	Consents func(source *input.Meta, target *input.Namespace) bool
	// Marks are the annotations by which that tool would know a copy.
	Marks map[string]string
	// Privileged means that its copies grant rights, so that a tenant's Projection must not hold them back by taking its virtual name.
	Privileged bool
}

// Migrates reports whether the definition takes over the copies that another tool made of its source.
func (d *Definition) Migrates() bool {
	return d.Copy != nil && d.Copy.IfExists == v1alpha1.IfExistsMigrate || d.Pulls()
}

// Pulls reports whether the definition only fills objects that users made to ask for its source.
func (d *Definition) Pulls() bool { return d.Copy != nil && d.Copy.IfExists == v1alpha1.IfExistsPull }

// IsPush reports whether the definition stands for a source's annotations, which name the namespaces that get a copy.
func (d *Definition) IsPush() bool { return d.Translation != nil && !d.Pulls() }

// skipsPush keeps selectors and searches from finding a virtual object that an annotation pushes, just as they
// find no copy. Otherwise whoever may push could add to the results of definitions in other namespaces.
func (l *lookup) skipsPush(claim Claim) bool {
	return claim.Definition.IsPush() && !l.source.namesOneObject()
}

// SoleSource returns false unless the only source is one named object of this cluster, of the copy's kind.
func (d *Definition) SoleSource() (types.NamespacedName, bool) {
	if len(d.spec.Sources) != 1 || d.Copy == nil {
		return types.NamespacedName{}, false
	}
	source := &d.spec.Sources[0]
	return types.NamespacedName{Namespace: source.Namespace, Name: source.Name},
		source.Name != "" && source.Namespace != "" && source.Cluster == "" && sourceKind(source).GroupKind() == d.Copy.GroupKind()
}

// Tenant is the namespace whose users wrote the definition, or the annotations that it stands for. It is empty for the administrator.
func (d *Definition) Tenant() string {
	if d.IsPush() {
		return d.Translation.Object.Namespace
	}
	return d.Namespace
}
