package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

const (
	virtualConfigMap = `group: virtual.kubemirage.dev, kind: VirtualConfigMap`
	virtualSecret    = `group: virtual.kubemirage.dev, kind: VirtualSecret`
	virtualResource  = `group: virtual.kubemirage.dev, kind: VirtualResource`
	absentOwner      = `{"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "absent", "uid": "absent"}]}}`
)

// rulesFor takes rights such as "get secrets" and "list virtualsecrets".
func rulesFor(rights ...string) (rules []rbacv1.PolicyRule) {
	for _, right := range rights {
		verbs, resource, _ := strings.Cut(right, " ")
		var group string
		if strings.HasPrefix(resource, "virtual") {
			group = harness.VirtualSecrets.Group
		}
		rules = append(rules, harness.Rule(verbs, group, resource))
	}
	return rules
}

func (o realObject) tryEditAs(user *harness.Client, patch string) error {
	_, err := user.Dynamic.Resource(o.resource).Namespace(o.namespace).Patch(o.h.T.Context(), o.name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	return err
}

func (o realObject) tryRemoveAs(user *harness.Client) error {
	return user.Dynamic.Resource(o.resource).Namespace(o.namespace).Delete(o.h.T.Context(), o.name, metav1.DeleteOptions{})
}

// assertCannotRemove tries each way to have a definition deleted.
func (o realObject) assertCannotRemove(user *harness.Client, message string) {
	t := o.h.T
	t.Helper()
	assertForbidden(t, o.tryRemoveAs(user), message, "%s: delete", o)
	assertForbidden(t, o.tryEditAs(user, absentOwner), message, "%s: an owner that is gone", o)
	assertForbidden(t, user.Dynamic.Resource(o.resource).Namespace(o.namespace).
		DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{FieldSelector: "metadata.name=" + o.name}), message, "%s: deletecollection", o)
}

