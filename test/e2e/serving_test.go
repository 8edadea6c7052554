package e2e

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

const builtInGroupPath = "/apis/virtual.kubemirage.dev/v1alpha1"

// oneOfEachKind serves a VirtualConfigMap, a VirtualSecret and a VirtualResource named app in ${team}.
func oneOfEachKind(h *harness.Test) (team string) {
	team = h.Namespace("team")
	for name, kind := range map[string]string{"config": "VirtualConfigMap", "secret": "VirtualSecret", "resource": "VirtualResource"} {
		h.Apply(stored("Projection", "team", name, `{sources: [{inline: {a: one, b: two}}], virtual: {name: app, kind: `+kind+`}}`))
	}
	h.AwaitConfigMap(team, "app", map[string]string{"a": "one", "b": "two"})
	h.AwaitSecret(team, "app", map[string]string{"a": "one", "b": "two"})
	h.AwaitData(harness.VirtualResources, team, "app", `{"a": "one", "b": "two"}`)
	return team
}

func TestKubectlKnowsTheBuiltInKinds(t *testing.T) {
	h := harness.New(t)
	team := oneOfEachKind(h)

	// It fails while any group's discovery is stale, as another test's is until its new APIService is Available.
	var resources string
	h.Eventually(func(t *assert.CollectT) {
		result := h.TryKubectl("api-resources", "--api-group=virtual.kubemirage.dev", "-o=wide")
		require.NoError(t, result.Err)
		resources = result.Stdout
	})
	for _, kind := range []struct{ kind, plural, short, row string }{
		{"VirtualConfigMap", "virtualconfigmaps", "vcm", `app +2 `},
		{"VirtualSecret", "virtualsecrets", "vsecret", `app +Opaque +2 `},
		{"VirtualResource", "virtualresources", "vres", `app +`},
	} {
		assert.Regexp(t, kind.plural+` +`+kind.short+` +virtual.kubemirage.dev/v1alpha1 +true +`+kind.kind+` +get,list,watch *\n`, resources)
		assert.Regexp(t, `^NAME .*AGE\n`+kind.row, h.Kubectl("get", kind.short, "-n", team))
		assert.Regexp(t, `^NAME .*AGE\n`+kind.row, h.Kubectl("get", kind.plural, "app", "-n", team))
		assert.Regexp(t, `(?m)^`+team+` +`+kind.row, h.Kubectl("get", kind.short, "-A"))
		assert.Equal(t, kind.kind, h.Kubectl("get", kind.short, "-n", team, "-o=jsonpath={.items[*].kind}"))
	}
	assert.Empty(t, h.Kubectl("get", "all", "-n", team, "-o=name"))

	h.AwaitReason(harness.Projections, team, "secret", "Served")
	assert.Regexp(t, `secret +VirtualSecret +True +Served`, h.Kubectl("get", "projections", "-n", team))
}

func TestKubectlExplainsEveryKind(t *testing.T) {
	h := harness.New(t)
	for field, want := range map[string]string{
		"virtualconfigmaps":                       `(?s)KIND: +VirtualConfigMap.*binaryData.*status`,
		"virtualsecrets.type":                     `FIELD: +type <string>`,
		"virtualresources.status.definition.name": `FIELD: +name <string>`,
		"projections.spec.sources.optional":       `skips a source`,
		"shares.spec.keys":                        `globs`,
	} {
		// kube-apiserver fetches an aggregated API's schemas in the background.
		h.Eventually(func(t *assert.CollectT) {
			result := h.TryKubectl("explain", field)
			require.NoError(t, result.Err)
			assert.Regexp(t, want, result.Stdout)
		})
	}
}

func TestWritesAreNotAllowed(t *testing.T) {
	h := harness.New(t)
	team := oneOfEachKind(h)
	for _, resource := range []string{"virtualconfigmaps", "virtualsecrets", "virtualresources"} {
		collection := builtInGroupPath + "/namespaces/" + team + "/" + resource
		served := h.Do(http.MethodGet, collection+"/app", nil)
		require.Equal(t, http.StatusOK, served.Code)
		for _, write := range []struct{ method, path, contentType string }{
			{http.MethodPost, collection, "application/json"},
			{http.MethodDelete, collection, "application/json"},
			{http.MethodPut, collection + "/app", "application/json"},
			{http.MethodPatch, collection + "/app", "application/merge-patch+json"},
			{http.MethodPatch, collection + "/app?fieldManager=e2e", "application/apply-patch+yaml"},
			{http.MethodDelete, collection + "/app", "application/json"},
			{http.MethodPost, collection + "/app/explanation", "application/json"},
		} {
			response := h.Do(write.method, write.path, strings.NewReader(served.Body), "Content-Type", write.contentType)
			assert.Equal(t, http.StatusMethodNotAllowed, response.Code, "%s %s: %s", write.method, write.path, response.Body)
		}
	}
}

