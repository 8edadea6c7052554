package rig

import (
	"net/http"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kubemirage/kubemirage/pkg/generated/clientset/versioned"
)

// User returns the plane as a new service account sees it, which has a ClusterRole in its own namespace alone.
func (r *Rig) User(namespace, role string) *Rig {
	config, subjects := r.newAccount(namespace, role)
	Must(r.Kube.RbacV1().RoleBindings(namespace).Create(r.Ctx, &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role}, Subjects: subjects,
	}, metav1.CreateOptions{}))
	user := &Rig{Ctx: r.Ctx, Dir: r.Dir, Config: config}
	user.writeAs(config)
	user.readAs(config)
	r.Until("the role is in force", 20*time.Millisecond, func() bool {
		code, _ := user.Read(Native, namespace, "absent")
		return code == http.StatusNotFound
	})
	return user
}

// addReader has reads made by a service account that may view all namespaces.
func (r *Rig) addReader() {
	config, subjects := r.newAccount(Platform, "reader")
	Must(r.Kube.RbacV1().ClusterRoleBindings().Create(r.Ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "reader"}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"}, Subjects: subjects,
	}, metav1.CreateOptions{}))
	r.readAs(config)
}

func (r *Rig) newAccount(namespace, name string) (*rest.Config, []rbacv1.Subject) {
	accounts := r.Kube.CoreV1().ServiceAccounts(namespace)
	Must(accounts.Create(r.Ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}))
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(7 * 24 * 3600))}}
	config := rest.AnonymousClientConfig(r.Config)
	config.BearerToken = Must(accounts.CreateToken(r.Ctx, name, request, metav1.CreateOptions{})).Status.Token
	config.DisableCompression = true
	return config, []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}}
}

func (r *Rig) writeAs(config *rest.Config) {
	r.Mirage = Must(versioned.NewForConfig(config))
	binary := rest.CopyConfig(config)
	binary.ContentType = runtime.ContentTypeProtobuf
	r.Kube = Must(kubernetes.NewForConfig(binary))
}

func (r *Rig) readAs(config *rest.Config) {
	r.ReaderConfig, r.reader = config, Must(rest.HTTPClientFor(config))
}