func TestEachProjectionNeedsExactlyItsRights(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	editor, admin := h.User("editor"), h.User("admin")
	h.Grant(editor, team, "edit")
	h.Grant(admin, team, "admin")
	authors := map[string]*harness.Client{}
	authorWith := func(rights []string) *harness.Client {
		key := strings.Join(rights, ",")
		if authors[key] == nil {
			authors[key] = definitionAuthor(h, fmt.Sprint("author-", len(authors)), team, rulesFor(append(rights, "get configmaps")...)...)
		}
		return authors[key]
	}

	const (
		selector     = `selector: {matchLabels: {a: b}}`
		notSecret    = `virtual: {kind: VirtualResource}`
		mounted      = `mount: {serviceAccounts: [web]}`
		writeSecrets = "create secrets,update secrets,delete secrets"
	)
	for i, c := range []struct{ spec, rights string }{
		{`sources: [{inline: {a: b}}, {name: a}, {name: a, namespace: other}, {name: a, cluster: hub}]`, ""},
		{`sources: [{inline: {a: b}}], ` + notSecret, ""},
		{`sources: [{inline: {a: b}}], copy: {when: Always, kind: Widget, group: example.com}`, ""},
		{`sources: [{nameExpression: "'a-' + namespaceObject.metadata.name"}]`, ""},

		{`sources: [{` + selector + `}]`, "list configmaps"},
		{`sources: [{name: a, search: {names: [other]}}]`, "list configmaps"},
		{`sources: [{name: a, cluster: "prod-*"}]`, "list configmaps"},
		{`sources: [{` + selector + `, cluster: hub}]`, "list configmaps"},
		{`sources: [{name: a, owners: true}]`, "get secrets"},
		{`sources: [{kind: Secret, name: a}], ` + notSecret, "get secrets"},
		{`sources: [{kind: Secret, ` + selector + `}], ` + notSecret, "get secrets,list secrets"},
		{`sources: [{group: pets.example.com, kind: Cat, ` + selector + `}]`, "get secrets,list secrets"},
		{`sources: [{` + virtualConfigMap + `, name: a}]`, "get virtualconfigmaps"},
		{`sources: [{` + virtualConfigMap + `, ` + selector + `}]`, "get virtualconfigmaps,list virtualconfigmaps"},
		{`sources: [{` + virtualSecret + `, ` + selector + `}], ` + notSecret, "get secrets,get virtualsecrets,list virtualsecrets"},
		{`sources: [{` + virtualResource + `, ` + selector + `}]`, "get secrets,get virtualresources,list virtualresources"},

		{`sources: [{nameExpression: "namespaceObject.metadata.labels.a"}]`, "get namespaces"},
		{`sources: [{` + selector + `, where: "has(namespaceObject.metadata.labels.a)"}]`, "list configmaps,get namespaces"},
		{`sources: [], expressions: [{into: /a, expression: "[namespaceObject.metadata.name, namespaceObject]"}]`, "get namespaces"},

		{`sources: [{inline: {a: b}}], virtual: {kind: VirtualSecret}`, writeSecrets},
		{`sources: [{inline: {a: b}}], virtual: {group: pets.example.com, kind: VirtualConfigMap}`, writeSecrets},
		{`sources: [{inline: {a: b}}], copy: {when: Always, kind: Secret, deletionPolicy: WhenUnused}`, writeSecrets},
		{`sources: [{kind: Secret, name: a, optional: true}, {inline: {a: b}}]`, "get secrets," + writeSecrets},

		{`sources: [{name: a}], mount: {serviceAccounts: []}`, ""},
		{`sources: [{name: a}], ` + mounted, "get virtualconfigmaps"},
		{`sources: [{name: a}], ` + mounted + `, ` + notSecret, "get virtualresources"},
		{`sources: [{name: a}], ` + mounted + `, copy: {when: Always, kind: Widget, group: example.com}`, "get virtualresources"},
		{`sources: [{group: pets.example.com, kind: Cat, name: a}], ` + mounted, "get secrets,get virtualresources"},
		{`sources: [{kind: Secret, name: a}], ` + mounted, "get secrets,get virtualsecrets," + writeSecrets},
		{`sources: [{name: a}], virtual: {group: pets.example.com, kind: Cat}, ` + mounted, "get virtualsecrets," + writeSecrets},
	} {
		name := fmt.Sprint("p", i)
		manifest := stored("Projection", "team", name, "{"+c.spec+"}")
		rights := strings.FieldsFunc(c.rights, func(r rune) bool { return r == ',' })
		for j, lacking := range rights {
			message := "must be able to " + strings.Replace(lacking, "namespaces", "its namespace", 1)
			assertForbidden(t, authorWith(slices.Concat(rights[:j], rights[j+1:])).TryApply(manifest), message, c.spec)
		}
		for _, user := range []*harness.Client{authorWith(rights), editor, admin} {
			require.NoError(t, user.TryApply(manifest), "%s: %s", user.UserName, c.spec)
			require.NoError(t, realProjection(h, team, name).tryEditAs(user, `{"spec": {"virtual": {"name": "other"}}}`), c.spec)
			require.NoError(t, realProjection(h, team, name).tryRemoveAs(user), c.spec)
		}
	}
}

// The policies must stay within their budget for the largest spec that needs every check.
func TestEditorMayWriteTheLargestProjection(t *testing.T) {
	h := harness.New(t)
	team, editor := h.Namespace("team"), h.User("editor")
	h.Grant(editor, team, "edit")
	kinds := []string{"kind: ConfigMap", "kind: Secret", virtualConfigMap, virtualSecret, virtualResource}
	var sources, expressions []string
	for i := range 64 {
		sources = append(sources, fmt.Sprintf(`{%s, selector: {matchLabels: {a: b}}, where: "true%4092s"}`, kinds[i%len(kinds)], ""))
	}
	for range 31 {
		expressions = append(expressions, fmt.Sprintf(`{into: /a, expression: "'a'%16381s"}`, ""))
	}
	editor.Apply(stored("Projection", "team", "p", `{sources: [`+strings.Join(sources, ",")+`], copy: {when: Always, restart: OnChange, refreshPods: true}, mount: {serviceAccounts: [web], restart: OnChange},
		expressions: [`+strings.Join(expressions, ",")+`, {into: /a, expression: namespaceObject}]}`))
	assert.NoError(t, realProjection(h, team, "p").tryEditAs(editor, `{"spec": {"virtual": {"name": "other"}}}`))
}