func anonymous(c *harness.Client) *harness.Client {
	return c.With(func(config *rest.Config) { config.CertData, config.KeyData = nil, nil })
}

func TestHealthNeedsNoCredentials(t *testing.T) {
	h := harness.New(t)
	require.NotEmpty(t, h.Replicas())
	for _, replica := range h.Replicas() {
		for _, path := range []string{"/livez", "/readyz"} {
			assert.Equal(t, "ok", anonymous(replica).Do(http.MethodGet, path, nil).Body, path)
		}
	}
}

func TestServerPrintsItsVersion(t *testing.T) {
	h := harness.New(t)
	result := harness.Run(h.Command(h.Plane().Server, "--version"))
	require.NoError(t, result.Err)
	assert.Contains(t, result.Stdout, "v0.0.0-dev")
}

func TestRequestsPastTheAggregatorNeedCredentials(t *testing.T) {
	h := harness.New(t)
	team := oneOfEachKind(h)
	path := builtInGroupPath + "/namespaces/" + team + "/virtualsecrets/app"
	madeUp := []string{"X-Remote-User", "admin", "X-Remote-Group", "system:masters"}
	stranger := h.User("stranger")
	// The right name is not enough without the front proxy's authority.
	impostor := h.UserNamed(frontProxyName)

	for i, replica := range h.Replicas() {
		require.Equal(t, http.StatusOK, replica.Do(http.MethodGet, path, nil).Code)
		for name, response := range map[string]harness.Response{
			"no credentials":                anonymous(replica).Do(http.MethodGet, path, nil),
			"made-up headers":               anonymous(replica).Do(http.MethodGet, path, nil, madeUp...),
			"made-up token":                 anonymous(replica).Do(http.MethodGet, path, nil, "Authorization", "Bearer made-up"),
			"a user with made-up headers":   stranger.Replicas()[i].Do(http.MethodGet, path, nil, madeUp...),
			"a user who impersonates":       stranger.Replicas()[i].Do(http.MethodGet, path, nil, "Impersonate-User", "admin", "Impersonate-Group", "system:masters"),
			"a user named like the proxy":   impostor.Replicas()[i].Do(http.MethodGet, path, nil, madeUp...),
			"metrics with no credentials":   anonymous(replica).Do(http.MethodGet, "/metrics", nil),
			"discovery with no credentials": anonymous(replica).Do(http.MethodGet, builtInGroupPath, nil),
		} {
			assert.Contains(t, []int{http.StatusUnauthorized, http.StatusForbidden}, response.Code, "%s: %s", name, response.Body)
		}
	}
	assert.Equal(t, http.StatusForbidden, stranger.Do(http.MethodGet, path, nil, madeUp...).Code, "through the aggregator")
}

func servingSecret(t require.TestingT, h *harness.Test) map[string][]byte {
	secret, err := h.Kube.CoreV1().Secrets(harness.SystemNamespace).Get(h.T.Context(), "kubemirage-serving", metav1.GetOptions{})
	require.NoError(t, err)
	return secret.Data
}

func TestServingCertificateReloads(t *testing.T) {
	h := harness.Alone(t)
	before, plane := servingSecret(t, h.Test), h.Plane()
	authority := x509.NewCertPool()
	require.True(t, authority.AppendCertsFromPEM(before["ca.crt"]))

	stopReading := readSteadily(h.Client, []int{http.StatusOK}, builtInGroupPath+"/namespaces/default/virtualconfigmaps")
	defer stopReading()

	// cert-manager answers with a new key and certificate.
	h.Kubectl("delete", "secret", "kubemirage-serving", "-n", harness.SystemNamespace)
	h.Eventually(func(t *assert.CollectT) {
		after := servingSecret(t, h.Test)
		require.NotEqual(t, before["tls.crt"], after["tls.crt"])
		issued, _ := pem.Decode(after["tls.crt"])
		require.NotNil(t, issued)
		for _, replica := range plane.Replicas {
			// The authority is the one from before, since it must be stable.
			conn, err := tls.Dial("tcp", strings.TrimPrefix(replica.URL, "https://"), &tls.Config{RootCAs: authority, ServerName: plane.ServerName})
			require.NoError(t, err)
			presented := conn.ConnectionState().PeerCertificates[0].Raw
			conn.Close()
			assert.True(t, bytes.Equal(issued.Bytes, presented), "%s presents the old certificate", replica.Name)
		}
	})
	for i, replica := range h.Plane().Replicas {
		assert.Equal(t, plane.Replicas[i].PID, replica.PID)
	}
	assert.Equal(t, http.StatusOK, h.Do(http.MethodGet, builtInGroupPath+"/namespaces/default/virtualconfigmaps", nil).Code)
}

