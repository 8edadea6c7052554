package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

// stored is a manifest of one of the stored kinds. Its namespace is a name for Expand, or "".
func stored(kind, namespace, name, spec string) string {
	if namespace != "" {
		namespace = "${" + namespace + "}"
	}
	return fmt.Sprintf("---\napiVersion: kubemirage.dev/v1alpha1\nkind: %s\nmetadata: {namespace: %q, name: %q}\nspec: %s\n", kind, namespace, name, spec)
}

// definitionAuthor may write Projections and Shares in the namespace, and has no other rights than those given.
func definitionAuthor(h *harness.Test, name, namespace string, rights ...rbacv1.PolicyRule) *harness.Client {
	author := h.User(name)
	h.Allow(author, namespace, append(rights, harness.Rule("*", "kubemirage.dev", "projections,shares,projections/status,shares/status"))...)
	return author
}

func assertForbidden(t *testing.T, err error, message string, about ...any) {
	t.Helper()
	if assert.ErrorContains(t, err, message, about...) {
		assert.True(t, apierrors.IsForbidden(err), "want 403, got: %v", err)
	}
}

func TestProjectionAuthorNeedsTheRightsItUses(t *testing.T) {
	h := harness.New(t)
	team, other := h.Namespace("team"), h.Namespace("other")
	configMaps, secrets := harness.Rule("get", "", "configmaps"), harness.Rule("get", "", "secrets")
	virtualConfigMaps := harness.Rule("get", "virtual.kubemirage.dev", "virtualconfigmaps")

	harmless := []string{
		`{name: a}`,
		`{kind: ConfigMap, group: "", name: a}`,
		`{inline: {kind: Secret}}`,
		`{kind: VirtualConfigMap, group: virtual.kubemirage.dev, name: a}`,
	}
	secret := []string{
		`{kind: Secret, name: a}`,
		`{kind: secret, name: a}`,
		`{kind: Secret, name: a, optional: true}`,
		`{kind: Secret, selector: {matchLabels: {a: b}}}`,
		`{kind: Secret, nameExpression: "'a'"}`,
		`{kind: Secret, name: a, variable: a}`,
		`{kind: Secret, namespace: elsewhere, name: a}`,
		`{kind: VirtualSecret, group: virtual.kubemirage.dev, name: a}`,
		`{kind: VirtualResource, group: virtual.kubemirage.dev, name: a}`,
		`{kind: ConfigMap, group: secrets.example.com, name: a}`,
		`{kind: VirtualConfigMap, group: secrets.example.com, name: a}`,
		`{name: a}, {kind: Secret, name: a}, {name: b}`,
		`{name: a, owners: true}`,
	}
	projection := func(sources string) string {
		return stored("Projection", "team", "p", `{sources: [`+sources+`], expressions: [{into: /x, expression: "'x'"}]}`)
	}

	nobody := definitionAuthor(h, "nobody", team)
	oneConfigMap := definitionAuthor(h, "one-configmap", team, harness.Rule("get", "", "configmaps", "a"))
	noSecrets := definitionAuthor(h, "no-secrets", team, configMaps, virtualConfigMaps)
	h.Allow(noSecrets, other, secrets)
	oneSecret := definitionAuthor(h, "one-secret", team, configMaps, harness.Rule("get", "", "secrets", "a"))
	both := definitionAuthor(h, "both", team, configMaps,
		harness.Rule("get,list,create,update,delete", "", "secrets"), harness.Rule("get", "virtual.kubemirage.dev", "*"))

	for _, sources := range secret {
		assertForbidden(t, noSecrets.TryApply(projection(sources)), "must be able to get secrets", sources)
		assertForbidden(t, oneSecret.TryApply(projection(sources)), "must be able to get secrets", sources)
	}
	for _, sources := range harmless {
		assertForbidden(t, nobody.TryApply(projection(sources)), "must be able to get configmaps", sources)
		assertForbidden(t, oneConfigMap.TryApply(projection(sources)), "must be able to get configmaps", sources)
		assert.NoError(t, noSecrets.TryApply(projection(sources)), sources)
	}
	// The Projection exists by now, so these are updates.
	for _, sources := range secret {
		assertForbidden(t, noSecrets.TryApply(projection(sources)), "must be able to get secrets", sources)
	}
	for _, sources := range secret {
		assert.NoError(t, both.TryApply(projection(sources)), sources)
	}
}

