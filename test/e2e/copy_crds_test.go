package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

func TestCopiesCarryOnWithoutCRDs(t *testing.T) {
	d := harness.Alone(t)
	h := d.Test
	team := h.Namespace("team")
	install := func() { h.Kubectl("apply", "--server-side", "--force-conflicts", "-k", h.Path("artifacts/crds")) }
	defer install()
	h.Apply(core("ConfigMap", "team", "base", "", "data: {a: one}") + workloadUsing("DaemonSet", "team", "web", "orphan") +
		stored("Projection", "team", "app", `{sources: [{name: base}], copy: {when: OnDemand, name: orphan, deletionPolicy: WhenUnused}}`) +
		stored("Projection", "team", "live", `{sources: [{name: base}], copy: {when: Always}}`))
	base, live, orphan := realConfigMap(h, team, "base"), realConfigMap(h, team, "live"), realConfigMap(h, team, "orphan")
	orphan.awaitAnnotation(v1alpha1.AnnotationCopyProof)

	h.Kubectl("delete", "crd", "sourceclusters.kubemirage.dev", "virtualgroups.kubemirage.dev", "shares.kubemirage.dev", "clusterprojections.kubemirage.dev")
	base.edit(`{"data": {"a": "two"}}`)
	live.awaitData("a", "two")
	d.Restart("--copy-grace=1s")
	base.edit(`{"data": {"a": "three"}}`)
	live.awaitData("a", "three")
	orphan.awaitData("a", "three")
	realProjection(h, team, "live").awaitCopied(v1alpha1.ReasonCopied)

	h.Kubectl("delete", "crd", "projections.kubemirage.dev")
	orphan.awaitAnnotation(v1alpha1.AnnotationHeldUntil)
	h.Kubectl("delete", "-n", team, "daemonset/web")
	orphan.awaitGone()

	install()
	h.Eventually(func(t *assert.CollectT) {
		assert.NoError(t, h.TryApply(stored("ClusterProjection", "", "${again}", `{namespaces: {names: [${team}]}, sources: [{name: base}], copy: {when: Always}}`)))
	})
	realConfigMap(h, team, h.Name("again")).awaitData("a", "three")
	awaitCopier(h, "team")
}
