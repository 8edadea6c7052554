package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"

	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

// ownGroup is a VirtualGroup with a name that no other test uses.
type ownGroup struct {
	h    *harness.Test
	name string
}

func newOwnGroup(h *harness.Test, name string) ownGroup {
	return ownGroup{h, h.Name(name) + ".example.com"}
}

func (g ownGroup) apply(spec string) { g.h.Apply(stored("VirtualGroup", "", g.name, spec)) }

func (g ownGroup) await(reason string) metav1.Condition {
	g.h.T.Helper()
	return g.h.AwaitReason(harness.VirtualGroups, "", g.name, reason)
}

func (g ownGroup) serve(spec string) { g.h.T.Helper(); g.apply(spec); g.await("Served") }

func (g ownGroup) delete() {
	require.NoError(g.h.T, g.h.Dynamic.Resource(harness.VirtualGroups).Delete(g.h.T.Context(), g.name, metav1.DeleteOptions{}))
}

func (g ownGroup) resource(version, plural string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: g.name, Version: version, Resource: plural}
}

// project is a manifest of a Projection in ${team} that makes one of the group's kinds from one source.
func (g ownGroup) project(kind, name, source string) string {
	return stored("Projection", "team", name, `{sources: [`+source+`], virtual: {group: `+g.name+`, kind: `+kind+`}}`)
}

// discovered lists what a client's discovery has of the group, as "version/resource".
func (g ownGroup) discovered(t require.TestingT, c *harness.Client) (found []string) {
	_, lists, _, err := discovery.NewDiscoveryClientForConfigOrDie(c.Config).GroupsAndMaybeResources()
	require.NoError(t, err)
	for gv, list := range lists {
		for _, resource := range list.APIResources {
			if gv.Group == g.name && resource.Kind != "Explanation" {
				found = append(found, gv.Version+"/"+resource.Name)
			}
		}
	}
	return found
}

func (g ownGroup) awaitDiscovery(want ...string) {
	g.h.T.Helper()
	g.h.Everywhere(func(t *assert.CollectT, c *harness.Client) { assert.ElementsMatch(t, want, g.discovered(t, c)) })
}

func (g ownGroup) awaitUnregistered(version string) {
	g.h.T.Helper()
	g.h.Eventually(func(t *assert.CollectT) {
		_, err := g.h.APIServices.Get(g.h.T.Context(), version+"."+g.name, metav1.GetOptions{})
		assert.True(t, apierrors.IsNotFound(err), "want 404, got: %v", err)
	})
}

const (
	catKind  = `{kind: Cat, plural: cats, allowedNamespaces: {names: ["${team}"]}}`
	onlyCats = `{kinds: [` + catKind + `]}`
)

func awaitKubectlOutput(h *harness.Test, c *harness.Client, want string, args ...string) {
	h.T.Helper()
	h.Eventually(func(t *assert.CollectT) {
		result := c.TryKubectl(args...)
		require.NoError(t, result.Err)
		assert.Regexp(t, want, result.Stdout)
	})
}

