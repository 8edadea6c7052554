package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"

	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

// helmRelease is the chart on a plane of its own, which has a group and a copy that is made from the group's kind.
type helmRelease struct {
	*harness.Disruptor
	group        ownGroup
	source, copy realObject
}

const helmChart = "artifacts/chart"

func (r helmRelease) helm(command, chart string, args ...string) {
	r.T.Helper()
	r.Helm(append([]string{
		command, "kubemirage", chart, "--namespace", harness.SystemNamespace,
		"--set", fmt.Sprint("service.port=", r.Plane().ServicePort), "--set", "extraArgs={--shutdown-delay-duration=0s}",
	}, args...)...)
}

// change shows that the server is at work, with the rights that the chart gave it.
func (r helmRelease) change(value string) {
	r.T.Helper()
	r.source.edit(`{"data": {"key": "` + value + `"}}`)
	r.copy.awaitData("key", value)
}

func (r helmRelease) awaitServed(value string) {
	r.T.Helper()
	r.change(value)
	r.group.await("Served")
	// New clients, which trust the CA of the moment.
	r.Sub(r.T).AwaitData(r.group.resource("v1alpha1", "cats"), r.copy.namespace, "tom", `{"key": "`+value+`"}`)
}

// awaitAPIServices waits until just these lead to a Service.
func (r helmRelease) awaitAPIServices(want ...string) {
	r.T.Helper()
	r.Eventually(func(t *assert.CollectT) {
		list, err := r.APIServices.List(r.T.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		var names []string
		for _, service := range list.Items {
			if service.Spec.Service != nil {
				names = append(names, service.Name)
			}
		}
		assert.Equal(t, want, names)
	})
}

// supplyCertificate puts one from a new CA into the Secret "own", and returns the CA.
func (r helmRelease) supplyCertificate() (authority []byte) {
	chain, key, err := certutil.GenerateSelfSignedCertKey(r.Plane().ServerName, nil, nil)
	require.NoError(r.T, err)
	certificates, err := certutil.ParseCertsPEM(chain)
	require.NoError(r.T, err)
	authority, err = certutil.EncodeCertificates(certificates[1])
	require.NoError(r.T, err)
	r.Apply(fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {namespace: %s, name: own}\nstringData: {tls.crt: %q, tls.key: %q, ca.crt: %q}",
		harness.SystemNamespace, chain, key, authority))
	return authority
}

func (r helmRelease) upgradeToTrust(authority []byte) {
	file := filepath.Join(r.T.TempDir(), "ca.crt")
	require.NoError(r.T, os.WriteFile(file, authority, 0o600))
	r.helm("upgrade", helmChart, "--set", "certificate.secretName=own", "--set-file", "certificate.caBundle="+file)
}

func (r helmRelease) awaitCloneTrusts(authority []byte) {
	r.T.Helper()
	r.group.awaitClone(func(t *assert.CollectT, clone *apiService) {
		assert.Equal(t, string(authority), string(clone.Spec.CABundle))
		assert.NotContains(t, clone.Annotations, injectCAFrom)
	})
}

// earlierChart is the chart with a CRD whose column has another name.
func earlierChart(h *harness.Test) string {
	dir := h.T.TempDir()
	require.NoError(h.T, os.CopyFS(dir, os.DirFS(h.Path(helmChart))))
	crd := filepath.Join(dir, "templates/generated/crds/kubemirage.dev_shares.yaml")
	content, err := os.ReadFile(crd)
	require.NoError(h.T, err)
	require.NoError(h.T, os.WriteFile(crd, []byte(strings.Replace(string(content), "name: Resource\n", "name: Earlier\n", 1)), 0o600))
	return dir
}

