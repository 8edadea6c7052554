package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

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