// It runs alone, since kube-apiserver merges all of OpenAPI v2 again whenever any test's group changes.
func TestDatabaseExample(t *testing.T) {
	h := harness.Alone(t).Test
	for _, file := range []string{"1-kind", "2-sources", "3-definition", "4-readers"} {
		h.ApplyFile("artifacts/examples/database/" + file + ".yaml")
	}
	h.AwaitReason(harness.VirtualGroups, "", "platform.example.com", "Served")
	databases := schema.GroupVersionResource{Group: "platform.example.com", Version: "v1alpha1", Resource: "databases"}
	h.AwaitData(databases, "checkout", "orders", `{"host": "postgres.orders-db.svc", "port": 5432, "name": "orders", "sslMode": "verify-full"}`)

	developer := h.User("ann", "checkout-developers")
	awaitKubectlOutput(h, developer, `^NAME +HOST +PORT\norders +postgres.orders-db.svc +5432\n$`, "get", "db", "-n", "checkout")
	for _, format := range []string{"plaintext", "plaintext-openapiv2"} {
		awaitKubectlOutput(h, developer, `(?s)host <string>.*The DNS name to connect to`, "explain", "db.data.host", "--output="+format)
	}
	const path = "/apis/platform.example.com/v1alpha1/namespaces/checkout/databases/orders"
	assert.Contains(t, developer.Do(http.MethodGet, path+"/explanation", nil).Body, `"served":true`)
	assert.Equal(t, http.StatusForbidden, h.User("bob", "other-developers").Do(http.MethodGet, path, nil).Code)
	assert.Equal(t, http.StatusForbidden, developer.Do(http.MethodGet, "/api/v1/namespaces/orders-db/configmaps/postgres", nil).Code)

	h.Kubectl("patch", "service", "postgres", "-n", "orders-db", "--type=merge", "-p", `{"spec": {"ports": [{"name": "sql", "port": 6432}]}}`)
	h.AwaitData(databases, "checkout", "orders", `{"host": "postgres.orders-db.svc", "port": 6432, "name": "orders", "sslMode": "verify-full"}`)
}

func TestSchemaPrunesDefaultsAndValidates(t *testing.T) {
	h := harness.New(t)
	team, g := h.Namespace("team"), newOwnGroup(h, "pools")
	spec := func(defaultMax string) string {
		return `{kinds: [{kind: Pool, plural: pools, allowedNamespaces: {names: ["${team}"]}, schema: {
  type: object, required: [min], properties: {min: {type: integer}, max: {type: integer, default: ` + defaultMax + `}},
  x-kubernetes-validations: [{rule: "self.min <= self.max", message: min is above max}]}}]}`
	}
	h.Apply(g.project("Pool", "good", `{inline: {min: 1, stray: true}}`) + g.project("Pool", "mistyped", `{inline: {min: one}}`) +
		g.project("Pool", "empty", `{inline: {max: 1}}`) + g.project("Pool", "large", `{inline: {min: 15}}`))
	h.AwaitReason(harness.Projections, team, "good", "KindNotServed")

	g.serve(spec("10"))
	pools := g.resource("v1alpha1", "pools")
	h.AwaitData(pools, team, "good", `{"min": 1, "max": 10}`)
	for name, want := range map[string]string{"mistyped": "data.min", "empty": "data.min: Required", "large": "min is above max"} {
		assert.Contains(t, h.AwaitReason(harness.Projections, team, name, "InvalidResult").Message, want)
		assert.Contains(t, h.AwaitGone(pools, team, name), want)
	}

	g.serve(spec("20"))
	h.AwaitData(pools, team, "large", `{"min": 15, "max": 20}`)
	h.Everywhere(func(t *assert.CollectT, c *harness.Client) {
		assert.Contains(t, c.Do(http.MethodGet, "/openapi/v3/apis/"+g.name+"/v1alpha1", nil).Body, `"default":20`)
	})
}

func TestSchemaThatIsNotStructuralIsNeverPublished(t *testing.T) {
	h := harness.New(t)
	g := newOwnGroup(h, "pets")
	const dog = `{kind: Dog, plural: dogs, schema: {type: object, properties: {untyped: {}}}}`
	g.apply(`{kinds: [` + dog + `]}`)
	assert.Contains(t, g.await("InvalidSchema").Message, "spec.kinds[Dog].schema.properties[untyped].type: Required")
	g.awaitDiscovery()
	g.awaitUnregistered("v1alpha1")

	g.apply(`{kinds: [` + dog + `, ` + catKind + `]}`)
	g.await("InvalidSchema")
	g.awaitDiscovery("v1alpha1/cats")
	h.Everywhere(func(t *assert.CollectT, c *harness.Client) {
		document := c.Do(http.MethodGet, "/openapi/v3/apis/"+g.name+"/v1alpha1", nil).Body
		assert.Contains(t, document, "v1alpha1.Cat")
		assert.NotContains(t, document, "untyped")
	})
}

