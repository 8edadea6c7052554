package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// User returns a client for the user Name(name), who has a certificate of their own and no rights yet.
func (h *Test) User(name string, groups ...string) *Client {
	h.T.Helper()
	return h.UserNamed(h.Name(name), groups...)
}

// UserNamed is User for exactly this name.
func (h *Test) UserNamed(name string, groups ...string) *Client {
	h.T.Helper()
	return h.signedBy(h.cluster.caCert, h.cluster.caKey, name, groups)
}

// ProxyNamed returns a client whose certificate has this name, and is from the front proxy's authority.
func (h *Test) ProxyNamed(name string) *Client {
	h.T.Helper()
	return h.signedBy(h.suite.plane.ProxyCACert, h.suite.plane.ProxyCAKey, name, nil)
}

func (h *Test) signedBy(caCert, caKey, name string, groups []string) *Client {
	h.T.Helper()
	authority, err := tls.LoadX509KeyPair(caCert, caKey)
	require.NoError(h.T, err)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(h.T, err)
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:     pkix.Name{CommonName: name, Organization: groups},
		NotBefore:   authority.Leaf.NotBefore,
		NotAfter:    authority.Leaf.NotAfter,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, authority.Leaf, key.Public(), authority.PrivateKey)
	require.NoError(h.T, err)

	config := rest.CopyConfig(h.cluster.admin)
	config.CertData = pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: certificate})
	config.KeyData, err = keyutil.MarshalPrivateKeyToPEM(key)
	require.NoError(h.T, err)
	return newClient(h.T, h, name, config)
}

// Rule makes an RBAC rule from comma-separated verbs and resources: Rule("get,list", "", "configmaps").
func Rule(verbs, group, resources string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{
		Verbs: strings.Split(verbs, ","), APIGroups: []string{group}, Resources: strings.Split(resources, ","), ResourceNames: names,
	}
}

// Allow gives the user these rules in a namespace, or everywhere if that is "", and waits until they hold.
func (h *Test) Allow(user *Client, namespace string, rules ...rbacv1.PolicyRule) {
	h.T.Helper()
	h.Grant(user, namespace, h.clusterRole(nil, rules))
}

// Grant binds the user to a ClusterRole in a namespace, or everywhere if that is "", and waits until that holds.
func (h *Test) Grant(user *Client, namespace, clusterRole string) {
	h.T.Helper()
	ctx, rbac := h.T.Context(), h.Kube.RbacV1()
	meta := metav1.ObjectMeta{GenerateName: h.Name("")}
	subjects := []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user.UserName}}
	ref := rbacv1.RoleRef{Kind: "ClusterRole", Name: clusterRole}
	if namespace == "" {
		binding, err := rbac.ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: ref}, metav1.CreateOptions{})
		require.NoError(h.T, err)
		h.deleteLater(binding.Name, rbac.ClusterRoleBindings().Delete)
	} else {
		_, err := rbac.RoleBindings(namespace).Create(ctx, &rbacv1.RoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: ref}, metav1.CreateOptions{})
		require.NoError(h.T, err)
	}
	role, err := rbac.ClusterRoles().Get(ctx, clusterRole, metav1.GetOptions{})
	require.NoError(h.T, err)
	h.awaitRule(user.UserName, namespace, role.Rules[0])
}

// OpenToServer lets the server read more kinds, as an operator would, until the test ends.
func (h *Test) OpenToServer(group, resources string) {
	h.T.Helper()
	rule := Rule("get,list,watch", group, resources)
	h.clusterRole(map[string]string{"kubemirage.dev/aggregate-to-server": "true"}, []rbacv1.PolicyRule{rule})
	h.awaitRule(ServerUser, "", rule)
}

func (h *Test) clusterRole(labels map[string]string, rules []rbacv1.PolicyRule) string {
	h.T.Helper()
	roles := h.Kube.RbacV1().ClusterRoles()
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{GenerateName: h.Name(""), Labels: labels}, Rules: rules}
	role, err := roles.Create(h.T.Context(), role, metav1.CreateOptions{})
	require.NoError(h.T, err)
	h.deleteLater(role.Name, roles.Delete)
	return role.Name
}

// awaitRule asks kube-apiserver and not the server, which would remember a refusal.
func (h *Test) awaitRule(user, namespace string, rule rbacv1.PolicyRule) {
	h.T.Helper()
	attributes := &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: rule.Verbs[0], Group: rule.APIGroups[0]}
	attributes.Resource, attributes.Subresource, _ = strings.Cut(rule.Resources[0], "/")
	if len(rule.ResourceNames) > 0 {
		attributes.Name = rule.ResourceNames[0]
	}
	h.Eventually(func(t *assert.CollectT) {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: attributes}}
		review, err := h.Kube.AuthorizationV1().SubjectAccessReviews().Create(h.T.Context(), review, metav1.CreateOptions{})
		require.NoError(t, err)
		assert.True(t, review.Status.Allowed, "%s may not yet %v", user, rule)
	})
}
