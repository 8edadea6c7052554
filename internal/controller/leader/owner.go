package leader

import (
	"context"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/util/retry"
)

// ownedLeases makes the server's service account the owner of the Lease, so that both go together. A replica
// cannot release the Lease when it is uninstalled, because it loses its rights before it is told to stop.
type ownedLeases struct {
	coordinationclient.LeaseInterface
	owners []metav1.OwnerReference
}

func (l *ownedLeases) Leases(string) coordinationclient.LeaseInterface { return l }

func (l *ownedLeases) Create(ctx context.Context, lease *coordinationv1.Lease, options metav1.CreateOptions) (*coordinationv1.Lease, error) {
	lease.OwnerReferences = l.owners
	return l.LeaseInterface.Create(ctx, lease, options)
}

// findOwner asks the cluster who the server is. A user who is no service account of the namespace can own nothing in it.
func (l *ownedLeases) findOwner(ctx context.Context, client kubernetes.Interface, namespace string) error {
	review, err := client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	user := review.Status.UserInfo
	if name, isAccount := strings.CutPrefix(user.Username, "system:serviceaccount:"+namespace+":"); isAccount && user.UID != "" {
		l.owners = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ServiceAccount", Name: name, UID: types.UID(user.UID)}}
	}
	return nil
}

// adopt gives the owner to a Lease that an earlier release made without one.
func (l *ownedLeases) adopt(ctx context.Context) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		lease, err := l.Get(ctx, LeaseName, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		}
		if err != nil || len(lease.OwnerReferences) > 0 || len(l.owners) == 0 {
			return err
		}
		lease.OwnerReferences = l.owners
		_, err = l.Update(ctx, lease, metav1.UpdateOptions{})
		return err
	})
}