func TestWhoMayProduceAndReadACustomKind(t *testing.T) {
	h := harness.New(t)
	team, other, g := h.Namespace("team"), h.Namespace("other"), newOwnGroup(h, "pets")
	g.serve(`{kinds: [` + catKind + `, {kind: Dog, plural: dogs}, {kind: Key, plural: keys, secret: true, allowedNamespaces: {names: ["${team}"]}}]}`)
	const secret = `{kind: Secret, name: door}`
	h.Apply(core("Secret", "team", "door", "", `stringData: {code: open-sesame}`) +
		g.project("Key", "door", secret) + g.project("Cat", "leak", secret) +
		g.project("Cat", "tom", `{inline: {a: b}}`) + g.project("Dog", "rex", `{inline: {a: b}}`) +
		stored("Projection", "other", "tom", `{sources: [{inline: {a: b}}], virtual: {group: `+g.name+`, kind: Cat}}`))
	h.AwaitData(g.resource("v1alpha1", "keys"), team, "door", `{"code": "open-sesame"}`)
	h.AwaitData(g.resource("v1alpha1", "cats"), team, "tom", `{"a": "b"}`)
	h.AwaitReason(harness.Projections, team, "leak", "SecretNotAllowed")
	h.AwaitReason(harness.Projections, team, "rex", "KindNotServed")
	h.AwaitReason(harness.Projections, other, "tom", "KindNotServed")

	reader, admin := h.User("reader"), h.User("admin")
	h.Allow(reader, team, harness.Rule("get,list", g.name, "cats"))
	h.Grant(admin, team, "admin")
	in := "/apis/" + g.name + "/v1alpha1/namespaces/"
	for _, c := range append(reader.Replicas(), reader) {
		assert.Equal(t, http.StatusOK, c.Do(http.MethodGet, in+"${team}/cats/tom", nil).Code)
		for _, path := range []string{in + "${team}/keys/door", in + "${team}/dogs", in + "${other}/cats", builtInGroupPath + "/namespaces/${team}/virtualresources"} {
			assert.Equal(t, http.StatusForbidden, c.Do(http.MethodGet, path, nil).Code, path)
		}
	}
	assert.Equal(t, http.StatusForbidden, admin.Do(http.MethodGet, in+"${team}/keys/door", nil).Code)
	assert.NotContains(t, h.Kubectl("get", "vres,vsecret", "-n", team, "-o=yaml"), "door", "a custom kind shows under a built-in one")

	g.serve(`{kinds: [{kind: Cat, plural: cats, allowedNamespaces: {names: ["${other}"]}}, {kind: Key, plural: keys, allowedNamespaces: {names: ["${team}"]}}]}`)
	h.AwaitData(g.resource("v1alpha1", "cats"), other, "tom", `{"a": "b"}`)
	assert.Contains(t, h.AwaitGone(g.resource("v1alpha1", "cats"), team, "tom"), "KindNotServed")
	assert.Contains(t, h.AwaitGone(g.resource("v1alpha1", "keys"), team, "door"), "SecretNotAllowed")
}

