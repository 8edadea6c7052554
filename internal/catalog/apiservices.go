package catalog

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// CloneAnnotation holds, on an APIService that was cloned for a VirtualGroup, that group's name.
const CloneAnnotation = "kubemirage.dev/virtual-group"

// APIServiceName is the only name that a group version's APIService can have.
func APIServiceName(gv schema.GroupVersion) string { return gv.Version + "." + gv.Group }

// IsClone reports whether we made an APIService for a VirtualGroup. The annotation or the owner reference is
// enough, so that a clone that lost one is repaired. Each must name the APIService's own group, in case
// someone copied a clone's manifest for an API of their own.
func IsClone(service *apiregistrationv1.APIService) bool {
	group := service.Spec.Group
	isGroup := func(owner metav1.OwnerReference) bool {
		kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)
		return kind.Group == v1alpha1.GroupName && kind.Kind == "VirtualGroup" && owner.Name == group
	}
	return group != "" && service.Annotations[CloneAnnotation] == group || slices.ContainsFunc(service.OwnerReferences, isGroup)
}

// Clones maps the versions of a group that we have registered to their APIServices, which are read-only.
func (c *Catalog) Clones(group string) map[string]*apiregistrationv1.APIService {
	return c.cluster.clones(group)
}

// Reference returns the name of the reference APIService and, if it exists, the read-only object.
func (c *Catalog) Reference() (string, *apiregistrationv1.APIService) {
	return c.cluster.reference, c.cluster.apiService(c.cluster.reference)
}

func (c *cluster) clones(group string) map[string]*apiregistrationv1.APIService {
	clones := map[string]*apiregistrationv1.APIService{}
	for _, service := range c.apiServicesOf(group) {
		if IsClone(service) {
			clones[service.Spec.Version] = service
		}
	}
	return clones
}
