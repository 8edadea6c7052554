// Package installation knows the objects that install kubemirage, from the manifests or from the chart.
package installation

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/kubemirage/kubemirage/internal/catalog"
	"github.com/kubemirage/kubemirage/internal/plugin/live"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

const (
	// Name is that of the Deployment, the Service, the service account and the Lease.
	Name = "kubemirage"
	// Selector picks all that is installed.
	Selector = "app.kubernetes.io/name=" + Name

	defaultNamespace = "kubemirage-system"
)

// The resources of the objects that say most about an installation.
var (
	CRDs                = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")
	APIServices         = apiregistrationv1.SchemeGroupVersion.WithResource("apiservices")
	Deployments         = appsv1.SchemeGroupVersion.WithResource("deployments")
	Leases              = coordinationv1.SchemeGroupVersion.WithResource("leases")
	ServiceAccounts     = corev1.SchemeGroupVersion.WithResource("serviceaccounts")
	ClusterRoleBindings = rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings")
	FlowSchemas         = flowcontrolv1.SchemeGroupVersion.WithResource("flowschemas")
)

// Stored are the resources of our CRDs.
var Stored = []schema.GroupVersionResource{live.Projections, live.ClusterProjections, live.Shares, live.VirtualGroups, live.SourceClusters}

// Namespace finds the server's namespace from whatever is left of an installation and may be read.
func Namespace(ctx context.Context, c *live.Client) string {
	if binding, _ := live.Get[rbacv1.ClusterRoleBinding](ctx, c, ClusterRoleBindings, "", Name+"-server"); binding != nil && len(binding.Subjects) == 1 {
		return cmp.Or(binding.Subjects[0].Namespace, defaultNamespace)
	}
	accounts, _ := live.List[corev1.ServiceAccount](ctx, c, ServiceAccounts, "", metav1.ListOptions{LabelSelector: Selector, FieldSelector: "metadata.name=" + Name})
	if len(accounts) == 1 {
		return accounts[0].Namespace
	}
	return defaultNamespace
}

// IsOurs reports whether an object that Selector picks has a name of ours too, since the label alone may have been copied.
func IsOurs(object metav1.Object) bool {
	return object.GetName() == Name || strings.HasPrefix(object.GetName(), Name+"-")
}

// HelmRelease is empty for an object that Helm did not install.
func HelmRelease(object metav1.Object) (name, namespace string) {
	return object.GetAnnotations()["meta.helm.sh/release-name"], object.GetAnnotations()["meta.helm.sh/release-namespace"]
}

// Container returns the server's, or an empty one for a Deployment that is nil.
func Container(server *appsv1.Deployment) corev1.Container {
	if server == nil || len(server.Spec.Template.Spec.Containers) == 0 {
		return corev1.Container{}
	}
	containers := server.Spec.Template.Spec.Containers
	return containers[max(0, slices.IndexFunc(containers, func(container corev1.Container) bool { return container.Name == "apiserver" }))]
}

// Flag returns the last value of one of the server's flags, which is "true" if it has none, or empty if it is not given.
func Flag(server *appsv1.Deployment, name string) (value string) {
	args := slices.Concat(Container(server).Command, Container(server).Args)
	for i, arg := range args {
		switch flag, given, hasValue := strings.Cut(arg, "="); {
		case flag != "--"+name:
		case hasValue:
			value = given
		case i+1 < len(args) && !strings.HasPrefix(args[i+1], "-"):
			value = args[i+1]
		default:
			value = "true"
		}
	}
	return value
}

// IsCopiesOnly reports whether the server is meant to have no APIService.
func IsCopiesOnly(server *appsv1.Deployment) bool {
	isOn, _ := strconv.ParseBool(Flag(server, "copies-only"))
	return isOn
}

// Reference is the name of the APIService that the others are cloned from.
func Reference(server *appsv1.Deployment) string {
	return cmp.Or(Flag(server, "reference-apiservice"), catalog.APIServiceName(virtual.SchemeGroupVersion))
}

// LeadsTo reports whether an APIService, whoever made it, is answered by the server in a namespace.
func LeadsTo(service *apiregistrationv1.APIService, namespace string) bool {
	target := service.Spec.Service
	return target != nil && target.Namespace == namespace && target.Name == Name
}
