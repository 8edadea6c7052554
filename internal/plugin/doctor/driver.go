package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubemirage/kubemirage/internal/model/mount"
	"github.com/kubemirage/kubemirage/internal/plugin/installation"
	"github.com/kubemirage/kubemirage/internal/plugin/live"
	"github.com/kubemirage/kubemirage/internal/plugin/phrase"
	"github.com/kubemirage/kubemirage/internal/resolve"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

const (
	defaultDriverNamespace = "kubemirage-csi"
	installDriver          = "install the csi component: components/csi in the kustomization, or csi.enabled in the chart"
)

// Driver is what the cluster has of the CSI driver.
type Driver struct {
	Object    Fetched[*storagev1.CSIDriver]
	DaemonSet Fetched[*appsv1.DaemonSet]
	// These are read only if there is an Object. MayNotMount says that RBAC keeps service accounts from asking for mounts.
	Nodes       Fetched[[]*storagev1.CSINode]
	MayNotMount Fetched[bool]
}

func readDriver(ctx context.Context, c *live.Client) (d Driver) {
	d.Object = fetched(live.Get[storagev1.CSIDriver](ctx, c, live.CSIDrivers, "", mount.DriverName))
	// A tenant can give a DaemonSet any name, but cannot write this binding.
	namespace := defaultDriverNamespace
	if binding, _ := live.Get[rbacv1.ClusterRoleBinding](ctx, c, installation.ClusterRoleBindings, "", mount.DaemonSetName); binding != nil && len(binding.Subjects) == 1 {
		namespace = cmp.Or(binding.Subjects[0].Namespace, namespace)
	}
	d.DaemonSet = fetched(live.Get[appsv1.DaemonSet](ctx, c, appsv1.SchemeGroupVersion.WithResource("daemonsets"), namespace, mount.DaemonSetName))
	if d.Object.Value != nil {
		d.Nodes = list[storagev1.CSINode](ctx, c, storagev1.SchemeGroupVersion.WithResource("csinodes"), "")
		d.MayNotMount = fetched(mayNotMount(ctx, c))
	}
	return d
}

func mayNotMount(ctx context.Context, c *live.Client) (bool, error) {
	for _, verb := range []string{"get", "watch"} {
		review, err := c.Kube.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			Groups:             []string{"system:serviceaccounts", "system:authenticated"},
			ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Group: virtual.GroupName, Resource: mount.Resource},
		}}, metav1.CreateOptions{})
		if apierrors.IsForbidden(err) {
			return false, fmt.Errorf("%w create subjectaccessreviews", live.ErrForbidden)
		} else if err != nil || !review.Status.Allowed {
			return err == nil, err
		}
	}
	return false, nil
}

func checkDriver(s *State, f *findings) string {
	d := s.Driver
	switch {
	case f.failed(d.Object.Err, d.DaemonSet.Err):
		return ""
	case d.Object.Value == nil && d.DaemonSet.Value == nil:
		if user := s.firstWhere((*resolve.Definition).HasMount); user != "" {
			f.add(Warning, installDriver, "it is not installed, so no Pod can mount the object of %s", user)
		}
		return "it is not installed, and no definition has mount"
	case d.Object.Value == nil:
		f.add(Fault, installDriver, "the CSIDriver %s is missing, so no Pod can mount a virtual object", mount.DriverName)
		return ""
	case d.DaemonSet.Value == nil:
		f.add(Fault, installDriver, "the DaemonSet %s is missing, so no Pod with one of its volumes starts or finishes terminating", mount.DaemonSetName)
		return ""
	}
	if spec := d.Object.Value.Spec; !slices.Contains(spec.VolumeLifecycleModes, storagev1.VolumeLifecycleEphemeral) ||
		!ptr.Deref(spec.PodInfoOnMount, false) || !ptr.Deref(spec.RequiresRepublish, false) ||
		!slices.ContainsFunc(spec.TokenRequests, func(token storagev1.TokenRequest) bool { return token.Audience == "" }) {
		f.add(Fault, "kubectl delete csidriver "+mount.DriverName+"; then "+s.reinstall(),
			"the CSIDriver has been changed: it needs the mode Ephemeral, podInfoOnMount, requiresRepublish, and a token with no audience")
	}
	if installation.IsCopiesOnly(s.Deployment.Value) {
		f.add(Fault, "remove the option copies-only, or the option csi", "the server makes only copies, so there is nothing to mount")
	}
	if !f.failed(d.MayNotMount.Err) && d.MayNotMount.Value {
		f.add(Fault, installDriver, "service accounts may not get and watch %s.%s", mount.Resource, virtual.GroupName)
	}
	return checkDriverPods(d, f)
}

func checkDriverPods(d Driver, f *findings) string {
	set := d.DaemonSet.Value
	wanted, ready, registered := int(set.Status.DesiredNumberScheduled), int(set.Status.NumberReady), 0
	for _, node := range d.Nodes.Value {
		if slices.ContainsFunc(node.Spec.Drivers, func(driver storagev1.CSINodeDriver) bool { return driver.Name == mount.DriverName }) {
			registered++
		}
	}
	look := fmt.Sprintf("see why: kubectl describe daemonset,pods -n %s", set.Namespace)
	switch {
	case ready == 0:
		f.add(Fault, look, "it is ready on no node")
	case ready < wanted:
		f.add(Warning, look, "it is ready on %d of %s, and no Pod with one of its volumes starts on the others", ready, phrase.Count(wanted, "node"))
	}
	if !f.failed(d.Nodes.Err) && registered < ready {
		f.add(Fault, "if the kubelet's directory is not /var/lib/kubelet, set csi.kubeletDir in the chart, or patch the DaemonSet",
			"it is ready on %s, but the kubelet knows of it on only %d", phrase.Count(ready, "node"), registered)
	}
	return "it is ready on " + phrase.Count(ready, "node")
}