func TestShareAuthorMustReadWhatItShares(t *testing.T) {
	h := harness.New(t)
	team, other := h.Namespace("team"), h.Namespace("other")
	author := definitionAuthor(h, "author", team,
		harness.Rule("get,list", "", "configmaps"),
		harness.Rule("get", "", "secrets", "mine"),
		harness.Rule("list,watch", "", "services"),
		harness.Rule("get,list", "apps", "deployments"),
		harness.Rule("get,list", "virtual.kubemirage.dev", "virtualconfigmaps"))
	h.Allow(author, other, harness.Rule("get", "", "secrets"))

	for i, c := range []struct{ source, refused string }{
		{source: `{resource: configmaps}`},
		{source: `{resource: secrets, name: mine}`},
		{source: `{group: apps, resource: deployments}`},
		{source: `{group: virtual.kubemirage.dev, resource: virtualconfigmaps}`},
		{`{resource: secrets, name: theirs}`, "secrets/theirs in namespace " + team},
		{`{resource: secrets}`, "all secrets in"},
		{`{group: "", resource: secrets}`, "all secrets in"},
		{`{resource: secrets, name: "*"}`, "secrets/* in"},
		{`{resource: services}`, "all services in"},
		{`{group: example.com, resource: configmaps}`, "all configmaps.example.com in"},
		{`{group: virtual.kubemirage.dev, resource: virtualsecrets, name: mine}`, "virtualsecrets.virtual.kubemirage.dev/mine in"},
	} {
		err := author.TryApply(stored("Share", "team", fmt.Sprint("s", i), `{source: `+c.source+`, keys: ["*"], allowedNamespaces: {names: ["${other}"]}}`))
		if c.refused == "" {
			assert.NoError(t, err, c.source)
		} else {
			assertForbidden(t, err, "must be able to get what it shares: "+c.refused, c.source)
		}
	}
}

func TestAuthorCannotBendAnothersDefinition(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	author := definitionAuthor(h, "author", team, harness.Rule("get", "", "configmaps"))
	h.Apply(stored("Projection", "team", "theirs", `{sources: [{kind: Secret, name: tls, keys: [ca.crt]}]}`) +
		stored("Share", "team", "theirs", `{source: {resource: secrets, name: tls}, keys: [ca.crt], allowedNamespaces: {names: [a]}}`))

	for resource, changes := range map[string][]string{
		"projections": {`{"virtual": {"name": "mine"}}`, `{"expressions": [{"into": "/x", "expression": "'x'"}]}`},
		"shares":      {`{"keys": ["*"]}`, `{"allowedNamespaces": {"names": ["*"]}}`, `{"publicKeys": ["tls.key"]}`, `{"alias": "other"}`},
	} {
		client := author.Dynamic.Resource(harness.Projections.GroupVersion().WithResource(resource)).Namespace(team)
		for _, change := range changes {
			patch := []byte(`{"spec": ` + change + `}`)
			_, err := client.Patch(t.Context(), "theirs", types.MergePatchType, patch, metav1.PatchOptions{})
			assertForbidden(t, err, "must be able to get", change)

			object, err := client.Patch(t.Context(), "theirs", types.MergePatchType, patch, metav1.PatchOptions{}, "status")
			require.NoError(t, err)
			assert.EqualValues(t, 1, object.GetGeneration(), "%s changed the spec through status", change)
		}
		_, err := client.Patch(t.Context(), "theirs", types.MergePatchType, []byte(`{"metadata": {"labels": {"a": "b"}}}`), metav1.PatchOptions{})
		assert.NoError(t, err, "a change of metadata needs no right on the sources")
	}
}