func TestAuthorWhoCannotWriteSecretsForgesNoneThroughAChain(t *testing.T) {
	h := harness.New(t)
	team, other := h.Namespace("team"), h.Namespace("other")
	const labelled = `virtual: {kind: VirtualSecret, labels: {part: login}}`
	h.Apply(stored("Projection", "team", "base", `{sources: [{inline: {password: real}}], `+labelled+`}`) +
		stored("Share", "team", "all", `{source: {group: virtual.kubemirage.dev, resource: virtualsecrets}, keys: ["*"], allowedNamespaces: {names: ["${other}"]}}`))
	for _, namespace := range []string{"team", "other"} {
		h.Apply(stored("Projection", namespace, "login", `{sources: [{`+virtualSecret+`, namespace: "${team}", selector: {matchLabels: {part: login}}}], copy: {when: Always}}`))
		realSecret(h, h.Name(namespace), "login").awaitData("password", "real")
	}

	base := realProjection(h, team, "base")
	for name, right := range map[string]string{"stranger": "get configmaps", "reader": "get,list configmaps,secrets"} {
		author := definitionAuthor(h, name, team, rulesFor(right)...)
		assertForbidden(t, author.TryApply(stored("Projection", "team", "forged", `{sources: [{inline: {password: forged}}], `+labelled+`}`)), "create secrets")
		assertForbidden(t, base.tryEditAs(author, `{"spec": {"sources": [{"inline": {"password": "forged"}}]}}`), "create secrets")
		assertForbidden(t, base.tryEditAs(author, `{"spec": {"virtual": null}}`), "delete secrets")
		base.assertCannotRemove(author, "delete secrets")
	}
	awaitCopier(h, "other")
	realSecret(h, team, "login").awaitData("password", "real")
	realSecret(h, other, "login").awaitData("password", "real")
}

func TestAuthorWhoCannotDeleteACopyCannotHaveItDeleted(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	author := definitionAuthor(h, "author", team, rulesFor("get configmaps")...)
	for name, c := range map[string]struct {
		copy   string
		copied realObject
	}{
		"secret":    {`kind: Secret`, realSecret(h, team, "secret")},
		"unowned":   {`kind: Secret, deletionPolicy: WhenUnused`, realSecret(h, team, "unowned")},
		"configmap": {`kind: ConfigMap`, realConfigMap(h, team, "configmap")},
	} {
		h.Apply(stored("Projection", "team", name, `{sources: [{inline: {a: b}}], virtual: {kind: VirtualConfigMap}, copy: {when: Always, `+c.copy+`}}`))
		before, definition, message := c.copied.awaitData("a", "b"), realProjection(h, team, name), "delete "+c.copied.resource.Resource
		for _, change := range []string{`null`, `{"when": "Never"}`, `{"kind": "Service", "deletionPolicy": null}`} {
			assertForbidden(t, definition.tryEditAs(author, `{"spec": {"copy": `+change+`}}`), message, change)
		}
		definition.assertCannotRemove(author, message)
		assert.Equal(t, before.GetUID(), c.copied.get().GetUID())
	}

	t.Log("a copy that is held is in no spec any more")
	h.Apply(workloadWith("team", "web", withEnvFrom(`{secretRef: {name: secret}}`)))
	definition := realProjection(h, team, "secret")
	definition.edit(`{"spec": {"copy": null}}`)
	realSecret(h, team, "secret").awaitAnnotation(v1alpha1.AnnotationHeldUntil)
	assertForbidden(t, definition.tryEditAs(author, `{"spec": {"copy": {"when": "Never"}}}`), "delete secrets")
	definition.assertCannotRemove(author, "delete secrets")
}