// The steps share one plane, which is most of their cost.
func TestHelm(t *testing.T) {
	h := harness.Empty(t)
	team := h.Namespace("team")
	r := helmRelease{h, newOwnGroup(h.Test, "pets"), realConfigMap(h.Test, team, "source"), realConfigMap(h.Test, team, "copy")}
	columns := func() string {
		return h.Kubectl("get", "crd", "shares.kubemirage.dev", "-o=jsonpath={..additionalPrinterColumns[*].name}")
	}

	t.Log("install, with cert-manager")
	h.Kubectl("apply", "-f", "artifacts/namespace.yaml")
	r.helm("install", earlierChart(h.Test))
	// No server runs yet, so the quota has to take effect while the APIService is unavailable.
	assert.Equal(t, "system-cluster-critical", awaitServerPod(h.Test).Spec.PriorityClassName)
	h.Deploy()
	h.Kubectl("create", "configmap", "source", "-n", team)
	r.group.apply(onlyCats)
	h.Apply(r.group.project("Cat", "tom", `{name: source}`) +
		stored("Projection", "team", "chained", `{sources: [{name: source}]}`) +
		stored("ClusterProjection", "", "copy", `
  namespaces: {names: ["${team}"]}
  sources:
  - {group: virtual.kubemirage.dev, kind: VirtualConfigMap, namespace: "${team}", name: chained}
  - {group: `+r.group.name+`, kind: Cat, namespace: "${team}", name: tom}
  virtual: {kind: VirtualConfigMap}
  copy: {when: Always}`))
	h.AwaitReason(harness.ClusterProjections, "", "copy", "Served")
	r.awaitServed("installed")
	assert.Contains(t, columns(), "Earlier")
	copied := r.copy.get().GetUID()
	assertPolicyConfinesTheServer(h.Test)

	t.Log("--copies-only removes the clones, and a reference that is left over blocks nothing")
	h.Deploy("--copies-only")
	assert.Contains(t, r.group.await("CopiesOnly").Message, "--copies-only")
	r.awaitAPIServices(harness.ReferenceAPIService)
	h.Eventually(func(t *assert.CollectT) {
		assert.Equal(t, http.StatusOK, h.Do(http.MethodGet, builtInGroupPath, nil).Code)
	})
	assert.Equal(t, http.StatusNotFound, h.Do(http.MethodGet, builtInGroupPath+"/namespaces/${team}/virtualconfigmaps/chained", nil).Code)

	t.Log("an upgrade changes the CRDs, and copiesOnly works with no APIService")
	r.helm("upgrade", helmChart, "--set", "copiesOnly=true")
	assert.NotContains(t, columns(), "Earlier")
	r.awaitAPIServices()
	h.Deploy()
	r.change("copies only")

	t.Log("a supplied certificate")
	first := r.supplyCertificate()
	r.upgradeToTrust(first)
	assert.Empty(t, h.Kubectl("get", "certificates,issuers", "--all-namespaces", "-o=name"))
	h.Deploy()
	r.awaitCloneTrusts(first)
	r.awaitServed("supplied")

	t.Log("clones follow a new CA")
	second := r.supplyCertificate()
	for _, bundle := range [][]byte{slices.Concat(first, second), second} {
		r.upgradeToTrust(bundle)
		r.awaitCloneTrusts(bundle)
	}
	r.awaitServed("rotated")

	t.Log("uninstalling needs no server, leaves no APIService, and keeps definitions and copies")
	h.KillAndRelease()
	before := r.copy.get()
	h.Helm("uninstall", "kubemirage", "--namespace", harness.SystemNamespace)
	r.awaitAPIServices()
	h.Kubectl("delete", "namespace", h.Namespace("doomed"), "--timeout", harness.Patience.String())
	assert.Empty(t, h.Kubectl("get", "clusterroles,clusterrolebindings,validatingadmissionpolicies,deployments,flowschemas,resourcequotas", "--all-namespaces", "-l", installed, "-o=name"))
	r.copy.assertUnchanged(before)

	t.Log("a new installation takes up what was kept")
	r.helm("install", helmChart)
	h.Deploy()
	r.awaitServed("installed again")
	assert.Equal(t, copied, r.copy.get().GetUID())
}

// assertPolicyConfinesTheServer checks the rule that the chart changes, which admits the reference as an owner.
func assertPolicyConfinesTheServer(h *harness.Test) {
	server := h.UserNamed(harness.ServerUser)
	for _, c := range []struct {
		owner, marked string
		admitted      bool
	}{
		{harness.ReferenceAPIService, "other.example.com", true},
		{harness.ReferenceAPIService, "another.example.com", false},
		{"v1.apps", "other.example.com", false},
	} {
		service := &apiService{ObjectMeta: metav1.ObjectMeta{
			Name:            "v1.other.example.com",
			Annotations:     map[string]string{"kubemirage.dev/virtual-group": c.marked},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apiregistration.k8s.io/v1", Kind: "APIService", Name: c.owner, UID: "any"}},
		}}
		service.Spec.Group, service.Spec.Version = "other.example.com", "v1"
		service.Spec.GroupPriorityMinimum, service.Spec.VersionPriority = 1, 1
		h.Eventually(func(t *assert.CollectT) {
			_, err := server.APIServices.Create(h.T.Context(), service, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			if c.admitted {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, "be owned by the reference", c)
			}
		})
	}
}
