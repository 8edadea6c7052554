package source

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kubemirage/kubemirage/internal/informer"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// FollowKubeconfig keeps the Remote's kubeconfig equal to a key of a Secret, until the context ends.
func (r *Remote) FollowKubeconfig(ctx context.Context, secrets corev1client.SecretInterface, reference v1alpha1.SecretKeyReference) {
	missing := func(format string) {
		r.Disconnect(Fault{v1alpha1.ReasonKubeconfigNotFound, fmt.Sprintf(format, reference.Name, reference.Key)})
	}
	const noSecret = "the server's namespace has no Secret %s; create it, with a kubeconfig in the key %s"

	var watch *informer.Informer[corev1.Secret]
	watch = informer.New(informer.Config[corev1.Secret]{
		Resource: corev1.Resource("secrets"), ListWatch: informer.ListWatchOne(secrets, reference.Name), Example: &corev1.Secret{},
		Changed: func(_, secret *corev1.Secret, _ bool) {
			switch {
			case secret == nil:
				missing(noSecret)
			case len(secret.Data[reference.Key]) == 0:
				missing("the Secret %s has nothing in the key %s; put a kubeconfig there, or correct kubeconfigSecretRef.key")
			default:
				r.SetKubeconfig(secret.Data[reference.Key])
			}
		},
		Listed: func() {
			if len(watch.List()) == 0 {
				missing(noSecret)
			}
		},
	})
	watch.Run(ctx)
}
