package e2e

import (
	"encoding/base64"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

// The Secret is cert-manager's, so a Share stands in for annotations.
func TestShareOfOneKeyLeavesNoRouteToAnother(t *testing.T) {
	h := harness.New(t)
	pki, team := h.Namespace("pki"), h.Namespace("team")
	h.Apply(`
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {namespace: "${pki}", name: self-signed}
spec: {selfSigned: {}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {namespace: "${pki}", name: root}
spec:
  isCA: true
  commonName: root
  privateKey: {algorithm: ECDSA}
  issuerRef: {name: self-signed}
  secretName: root
  secretTemplate: {labels: {trusted: "true"}, annotations: {note: "${private}"}}
` + stored("Share", "pki", "ca", `{source: {resource: secrets, name: root}, keys: [ca.crt], publicKeys: [ca.crt], alias: ca, allowedNamespaces: {names: ["${team}"]}}`) +
		stored("Projection", "pki", "whole", `{sources: [{kind: Secret, name: root}], virtual: {inherit: {annotations: [note]}}}`) +
		stored("Share", "pki", "whole", `{source: {group: virtual.kubemirage.dev, resource: virtualsecrets}, keys: [ca.crt], allowedNamespaces: {names: ["${team}"]}}`))
	// It is read each time, since cert-manager issues again if it sees the Certificate's status before the Secret.
	presentCA := func(t *assert.CollectT) []byte {
		secret, err := h.Kube.CoreV1().Secrets(pki).Get(h.T.Context(), "root", metav1.GetOptions{})
		require.NoError(t, err)
		require.NotEmpty(t, secret.Data["tls.key"])
		return secret.Data["ca.crt"]
	}
	h.Eventually(func(t *assert.CollectT) { presentCA(t) })

	const root, inherit = `kind: Secret, namespace: "${pki}", name: root`, `virtual: {inherit: {annotations: ["*"]}}`
	served := map[string]string{
		"named":    `sources: [{` + root + `}], ` + inherit,
		"search":   `sources: [{kind: Secret, search: {names: ["${pki}"]}, name: ca}]`,
		"selector": `sources: [{kind: Secret, namespace: "${pki}", selector: {matchLabels: {trusted: "true"}}}]`,
		"owners":   `sources: [{` + root + `, owners: true}]`,
		"variable": `sources: [{` + root + `, variable: s}], expressions: [{into: /, expression: s.data}, {annotation: all, expression: "'%s'.format([s.metadata])"}]`,
		"chain":    `sources: [{` + fromVirtualSecret + `, namespace: "${pki}", name: whole}], ` + inherit,
	}
	refused := map[string]struct{ spec, reason string }{
		"keys":     {`sources: [{` + root + `, keys: [tls.key]}]`, "KeyNotFound"},
		"pointer":  {`sources: [{` + root + `, from: /data/tls.key, into: /key}]`, "KeyNotFound"},
		"metadata": {`sources: [{` + root + `, from: /metadata/annotations}]`, "KeyNotFound"},
		"where":    {`sources: [{kind: Secret, namespace: "${pki}", selector: {}, where: "'tls.key' in object.data"}]`, "SourceNotFound"},
	}
	for name, spec := range served {
		h.Apply(stored("Projection", "team", name, "{"+spec+"}"))
	}
	for name, c := range refused {
		h.Apply(stored("Projection", "team", name, "{"+c.spec+"}"))
	}
	h.Apply(stored("Projection", "team", "public", `{sources: [{`+root+`}], virtual: {kind: VirtualConfigMap}}`))

	h.Everywhere(func(t *assert.CollectT, c *harness.Client) {
		public, err := c.Virtual.VirtualConfigMaps(team).Get(h.T.Context(), "public", metav1.GetOptions{})
		require.NoError(t, err)
		assert.Equal(t, map[string]string{"ca.crt": string(presentCA(t))}, public.Data)
	})
	for name := range served {
		h.Everywhere(func(t *assert.CollectT, c *harness.Client) {
			secret, err := c.Virtual.VirtualSecrets(team).Get(h.T.Context(), name, metav1.GetOptions{})
			require.NoError(t, err)
			assert.Equal(t, map[string][]byte{"ca.crt": presentCA(t)}, secret.Data, name)
		})
		assert.NotContains(t, h.Do(http.MethodGet, builtInGroupPath+"/namespaces/${team}/virtualsecrets/"+name+"/explanation", nil).Body, "tls.key", name)
	}
	for name, c := range refused {
		h.AwaitReason(harness.Projections, team, name, c.reason)
	}
	assertKept(h, team, h.Name("private"), "virtualsecrets", "virtualconfigmaps")
}

func TestPulledSecretIsSharedOnward(t *testing.T) {
	h := harness.New(t)
	h.Namespace("platform")
	a, b := h.Namespace("a"), h.Namespace("b")
	source := func(data, sharedWith string) string {
		return core("Secret", "platform", "db", `annotations: {kubemirage.dev/share-with: "`+sharedWith+`"}`, "data: {"+data+"}")
	}
	onward := func(from, to string) string {
		return stored("Share", from, "db", `{source: {group: virtual.kubemirage.dev, resource: virtualsecrets, name: db}, keys: ["*"], allowedNamespaces: {names: ["${`+to+`}"]}}`)
	}
	pull := func(into, from string) string {
		return stored("Projection", into, "db", `{sources: [{`+fromVirtualSecret+`, namespace: "${`+from+`}", name: db}]}`)
	}
	h.Apply(source("old: MQ==, kept: MQ==", "${a}") + pull("b", "a") +
		stored("Projection", "a", "db", `{sources: [{kind: Secret, namespace: "${platform}", name: db}]}`))
	h.AwaitSecret(a, "db", map[string]string{"old": "1", "kept": "1"})
	h.AwaitReason(harness.Projections, b, "db", "SourceNotFound")

	h.Apply(onward("a", "b"))
	h.AwaitSecret(b, "db", map[string]string{"old": "1", "kept": "1"})
	t.Log("a key is removed from the source")
	h.Apply(source("kept: Mg==", "${a}"))
	h.AwaitSecret(b, "db", map[string]string{"kept": "2"})
	t.Log("the first share is withdrawn, and b does not learn where the data came from")
	h.Apply(source("kept: Mg==", ""))
	assert.NotContains(t, h.AwaitGone(harness.VirtualSecrets, b, "db"), h.Name("platform"))
	t.Log("a loop")
	h.Apply(onward("b", "a") + pull("a", "b"))
	h.AwaitReason(harness.Projections, a, "db", "Cycle")
	h.AwaitReason(harness.Projections, b, "db", "Cycle")
}

func TestBinaryDataPassesByteForByte(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	everyByte := make([]byte, 256)
	for i := range everyByte {
		everyByte[i] = byte(i)
	}
	h.Apply(core("ConfigMap", "team", "base", "", `data: {text: plain}
binaryData: {blob.json: "`+base64.StdEncoding.EncodeToString(everyByte)+`", ascii: YQ==}`) +
		stored("Projection", "team", "direct", `{sources: [{name: base}]}`) +
		stored("Projection", "team", "chained", `{sources: [{`+fromVirtualConfigMap+`, name: direct}]}`) +
		stored("Projection", "team", "secret", `{sources: [{name: base}], virtual: {kind: VirtualSecret}}`))
	for _, name := range []string{"direct", "chained"} {
		served := h.AwaitConfigMap(team, name, map[string]string{"text": "plain"})
		assert.Equal(t, map[string][]byte{"blob.json": everyByte, "ascii": []byte("a")}, served.BinaryData, name)
	}
	h.AwaitSecret(team, "secret", map[string]string{"text": "plain", "blob.json": string(everyByte), "ascii": "a"})
}

func TestOwnerIsToldOfAMalformedShare(t *testing.T) {
	h := harness.New(t)
	platform, team, owner := h.Namespace("platform"), h.Namespace("team"), h.User("owner")
	h.Grant(owner, platform, "edit")
	h.OpenToServer("", "serviceaccounts")
	owner.Apply(core("Secret", "platform", "names", `annotations: {kubemirage.dev/share-with: "*, !${private}"}`, "") +
		core("ConfigMap", "platform", "selector", `annotations: {kubemirage.dev/share-selector: "tier: ${private}"}`, "") +
		core("ConfigMap", "platform", "keys", `annotations: {kubemirage.dev/share-with: "${team}", kubemirage.dev/share-keys: ""}`, "") +
		core("ServiceAccount", "platform", "clusters", `annotations: {kubemirage.dev/share-clusters: "a;${private}"}`, "") +
		stored("Projection", "platform", "account", `{sources: [{kind: ServiceAccount, name: clusters, optional: true}]}`))
	h.Apply(stored("Projection", "team", "reader", `{sources: [{kind: Secret, namespace: "${platform}", name: names}]}`))
	assert.NotContains(t, h.AwaitReason(harness.Projections, team, "reader", "SourceNotFound").Message, "is not a glob")

	report := owner.TryPlugin("doctor", "-n", platform).Stdout
	for annotation, source := range map[string]realObject{
		"share-with":     realSecret(h, platform, "names"),
		"share-selector": realConfigMap(h, platform, "selector"),
		"share-keys":     realConfigMap(h, platform, "keys"),
		"share-clusters": {h, corev1.SchemeGroupVersion.WithResource("serviceaccounts"), platform, "clusters"},
	} {
		message := source.awaitEvent(corev1.EventTypeWarning, "BadAnnotation", annotation)
		assert.NotContains(t, message, h.Name("private"))
		assert.Contains(t, report, platform+"/"+source.name+": "+message)
	}
}
