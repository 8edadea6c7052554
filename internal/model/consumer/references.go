// Package consumer lists the kinds that can refer to a ConfigMap, Secret, ServiceAccount or virtual object, and finds those references.
package consumer

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// The stored kinds that a Reference can have, all of the core group.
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

// References returns what an object refers to. It must have the Go type of its kind's Example.
func (k Kind) References(object metav1.Object) []Reference {
	found := references{}
	if k.PodTemplate != nil {
		found.addPod(&k.PodTemplate(object).Spec)
	}
	if k.addReferences != nil {
		k.addReferences(found, object)
	}
	return slices.Collect(maps.Keys(found))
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