func TestProjectionThatMayNotProduceAKindDisturbsNoReader(t *testing.T) {
	h := harness.New(t)
	team, tenant, g := h.Namespace("team"), h.User("tenant"), newOwnGroup(h, "pets")
	h.Grant(tenant, team, "edit")
	g.serve(`{kinds: [{kind: Dog, plural: dogs, allowedNamespaces: {selector: {matchLabels: {dogs: "${ID}"}}}}]}`)
	tenant.Apply(stored("Projection", "team", "rex", `{sources: [{inline: {a: tenant}}], virtual: {group: `+g.name+`, kind: Dog, labels: {is: dog}}}`))
	h.AwaitMessage(harness.Projections, team, "rex", "KindNotServed", "may not produce")

	dog := `group: ` + g.name + `, kind: Dog, optional: true`
	h.Apply(stored("ClusterProjection", "", "${reader}", `{namespaces: {names: ["${team}"]}, virtual: {kind: VirtualConfigMap, name: reader},
		sources: [{inline: {a: platform}}, {`+dog+`, name: rex}, {`+dog+`, selector: {matchLabels: {is: dog}}}]}`))
	h.AwaitConfigMap(team, "reader", map[string]string{"a": "platform"})

	realNamespace(h, team).edit(`{"metadata": {"labels": {"dogs": "${ID}"}}}`)
	h.AwaitConfigMap(team, "reader", map[string]string{"a": "tenant"})
	g.serve(`{kinds: [{kind: Dog, plural: dogs}]}`)
	h.AwaitConfigMap(team, "reader", map[string]string{"a": "platform"})
}

func TestEveryVersionServesTheSameObjects(t *testing.T) {
	h := harness.New(t)
	team, g := h.Namespace("team"), newOwnGroup(h, "pets")
	g.serve(`{versions: [v1beta1, v1], kinds: [` + catKind + `]}`)
	h.Apply(g.project("Cat", "tom", `{inline: {lives: 9}}`))
	var objects []*unstructured.Unstructured
	for _, version := range []string{"v1beta1", "v1"} {
		h.AwaitData(g.resource(version, "cats"), team, "tom", `{"lives": 9}`)
		list, err := h.Dynamic.Resource(g.resource(version, "cats")).Namespace(team).List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		require.Len(t, list.Items, 1)
		assert.Equal(t, g.name+"/"+version, list.Items[0].GetAPIVersion())
		assert.Contains(t, h.Do(http.MethodGet, "/apis/"+g.name+"/"+version, nil).Body, `"name":"cats"`, "legacy discovery")
		objects = append(objects, &list.Items[0])
	}
	assert.Equal(t, objects[0].GetUID(), objects[1].GetUID())
	assert.Equal(t, g.name+"/v1", h.Kubectl("get", "cats."+g.name, "tom", "-n", team, "-o=jsonpath={.apiVersion}"))

	g.serve(`{versions: [v1, v2], kinds: [` + catKind + `]}`)
	g.awaitUnregistered("v1beta1")
	g.awaitDiscovery("v1/cats", "v2/cats")
}

func TestChangingAKindEndsOnlyItsWatches(t *testing.T) {
	h := harness.New(t)
	team, g := h.Namespace("team"), newOwnGroup(h, "pets")
	g.serve(`{kinds: [` + catKind + `, {kind: Dog, plural: dogs}, {kind: Eel, plural: eels}]}`)
	g.awaitDiscovery("v1alpha1/cats", "v1alpha1/dogs", "v1alpha1/eels")
	watches, timeout := map[string][]watch.Interface{}, int64(harness.Patience.Seconds())
	for _, plural := range []string{"cats", "dogs", "eels"} {
		for _, c := range append(h.Replicas(), h.Client) {
			w, err := c.Dynamic.Resource(g.resource("v1alpha1", plural)).Namespace(team).Watch(t.Context(), metav1.ListOptions{TimeoutSeconds: &timeout})
			require.NoError(t, err)
			defer w.Stop()
			watches[plural] = append(watches[plural], w)
		}
	}

	g.serve(`{kinds: [` + catKind + `, {kind: Dog, plural: dogs, shortNames: ["${ID}"]}, {kind: Fox, plural: foxes}]}`)
	assert.ElementsMatch(t, []string{"v1alpha1/cats", "v1alpha1/dogs", "v1alpha1/foxes"}, g.discovered(t, h.Client), "Ready came before discovery")
	assert.Contains(t, h.TryKubectl("get", h.ID, "-n", team).Stderr, "No resources found")
	// The watches began together, so if these ended by their timeout, those of cats have too.
	for _, w := range append(watches["dogs"], watches["eels"]...) {
		event, open := <-w.ResultChan()
		assert.False(t, open, "%v", event)
	}
	h.Apply(g.project("Cat", "tom", `{inline: {a: b}}`))
	for _, w := range watches["cats"] {
		assert.Equal(t, watch.Added, (<-w.ResultChan()).Type)
	}
	assert.Equal(t, http.StatusNotFound, h.Do(http.MethodGet, "/apis/"+g.name+"/v1alpha1/eels", nil).Code)
}

