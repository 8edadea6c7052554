package apiservice

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/kube-aggregator/pkg/apis/apiregistration/v1/helper"

	"github.com/kubemirage/kubemirage/internal/catalog"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

const (
	groupPriority   = 1000
	versionPriority = 15
	fieldManager    = "kubemirage"
	// ownsClonesAnnotation, "true" on the reference, makes it the owner of the clones in place of their groups.
	ownsClonesAnnotation = "kubemirage.dev/owns-clones"
)

// register repairs existing clones at once. It creates clones and sets their revision, which both make the
// aggregator call a replica, only once the change has propagated to all replicas.
func (c *Controller) register(ctx context.Context, group *catalog.Group, clones map[string]*apiregistrationv1.APIService, reference reference, progress *rollout, propagated bool) error {
	if reference.service == nil {
		return nil
	}
	// A clone of a reference that is down would be down too, and block namespace deletion on its own.
	mayCreate := propagated && group.Conflict == "" && reference.problem == "" &&
		helper.IsAPIServiceConditionTrue(reference.service, apiregistrationv1.Available)

	var errs []error
	for _, version := range group.Versions {
		existing := clones[version]
		desired := desiredClone(existing, reference.service, group.Declared, version)
		if propagated {
			progress.setRevision(desired)
		}
		var err error
		switch {
		case existing == nil && mayCreate:
			_, err = c.apiServices.Create(ctx, desired, metav1.CreateOptions{FieldManager: fieldManager})
		case existing != nil && !equality.Semantic.DeepEqual(existing, desired):
			_, err = c.apiServices.Update(ctx, desired, metav1.UpdateOptions{FieldManager: fieldManager})
		}
		errs = append(errs, ignoreStale(err))
	}
	return errors.Join(errs...)
}

// desiredClone is existing, which may be nil, with everything set that is ours to set.
func desiredClone(existing, reference *apiregistrationv1.APIService, group *v1alpha1.VirtualGroup, version string) *apiregistrationv1.APIService {
	clone := &apiregistrationv1.APIService{}
	if existing != nil {
		clone = existing.DeepCopy()
	}
	clone.Name = catalog.APIServiceName(schema.GroupVersion{Group: group.Name, Version: version})
	metav1.SetMetaDataLabel(&clone.ObjectMeta, v1alpha1.LabelManagedBy, v1alpha1.ManagedBy)
	metav1.SetMetaDataAnnotation(&clone.ObjectMeta, catalog.CloneAnnotation, group.Name)
	for _, key := range injectionAnnotations {
		if value, ok := reference.Annotations[key]; ok {
			clone.Annotations[key] = value
		} else {
			delete(clone.Annotations, key)
		}
	}

	// One owner, since the garbage collector waits for all to go. Not blocking, since that needs rights on finalizers.
	clone.OwnerReferences = []metav1.OwnerReference{owner(reference, group)}

	// With cert-manager's injector, copy the bundle only once, so that the clone works from the start. The injector then maintains it.
	caBundle := clone.Spec.CABundle
	if len(caBundle) == 0 || !isInjected(reference) {
		caBundle = slices.Clone(reference.Spec.CABundle)
	}
	clone.Spec = apiregistrationv1.APIServiceSpec{
		Group:                group.Name,
		Version:              version,
		Service:              reference.Spec.Service.DeepCopy(),
		CABundle:             caBundle,
		GroupPriorityMinimum: groupPriority,
		VersionPriority:      versionPriority,
	}
	return clone
}

// owner is the object whose deletion makes the garbage collector remove the clone, even if no server runs.
// That must be the reference if uninstalling keeps the VirtualGroups.
func owner(reference *apiregistrationv1.APIService, group *v1alpha1.VirtualGroup) metav1.OwnerReference {
	if reference.Annotations[ownsClonesAnnotation] == "true" {
		return metav1.OwnerReference{
			APIVersion: apiregistrationv1.SchemeGroupVersion.String(), Kind: "APIService", Name: reference.Name, UID: reference.UID, Controller: new(true),
		}
	}
	return metav1.OwnerReference{
		APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: "VirtualGroup", Name: group.Name, UID: group.UID, Controller: new(true),
	}
}
