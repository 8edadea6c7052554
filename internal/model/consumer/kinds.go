package consumer

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/model/input"
)

// Kind is one kind of consumer.
type Kind struct {
	input.Kind
	// Example is an empty object of the Go type that the kind is read into. It is unstructured for the kind of a CRD.
	Example runtime.Object
	// OlderVersion is what to list if a CRD does not serve Version.
	OlderVersion string
	// PodTemplate is set for the kinds that make Pods.
	PodTemplate func(metav1.Object) *corev1.PodTemplateSpec
	// Selector is set for the kinds that replace their Pods when the template changes.
	Selector func(metav1.Object) *metav1.LabelSelector
	// addReferences finds those that are not in a Pod template.
	addReferences func(references, metav1.Object)
}

// IsCRD reports whether a cluster may lack the kind, or serve it at another version.
func (k Kind) IsCRD() bool {
	_, isUnstructured := k.Example.(*unstructured.Unstructured)
	return isUnstructured
}

// Rolls reports whether restart: OnChange applies to the kind.
func (k Kind) Rolls() bool { return k.Selector != nil }

// Kinds is the only list of consumers. They are listed in this order, so Pods, which are the most, come late.
// A new one also needs its rights in artifacts/components/copy/rbac.yaml.
var Kinds = []Kind{{
	Kind: namespaced("apps/v1", "Deployment", "deployments"), Example: &appsv1.Deployment{},
	PodTemplate: func(o metav1.Object) *corev1.PodTemplateSpec { return &o.(*appsv1.Deployment).Spec.Template },
	Selector:    func(o metav1.Object) *metav1.LabelSelector { return o.(*appsv1.Deployment).Spec.Selector },
}, {
	Kind: namespaced("apps/v1", "StatefulSet", "statefulsets"), Example: &appsv1.StatefulSet{},
	PodTemplate: func(o metav1.Object) *corev1.PodTemplateSpec { return &o.(*appsv1.StatefulSet).Spec.Template },
	Selector:    func(o metav1.Object) *metav1.LabelSelector { return o.(*appsv1.StatefulSet).Spec.Selector },
}, {
	Kind: namespaced("apps/v1", "DaemonSet", "daemonsets"), Example: &appsv1.DaemonSet{},
	PodTemplate: func(o metav1.Object) *corev1.PodTemplateSpec { return &o.(*appsv1.DaemonSet).Spec.Template },
	Selector:    func(o metav1.Object) *metav1.LabelSelector { return o.(*appsv1.DaemonSet).Spec.Selector },
}, {
	Kind: namespaced("apps/v1", "ReplicaSet", "replicasets"), Example: &appsv1.ReplicaSet{},
	PodTemplate: func(o metav1.Object) *corev1.PodTemplateSpec { return &o.(*appsv1.ReplicaSet).Spec.Template },
}, {
	Kind: namespaced("batch/v1", "Job", "jobs"), Example: &batchv1.Job{},
	PodTemplate: func(o metav1.Object) *corev1.PodTemplateSpec { return &o.(*batchv1.Job).Spec.Template },
}, {
	Kind: namespaced("batch/v1", "CronJob", "cronjobs"), Example: &batchv1.CronJob{},
	PodTemplate: func(o metav1.Object) *corev1.PodTemplateSpec {
		return &o.(*batchv1.CronJob).Spec.JobTemplate.Spec.Template
	},
}, {
	Kind: namespaced("v1", "ServiceAccount", "serviceaccounts"), Example: &corev1.ServiceAccount{},
	addReferences: func(r references, o metav1.Object) {
		account := o.(*corev1.ServiceAccount)
		for _, reference := range account.ImagePullSecrets {
			r.add(secret, reference.Name)
		}
		for _, reference := range account.Secrets {
			r.add(secret, reference.Name)
		}
	},
}, {
	Kind: namespaced("networking.k8s.io/v1", "Ingress", "ingresses"), Example: &networkingv1.Ingress{},
	addReferences: func(r references, o metav1.Object) {
		for _, tls := range o.(*networkingv1.Ingress).Spec.TLS {
			r.add(secret, tls.SecretName)
		}
	},
}, {
	Kind: namespaced("v1", "Pod", "pods"), Example: &corev1.Pod{},
	addReferences: func(r references, o metav1.Object) { r.addPod(&o.(*corev1.Pod).Spec) },
}, {
	Kind: namespaced("gateway.networking.k8s.io/v1", "Gateway", "gateways"), Example: &unstructured.Unstructured{}, OlderVersion: "v1beta1",
	addReferences: func(r references, o metav1.Object) {
		r.addGateway(o.(*unstructured.Unstructured).Object["spec"], o.GetNamespace())
	},
}}

func namespaced(apiVersion, kind, resource string) input.Kind {
	return input.Kind{GroupVersionKind: schema.FromAPIVersionAndKind(apiVersion, kind), Resource: resource, Namespaced: true}
}

// Find returns false if objects of a kind are no consumers. The kind of a CRD is found at any version.
func Find(wanted schema.GroupVersionKind) (Kind, bool) {
	for _, kind := range Kinds {
		if kind.GroupKind() == wanted.GroupKind() && (kind.Version == wanted.Version || kind.IsCRD()) {
			return kind, true
		}
	}
	return Kind{}, false
}
