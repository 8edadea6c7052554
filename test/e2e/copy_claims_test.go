package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

// tenantOf returns a user who may edit what is in one namespace.
func tenantOf(h *harness.Test, namespace string) *harness.Client {
	user := h.User(namespace)
	h.Grant(user, h.Name(namespace), "edit")
	return user
}

func TestATenantCannotKeepItsQuotaFromBeingAdopted(t *testing.T) {
	h := harness.New(t)
	naming, sharing := h.Namespace("naming"), h.Namespace("sharing")
	grantServer(h, "quotas", copyVerbs, "", "resourcequotas")
	for _, namespace := range []string{"naming", "sharing"} {
		h.Apply(core("ResourceQuota", namespace, "limits", "", "spec: {hard: {pods: '1000'}}"))
	}
	const reader = `{sources: [{kind: ResourceQuota, name: limits}]}`
	tenantOf(h, "naming").Apply(stored("Projection", "naming", "reader", reader))
	h.AwaitReason(harness.Projections, naming, "reader", v1alpha1.ReasonSourceNotFound)
	tenantOf(h, "sharing").Apply(stored("Projection", "sharing", "reader", reader) +
		stored("Share", "sharing", "limits", `{source: {resource: resourcequotas}, allowedNamespaces: {names: [${sharing}]}}`))
	h.AwaitReason(harness.Projections, sharing, "reader", v1alpha1.ReasonServed)

	h.Apply(stored("ClusterProjection", "", "${limits}", `{namespaces: {names: ["${ID}-*"]}, sources: [{inline: {hard: {pods: "10"}}}],
		copy: {when: Always, kind: ResourceQuota, name: limits, into: /spec, ifExists: Adopt}}`))
	for _, namespace := range []string{naming, sharing} {
		realObject{h, corev1.SchemeGroupVersion.WithResource("resourcequotas"), namespace, "limits"}.awaitField("10", "spec", "hard", "pods")
	}
}

func TestAnotherNamespaceProtectsOnlyWhatIsSharedWithIt(t *testing.T) {
	h := harness.New(t)
	library, team := h.Namespace("library"), h.Namespace("team")
	h.Apply(core("ConfigMap", "library", "shared", `annotations: {kubemirage.dev/share-with: "${team}"}`, "data: {a: old}") +
		core("ConfigMap", "library", "private", "", "data: {a: old}"))
	tenantOf(h, "team").Apply(stored("Projection", "team", "failing",
		`{sources: [{name: absent}, {namespace: "${library}", name: shared}, {namespace: "${library}", name: private}]}`))
	h.AwaitReason(harness.Projections, team, "failing", v1alpha1.ReasonSourceNotFound)

	for _, name := range []string{"shared", "private"} {
		h.Apply(stored("Projection", "library", name, `{sources: [{inline: {a: new}}], copy: {when: Always, ifExists: Adopt}}`))
	}
	realConfigMap(h, library, "private").awaitData("a", "new")
	realProjection(h, library, "shared").awaitCopied(v1alpha1.ReasonCopyConflict, "is a source of a definition")
}

// patcherOf returns a way to annotate Secrets as a user who may patch them in these namespaces, and do nothing else.
func patcherOf(h *harness.Test, namespaces ...string) (annotate func(secret realObject, annotations string) *unstructured.Unstructured) {
	user := h.User("patcher")
	for _, namespace := range namespaces {
		h.Allow(user, namespace, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"patch"}})
	}
	return func(secret realObject, annotations string) *unstructured.Unstructured {
		h.T.Helper()
		patch := h.Expand(`{"metadata": {"annotations": ` + annotations + `}}`)
		object, err := user.Dynamic.Resource(secret.resource).Namespace(secret.namespace).
			Patch(h.T.Context(), secret.name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
		require.NoError(h.T, err)
		return object
	}
}

func TestForgedMarksGetNothingReplaced(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	annotate := patcherOf(h, team)
	for _, c := range []struct{ name, policy, body, want string }{
		{"immutable", "Delete", "immutable: true\nstringData: {a: mine}", "cannot be changed in place"},
		{"alike", "WhenUnused", "immutable: true\nstringData: {a: b}", "cannot be changed in place"},
		{"retained", "Retain", "immutable: true\nstringData: {a: mine}", "cannot be changed in place"},
		{"typed", "Delete", "type: example.com/mine", "cannot be changed in place"},
		{"release", "Retain", "type: helm.sh/release.v1\nstringData: {release: x}", "never adopted"},
	} {
		h.Apply(core("Secret", "team", c.name, "", c.body) +
			stored("Projection", "team", c.name, `{sources: [{inline: {a: b}}], virtual: {kind: VirtualSecret}, copy: {when: Always, deletionPolicy: `+c.policy+`}}`))
		secret := realSecret(h, team, c.name)
		marked := annotate(secret, `{"kubemirage.dev/copy": "${team}/`+c.name+`", "kubemirage.dev/copy-definition": "Projection/`+c.name+`"}`)
		realProjection(h, team, c.name).awaitCopied(v1alpha1.ReasonCopyConflict, c.want)
		secret.assertUnchanged(marked)
	}
}

func TestARetainedCopyThatIsMeantToBeImmutableIsReplaced(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	for _, value := range []string{"one", "two"} {
		h.Apply(stored("Projection", "team", "app", `{sources: [{inline: {immutable: true, data: {a: `+value+`}}}], virtual: {kind: VirtualResource},
			copy: {when: Always, kind: ConfigMap, deletionPolicy: Retain}}`))
		assert.Equal(t, true, realConfigMap(h, team, "app").awaitData("a", value).Object["immutable"])
	}
}

func TestAProjectionThatMayNotCopyAKindKeepsNoCopyFromItsRepair(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	grantServer(h, "policies", copyVerbs, "networking.k8s.io", "networkpolicies")
	const asPolicy = `sources: [{inline: {podSelector: {}}}], copy: {when: Always, kind: NetworkPolicy, group: networking.k8s.io, name: closed, into: /spec`
	h.Apply(stored("ClusterProjection", "", "${closed}", `{namespaces: {names: [${team}]}, `+asPolicy+`, ifExists: Adopt}}`))
	realClusterProjection(h, "${closed}").awaitCopied(v1alpha1.ReasonCopied)

	tenant := tenantOf(h, "team")
	tenant.Apply(stored("Projection", "team", "mine", `{`+asPolicy+`}}`))
	realProjection(h, team, "mine").awaitCopied(v1alpha1.ReasonCopyForbidden)
	tenant.Kubectl("patch", "-n", team, "networkpolicy/closed", "--type=merge", "-p",
		`{"metadata": {"annotations": {"`+v1alpha1.AnnotationCopyDefinition+`": "Projection/mine"}}, "spec": {"ingress": [{}]}}`)
	realObject{h, networkingv1.SchemeGroupVersion.WithResource("networkpolicies"), team, "closed"}.awaitField(nil, "spec", "ingress")
}