func TestVirtualGroupIsServedThroughAClonedAPIService(t *testing.T) {
	h := harness.New(t)
	team, group := h.Namespace("team"), h.ID+".example.com"
	h.Apply(stored("VirtualGroup", "", group, `{kinds: [{kind: Greeting, plural: greetings, allowedNamespaces: {names: ["${team}"]}}]}`) +
		stored("Projection", "team", "hello", `{sources: [{inline: {text: hello}}], virtual: {group: `+group+`, kind: Greeting}}`))
	assert.Equal(t, metav1.ConditionTrue, h.AwaitReason(harness.VirtualGroups, "", group, "Served").Status)
	h.Eventually(func(t *assert.CollectT) {
		result := h.TryKubectl("get", "greetings."+group, "hello", "-n", team, "-o=jsonpath={.kind} {.data.text}")
		assert.Equal(t, "Greeting hello", result.Stdout, result.Err)
	})

	reference, err := h.APIServices.Get(t.Context(), harness.ReferenceAPIService, metav1.GetOptions{})
	require.NoError(t, err)
	clone, err := h.APIServices.Get(t.Context(), "v1alpha1."+group, metav1.GetOptions{})
	require.NoError(t, err)
	const inject = "cert-manager.io/inject-ca-from"
	assert.Equal(t, "kubemirage-system/kubemirage-serving", clone.Annotations[inject])
	assert.Equal(t, reference.Spec.Service, clone.Spec.Service)
	assert.Contains(t, string(clone.Spec.CABundle), string(servingSecret(t, h)["ca.crt"]))
	assert.False(t, clone.Spec.InsecureSkipTLSVerify)
	require.Len(t, clone.Status.Conditions, 1)
	assert.Equal(t, apiregistrationv1.Available, clone.Status.Conditions[0].Type)
	assert.Equal(t, apiregistrationv1.ConditionTrue, clone.Status.Conditions[0].Status)

	// The first bundle is seeded from the reference. That the injector has the clone in its care shows when the bundle changes.
	doubled := bytes.Repeat(clone.Spec.CABundle, 2)
	h.Kubectl("patch", "apiservice", clone.Name, "--type=merge", "-p", `{"spec": {"caBundle": "`+base64.StdEncoding.EncodeToString(doubled)+`"}}`)
	h.Eventually(func(t *assert.CollectT) {
		clone, err := h.APIServices.Get(h.T.Context(), clone.Name, metav1.GetOptions{})
		require.NoError(t, err)
		assert.Equal(t, reference.Spec.CABundle, clone.Spec.CABundle)
		assert.True(t, slices.ContainsFunc(clone.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return strings.HasPrefix(entry.Manager, "cert-manager") && strings.Contains(entry.FieldsV1.String(), "caBundle")
		}), "cert-manager did not write the caBundle: %v", clone.ManagedFields)
	})
}

func TestGroupsOfOthersAreRefused(t *testing.T) {
	h := harness.New(t)
	for _, group := range []string{h.ID + ".k8s.io", h.ID + ".kubemirage.dev", "cert-manager.io"} {
		h.Apply(stored("VirtualGroup", "", group, `{kinds: [{kind: Thing, plural: things}]}`))
		assert.Equal(t, metav1.ConditionFalse, h.AwaitReason(harness.VirtualGroups, "", group, "GroupConflict").Status)
		_, err := h.APIServices.Get(t.Context(), "v1alpha1."+group, metav1.GetOptions{})
		assert.True(t, apierrors.IsNotFound(err), "%s was registered: %v", group, err)
	}
}