// kube-controller-manager type-checks policies against the published schemas, and some schemas crash it.
func TestAdmissionPolicyMayMatchVirtualKinds(t *testing.T) {
	h := harness.New(t)
	g := newOwnGroup(h, "pets")
	g.serve(`{kinds: [` + catKind + `, {kind: Dog, plural: dogs, schema: {type: object, properties: {
  open: {type: object, additionalProperties: true},
  nested: {type: object, additionalProperties: {type: object, additionalProperties: true}},
  anything: {x-kubernetes-preserve-unknown-fields: true},
  list: {type: array, items: {x-kubernetes-preserve-unknown-fields: true}},
  port: {x-kubernetes-int-or-string: true},
  embedded: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}}}}]}`)

	// A policy is checked once for each generation, with the schemas known then; a warning shows that one was.
	attempt := 0
	h.Eventually(func(t *assert.CollectT) {
		attempt++
		h.Apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: "${pets}"}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [%s], apiVersions: [v1alpha1], resources: [cats, dogs], operations: ["*"]}
    - {apiGroups: [virtual.kubemirage.dev], apiVersions: [v1alpha1], resources: [virtualconfigmaps, virtualsecrets, virtualresources], operations: ["*"]}
  validations: [{expression: "object.status.absent == %d"}]`, g.name, attempt))
		var policy *admissionv1.ValidatingAdmissionPolicy
		h.Eventually(func(t *assert.CollectT) {
			var err error
			policy, err = h.Kube.AdmissionregistrationV1().ValidatingAdmissionPolicies().Get(h.T.Context(), h.Name("pets"), metav1.GetOptions{})
			require.NoError(t, err)
			require.Equal(t, policy.Generation, policy.Status.ObservedGeneration)
		})
		for _, kind := range []string{"Cat", "Dog", "VirtualConfigMap", "VirtualSecret", "VirtualResource"} {
			assert.Regexp(t, "Kind="+kind+": ERROR.*undefined field 'absent'", fmt.Sprint(policy.Status.TypeChecking))
		}
	})
	for _, process := range h.Plane().ControlPlane {
		assert.NotZero(t, process.PID, "%s: %s", process.Name, process.Crash)
	}
}

// The other cluster is this one, reached through a SourceCluster.
func TestASecretKindOfAnotherClusterIsNoSource(t *testing.T) {
	h := harness.New(t)
	team, g := h.Namespace("team"), newOwnGroup(h, "vault")
	g.serve(`{kinds: [{kind: Key, plural: keys, secret: true, allowedNamespaces: {names: ["${team}"]}}]}`)
	h.Apply(g.project("Key", "door", `{inline: {password: hunter2}}`))
	h.AwaitReason(harness.Projections, team, "door", "Served")
	addCluster(h, "hub", h.Client)
	h.Apply(stored("ClusterProjection", "", "${reader}", `{namespaces: {names: ["${team}"]}, virtual: {kind: VirtualConfigMap},
		sources: [{cluster: "${hub}", group: `+g.name+`, kind: Key, namespace: "${team}", name: door, from: /data}]}`))
	h.AwaitMessage(harness.ClusterProjections, "", h.Name("reader"), "InvalidSpec", "a virtual object of another cluster")
}