func TestAuthorWhoCannotGetAVirtualSecretCannotCopyIt(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	author := definitionAuthor(h, "author", team, rulesFor("* configmaps,secrets")...)
	const reader = `{sources: [{` + virtualSecret + `, name: private}], copy: {when: Always}}`
	h.Apply(stored("Projection", "team", "private", `{sources: [{inline: {a: b}}], virtual: {kind: VirtualSecret}}`) +
		stored("Projection", "team", "theirs", reader))

	assertForbidden(t, author.TryApply(stored("Projection", "team", "mine", reader)), "get virtualsecrets")
	for _, change := range []string{`{"copy": {"name": "mine"}}`, `{"sources": [{"inline": {"a": "mine"}}]}`} {
		assertForbidden(t, realProjection(h, team, "theirs").tryEditAs(author, `{"spec": `+change+`}`), "get virtualsecrets", change)
	}
}

func TestShareIsGivenAndTakenBackOnlyWithRights(t *testing.T) {
	h := harness.New(t)
	team, editor := h.Namespace("team"), h.User("editor")
	h.Grant(editor, team, "edit")
	author := definitionAuthor(h, "author", team, rulesFor("get configmaps")...)
	share := func(name, source string) string {
		return stored("Share", "team", name, `{source: `+source+`, keys: ["*"], allowedNamespaces: {names: [other]}}`)
	}
	named := func(name string) realObject { return realObject{h, harness.Shares, team, name} }

	assertForbidden(t, author.TryApply(share("all", `{resource: configmaps}`)), "must be able to list what it shares")
	author.Apply(share("mine", `{resource: configmaps, name: a}`))
	assert.NoError(t, named("mine").tryRemoveAs(author))

	editor.Apply(share("secrets", `{resource: secrets}`))
	assertForbidden(t, named("secrets").tryEditAs(author, `{"spec": {"source": {"resource": "configmaps", "name": "a"}}}`), "what it has shared")
	named("secrets").assertCannotRemove(author, "what it has shared")

	h.Apply(share("custom", `{group: pets.example.com, resource: cats}`))
	assert.NoError(t, named("custom").tryRemoveAs(editor), "edit does not cover this kind")
}

func TestPoliciesLetTheCollectorAndNamespacesFinish(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	define := func(name string) []realObject {
		h.Apply(stored("Projection", "team", name, `{sources: [{inline: {a: b}}, {`+virtualSecret+`, selector: {matchLabels: {a: b}}, optional: true}],
			copy: {when: Always, restart: OnChange}}`) +
			stored("Share", "team", name, `{source: {resource: secrets}, keys: ["*"]}`))
		realSecret(h, team, name).awaitData("a", "b")
		return []realObject{realProjection(h, team, name), {h, harness.Shares, team, name}}
	}

	for _, policy := range []metav1.DeletionPropagation{metav1.DeletePropagationBackground, metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan} {
		name := strings.ToLower(string(policy))
		h.Apply(core("ConfigMap", "team", name, "", ""))
		owner, definitions := realConfigMap(h, team, name), define(name)
		for _, definition := range definitions {
			definition.edit(fmt.Sprintf(`{"metadata": {"ownerReferences": [
				{"apiVersion": "v1", "kind": "ConfigMap", "name": %q, "uid": %q, "blockOwnerDeletion": true}]}}`, name, owner.get().GetUID()))
		}
		// Once the collector has removed a later object of each kind, it knows of these owner references.
		for _, garbage := range define("garbage-" + name) {
			garbage.edit(absentOwner)
			garbage.awaitGone()
		}
		owner.removeWith(policy)
		owner.awaitGone()
		for _, definition := range definitions {
			if policy == metav1.DeletePropagationOrphan {
				assert.Empty(t, definition.get().GetOwnerReferences())
			} else {
				definition.awaitGone()
			}
		}
	}
	realSecret(h, team, "background").awaitGone()

	realNamespace(h, team).remove()
	realNamespace(h, team).awaitGone()
}
