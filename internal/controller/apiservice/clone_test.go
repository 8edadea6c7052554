package apiservice

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

const inject = "cert-manager.io/inject-ca-from"

var declared = &v1alpha1.VirtualGroup{ObjectMeta: metav1.ObjectMeta{Name: "a.example.com", UID: "uid"}}

func referenceWith(annotations map[string]string, caBundle string) *apiregistrationv1.APIService {
	return &apiregistrationv1.APIService{
		ObjectMeta: metav1.ObjectMeta{Name: "v1.reference.example.com", Annotations: annotations},
		Spec: apiregistrationv1.APIServiceSpec{
			Service:  &apiregistrationv1.ServiceReference{Namespace: "system", Name: "server", Port: new(int32(443))},
			CABundle: []byte(caBundle),
		},
	}
}

func TestANewClone(t *testing.T) {
	reference := referenceWith(map[string]string{inject: "system/serving", "argocd.argoproj.io/tracking-id": "theirs"}, "ca")
	clone := desiredClone(nil, reference, declared, "v2")
	assert.Equal(t, &apiregistrationv1.APIService{
		ObjectMeta: metav1.ObjectMeta{
			Name:        "v2.a.example.com",
			Labels:      map[string]string{"app.kubernetes.io/managed-by": "kubemirage"},
			Annotations: map[string]string{inject: "system/serving", "kubemirage.dev/virtual-group": "a.example.com"},
			OwnerReferences: []metav1.OwnerReference{
				{APIVersion: "kubemirage.dev/v1alpha1", Kind: "VirtualGroup", Name: "a.example.com", UID: "uid", Controller: new(true)},
			},
		},
		Spec: apiregistrationv1.APIServiceSpec{
			Group: "a.example.com", Version: "v2", Service: reference.Spec.Service, CABundle: []byte("ca"), GroupPriorityMinimum: 1000, VersionPriority: 15,
		},
	}, clone)
	assert.Equal(t, clone, desiredClone(clone, reference, declared, "v2"), "a second pass would write")
}

func TestTheOwnerFollowsTheReference(t *testing.T) {
	plain, owning := referenceWith(nil, "ca"), referenceWith(map[string]string{ownsClonesAnnotation: "true"}, "ca")
	owning.UID = "the reference's"
	original := desiredClone(nil, plain, declared, "v1")

	clone := desiredClone(original, owning, declared, "v1")
	assert.Equal(t, []metav1.OwnerReference{
		{APIVersion: "apiregistration.k8s.io/v1", Kind: "APIService", Name: owning.Name, UID: owning.UID, Controller: new(true)},
	}, clone.OwnerReferences)
	assert.Equal(t, original, desiredClone(clone, plain, declared, "v1"))
}

func TestWhoKeepsTheCABundle(t *testing.T) {
	injected := map[string]string{inject: "system/serving"}
	for name, test := range map[string]struct {
		annotations map[string]string
		held, want  string
	}{
		"the injector":            {injected, "injected", "injected"},
		"emptied":                 {injected, "", "the reference's"},
		"a fixed one":             {nil, "old", "the reference's"},
		"injection is turned off": {map[string]string{"cert-manager.io/inject-apiserver-ca": "false"}, "old", "the reference's"},
	} {
		existing := desiredClone(nil, referenceWith(injected, test.held), declared, "v1")
		clone := desiredClone(existing, referenceWith(test.annotations, "the reference's"), declared, "v1")
		assert.Equal(t, test.want, string(clone.Spec.CABundle), name)
		assert.Equal(t, test.annotations[inject], clone.Annotations[inject], name)
	}
}

func TestAFaultyReferenceIsDescribed(t *testing.T) {
	for want, service := range map[string]*apiregistrationv1.APIService{
		"does not exist":            nil,
		"has no spec.service":       {},
		"has no spec.caBundle yet":  referenceWith(map[string]string{inject: "system/serving"}, ""),
		"has neither spec.caBundle": referenceWith(nil, ""),
	} {
		assert.Contains(t, inspectReference("v1.r", service).problem, "The reference APIService v1.r "+want)
	}
	assert.Empty(t, inspectReference("v1.r", referenceWith(nil, "ca")).problem)
}

func TestANewLeaderKeepsTheStamp(t *testing.T) {
	stamped := func(r rollout) string {
		clone := &apiregistrationv1.APIService{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{revisionAnnotation: "uid/1/2"}}}
		r.setRevision(clone)
		return clone.Annotations[revisionAnnotation]
	}
	assert.Equal(t, "uid/1/2", stamped(rollout{revision: "uid/1/"}))
	assert.Equal(t, "uid/1/1", stamped(rollout{revision: "uid/1/", refreshes: 1}))
	assert.Equal(t, "uid/2/0", stamped(rollout{revision: "uid/2/"}))
}
