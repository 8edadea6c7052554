// Package hashkey keeps the replicas agreed on the random key of their hashes and digests.
package hashkey

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"

	"github.com/kubemirage/kubemirage/internal/informer"
)

// SecretName names the Secret, in the server's namespace.
const SecretName = "kubemirage-hash-key"

const (
	dataKey        = "key"
	keyBytes       = 32
	retryPeriod    = time.Second
	requestTimeout = 10 * time.Second
)

// Load returns the key, and tries until the cluster answers. If there is none yet, whichever
// replica stores a random one first decides for all.
func Load(ctx context.Context, client kubernetes.Interface, namespace string) ([]byte, error) {
	proposed := make([]byte, keyBytes)
	_, _ = rand.Read(proposed) // documented never to fail
	key, err := ensure(ctx, client, namespace, proposed)
	if err == nil && len(key) < keyBytes {
		return nil, fmt.Errorf("the key %q of the Secret %s/%s must hold at least %d random bytes; delete the Secret to have it made again",
			dataKey, namespace, SecretName, keyBytes)
	}
	return key, err
}

// Keep stores the key again whenever its Secret is deleted, so that later replicas agree with this one, until ctx ends.
func Keep(ctx context.Context, client kubernetes.Interface, namespace string, key []byte) {
	check := func() {
		if stored, err := ensure(ctx, client, namespace, key); err == nil && !bytes.Equal(stored, key) {
			klog.FromContext(ctx).Info("The hash key was replaced; restart every replica, since those with different keys cannot continue each other's lists",
				"secret", klog.KRef(namespace, SecretName))
		}
	}
	informer.New(informer.Config[corev1.Secret]{
		Resource: corev1.Resource("secrets"), ListWatch: informer.ListWatchOne(client.CoreV1().Secrets(namespace), SecretName), Example: &corev1.Secret{},
		Changed: func(before, _ *corev1.Secret, _ bool) {
			if before != nil {
				check()
			}
		},
		// The Secret may have been deleted or replaced before the first list.
		Listed: check,
	}).Run(ctx)
}

// ensure returns the stored key, which is proposed if there was none. It fails only when ctx ends.
func ensure(ctx context.Context, client kubernetes.Interface, namespace string, proposed []byte) (stored []byte, err error) {
	secrets := client.CoreV1().Secrets(namespace)
	err = wait.PollUntilContextCancel(ctx, retryPeriod, true, func(ctx context.Context) (bool, error) {
		attempt, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		secret, err := secrets.Get(attempt, SecretName, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			secret, err = secrets.Create(attempt, &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Name: SecretName, Labels: map[string]string{"app.kubernetes.io/name": "kubemirage"}},
				Data:       map[string][]byte{dataKey: proposed},
			}, metav1.CreateOptions{})
		}
		if err == nil {
			stored = secret.Data[dataKey]
		} else if !apierrors.IsAlreadyExists(err) && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Cannot read or store the hash key; will retry", "secret", klog.KRef(namespace, SecretName))
		}
		return err == nil, nil
	})
	return stored, err
}
