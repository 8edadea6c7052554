// Package consumer finds what refers to ConfigMaps, Secrets and ServiceAccounts. Of the objects that
// it watches, it keeps only the references.
package consumer

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// The kinds that a Reference can have, all of the core group.
const (
	configMap      = "ConfigMap"
	secret         = "Secret"
	serviceAccount = "ServiceAccount"
)

// Reference names an object in the consumer's namespace.
type Reference struct {
	Kind, Name string
}

// IsReferable reports whether consumers can refer to a kind of the core group.
func IsReferable(kind string) bool {
	return kind == configMap || kind == secret || kind == serviceAccount
}

// Demands reports whether a namespace's annotations ask for the copies of a name.
func Demands(annotations map[string]string, name string) bool {
	for item := range strings.FieldsFuncSeq(annotations[v1alpha1.AnnotationDemand], isSeparator) {
		if item == name {
			return true
		}
	}
	return false
}

func isSeparator(r rune) bool { return strings.ContainsRune(", \t\r\n", r) }

// record is all that is kept of a consumer.
type record struct {
	metav1.ObjectMeta
	references []Reference
	// mayPrecede says that its Pods may be running although something that they use is absent.
	mayPrecede bool
}

func newRecord(object metav1.Object) *record {
	return &record{
		ObjectMeta: metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName(), ResourceVersion: object.GetResourceVersion()},
		references: References(object), mayPrecede: mayPrecede(object),
	}
}

// mayPrecede is true for a workload that has an optional reference, or has had a copy that was deleted.
func mayPrecede(object metav1.Object) bool {
	template := podTemplate(object)
	if template == nil {
		return false
	}
	for label := range object.GetLabels() {
		if strings.HasPrefix(label, v1alpha1.LabelStartedWithPrefix) {
			return true
		}
	}
	for _, usage := range Usages(&template.Spec) {
		if !usage.IsEmpty() && !usage.Required {
			return true
		}
	}
	return false
}

// References returns what an object refers to. A Gateway must be unstructured, and any other kind typed.
func References(object metav1.Object) []Reference {
	found := references{}
	if template := podTemplate(object); template != nil {
		found.addPod(&template.Spec)
	}
	switch object := object.(type) {
	case *corev1.Pod:
		found.addPod(&object.Spec)
	case *corev1.ServiceAccount:
		for _, reference := range object.ImagePullSecrets {
			found.add(secret, reference.Name)
		}
		for _, reference := range object.Secrets {
			found.add(secret, reference.Name)
		}
	case *networkingv1.Ingress:
		for _, tls := range object.Spec.TLS {
			found.add(secret, tls.SecretName)
		}
	case *unstructured.Unstructured:
		found.addGateway(object.Object["spec"], object.GetNamespace())
	}
	return slices.Collect(maps.Keys(found))
}

func podTemplate(object metav1.Object) *corev1.PodTemplateSpec {
	switch object := object.(type) {
	case *appsv1.Deployment:
		return &object.Spec.Template
	case *appsv1.StatefulSet:
		return &object.Spec.Template
	case *appsv1.DaemonSet:
		return &object.Spec.Template
	case *appsv1.ReplicaSet:
		return &object.Spec.Template
	case *batchv1.Job:
		return &object.Spec.Template
	case *batchv1.CronJob:
		return &object.Spec.JobTemplate.Spec.Template
	}
	return nil
}

type references map[Reference]Usage

// add is for a reference through which no content reaches a container.
func (r references) add(kind, name string) {
	if reference := (Reference{kind, name}); name != "" {
		r[reference] = r[reference].with(Usage{})
	}
}

// addGateway goes by the names of fields, since Gateway API moves them about between its releases.
func (r references) addGateway(value any, namespace string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			r.addGateway(item, namespace)
		}
	case map[string]any:
		for field, member := range value {
			switch field {
			case "certificateRefs", "caCertificateRefs":
				list, _ := member.([]any)
				for _, item := range list {
					r.addCertificate(item, namespace)
				}
			case "clientCertificateRef":
				r.addCertificate(member, namespace)
			default:
				r.addGateway(member, namespace)
			}
		}
	}
}

// addCertificate leaves other namespaces out, or a tenant could have copies made in them.
func (r references) addCertificate(value any, namespace string) {
	reference, _ := value.(map[string]any)
	text := func(field, fallback string) string {
		if given, _ := reference[field].(string); given != "" {
			return given
		}
		return fallback
	}
	if text("group", "") == "" && text("namespace", namespace) == namespace {
		r.add(text("kind", secret), text("name", ""))
	}
}