func TestSearchOfEverythingDrawsAWarning(t *testing.T) {
	h := harness.New(t)
	h.Namespace("team")
	for search, warns := range map[string]bool{
		`{names: ["*"]}`:                                  true,
		`{names: [a, "**"]}`:                              true,
		`{names: ["?*"]}`:                                 true,
		`{names: ["*"], except: []}`:                      true,
		`{names: ["?"]}`:                                  false,
		`{names: ["team-*"]}`:                             false,
		`{names: ["*"], except: ["tenant-*"]}`:            false,
		`{names: ["*"], selector: {matchLabels: {a: b}}}`: false,
		`{selector: {matchLabels: {a: b}}}`:               false,
	} {
		sources := `sources: [{inline: {a: b}}, {name: "${source}", search: ` + search + `}]`
		h.Apply(stored("Projection", "team", "p", `{`+sources+`}`) +
			stored("ClusterProjection", "", "${p}", `{namespaces: {names: ["${team}"]}, `+sources+`}`))
		warnings := h.Warnings()
		if !warns {
			assert.Empty(t, warnings, search)
		} else if assert.Len(t, warnings, 2, search) {
			assert.Contains(t, warnings[0], "trusts every writer")
		}
	}
}

func TestServerMayWriteOnlyClonedAPIServices(t *testing.T) {
	h := harness.New(t)
	server := h.With(func(config *rest.Config) { config.Impersonate.UserName = harness.ServerUser }).APIServices
	dryRun := []string{metav1.DryRunAll}
	reference, err := h.APIServices.Get(t.Context(), harness.ReferenceAPIService, metav1.GetOptions{})
	require.NoError(t, err)

	create := func(group, owner string) error {
		clone := reference.DeepCopy()
		clone.ObjectMeta = metav1.ObjectMeta{Name: "v1alpha1." + group}
		clone.Spec.Group = group
		if owner != "" {
			clone.OwnerReferences = []metav1.OwnerReference{{APIVersion: "kubemirage.dev/v1alpha1", Kind: "VirtualGroup", Name: owner, UID: "any"}}
		}
		_, err := server.Create(t.Context(), clone, metav1.CreateOptions{DryRun: dryRun})
		return err
	}
	ours := h.ID + ".example.com"
	assert.NoError(t, create(ours, ours))
	assertForbidden(t, create(ours, ""), "must be owned by the VirtualGroup")
	assertForbidden(t, create(ours, "another.example.com"), "must be owned by the VirtualGroup")
	for _, group := range []string{"apps", "metrics.k8s.io", "k8s.io", "a.kubernetes.io", "a.kubemirage.dev"} {
		assertForbidden(t, create(group, group), "reserved group", group)
	}

	for name, message := range map[string]string{
		"v1.":                       "reserved group",
		"v1.apps":                   "reserved group",
		harness.ReferenceAPIService: "reserved group",
		"v1.cert-manager.io":        "only the APIServices that it made",
	} {
		assertForbidden(t, server.Delete(t.Context(), name, metav1.DeleteOptions{DryRun: dryRun}), message, name)
		claim := []byte(`{"metadata": {"annotations": {"kubemirage.dev/virtual-group": "cert-manager.io"}}}`)
		_, err := server.Patch(t.Context(), name, types.MergePatchType, claim, metav1.PatchOptions{DryRun: dryRun})
		assertForbidden(t, err, message, name)
	}
}

func TestPoliciesPassTypeChecking(t *testing.T) {
	h := harness.New(t)
	h.Eventually(func(t *assert.CollectT) {
		policies, err := h.Kube.AdmissionregistrationV1().ValidatingAdmissionPolicies().List(h.T.Context(), metav1.ListOptions{LabelSelector: installed})
		require.NoError(t, err)
		require.NotEmpty(t, policies.Items)
		for _, policy := range policies.Items {
			require.NotNil(t, policy.Status.TypeChecking, policy.Name)
			assert.Empty(t, policy.Status.TypeChecking.ExpressionWarnings, policy.Name)
		}
	})
}
