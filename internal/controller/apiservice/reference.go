package apiservice

import (
	"fmt"
	"slices"

	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
)

// injectionAnnotations each ask cert-manager's injector to keep an APIService's caBundle.
var injectionAnnotations = []string{
	"cert-manager.io/inject-ca-from",
	"cert-manager.io/inject-ca-from-secret",
	"cert-manager.io/inject-apiserver-ca",
}

// reference is the APIService that clones are made from.
type reference struct {
	// service is nil if there is none that can be cloned.
	service *apiregistrationv1.APIService
	// problem says why no clone can be made from it, and is empty if one can.
	problem string
}

func inspectReference(name string, service *apiregistrationv1.APIService) reference {
	unusable := func(format string) reference { return reference{problem: fmt.Sprintf(format, name)} }
	switch {
	case service == nil:
		return unusable("The reference APIService %s does not exist. Create it, or name another with --reference-apiservice.")
	case service.Spec.Service == nil:
		return unusable("The reference APIService %s has no spec.service.")
	case len(service.Spec.CABundle) > 0:
		return reference{service: service}
	case isInjected(service):
		waiting := unusable("The reference APIService %s has no spec.caBundle yet. Check that cert-manager's CA injector runs.")
		waiting.service = service
		return waiting
	default:
		return unusable("The reference APIService %s has neither spec.caBundle nor a cert-manager CA injection annotation.")
	}
}

func isInjected(service *apiregistrationv1.APIService) bool {
	return slices.ContainsFunc(injectionAnnotations, func(key string) bool {
		value := service.Annotations[key]
		return value != "" && value != "false"
	})
}
