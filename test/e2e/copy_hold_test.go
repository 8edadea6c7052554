package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

func TestAMistypedSelectorDeletesNoCopyThatIsInUse(t *testing.T) {
	h := harness.New(t)
	var copies []realObject
	for _, name := range []string{"a", "b", "c"} {
		copies = append(copies, realConfigMap(h, h.Namespace(name, "tier=${ID}"), "app"))
		h.Apply(workloadUsing("DaemonSet", name, "web", "app"))
	}
	a, b, c := copies[0], copies[1], copies[2]
	h.Apply(stored("ClusterProjection", "", "${app}", `{namespaces: {selector: {matchLabels: {tier: ${ID}}}},
		sources: [{inline: {v: one}}], virtual: {name: app}, copy: {when: OnDemand}}`))
	definition := realClusterProjection(h, "${app}")
	definition.awaitCopied(v1alpha1.ReasonCopied, "3 namespaces")
	first := a.get()

	edited := time.Now().Truncate(time.Second)
	definition.edit(`{"spec": {"namespaces": {"selector": {"matchLabels": {"tier": "${typo}"}}}, "sources": [{"inline": {"v": "two"}}]}}`)
	definition.awaitCopied(v1alpha1.ReasonCopyHeld, "3 copies")
	stored := a.awaitAnnotation(v1alpha1.AnnotationHeldUntil)
	deadline, err := time.Parse(time.RFC3339, stored)
	require.NoError(t, err)
	assert.WithinRange(t, deadline.Add(-24*time.Hour), edited, time.Now(), "the hold begins after the edit, and lasts a day")
	assert.Contains(t, a.awaitEvent("Warning", v1alpha1.ReasonCopyHeld, "no longer matches this namespace"), stored)
	a.awaitData("v", "one")

	h.Kubectl("delete", "-n", b.namespace, "daemonset/web")
	b.awaitGone()
	b.awaitEvent("Normal", v1alpha1.ReasonCopyDeleted, "no longer matches this namespace")
	definition.awaitCopied(v1alpha1.ReasonCopyHeld, "2 copies")

	// What can only be meant does not wait.
	definition.edit(`{"spec": {"namespaces": {"except": ["${c}"]}}}`)
	c.awaitGone()
	c.awaitEvent("Normal", v1alpha1.ReasonCopyDeleted, "namespaces.except")

	definition.edit(`{"spec": {"namespaces": {"selector": {"matchLabels": {"tier": "${ID}"}}}}}`)
	mended := a.awaitData("v", "two")
	assert.Equal(t, first.GetUID(), mended.GetUID())
	assert.NotContains(t, mended.GetAnnotations(), v1alpha1.AnnotationHeldUntil)
	assert.NotContains(t, definition.awaitCopied(v1alpha1.ReasonCopied, "1 namespace"), "held")

	definition.edit(`{"spec": {"copy": {"when": "Never"}}}`)
	a.awaitGone()
	a.awaitEvent("Normal", v1alpha1.ReasonCopyDeleted, "Never")
}

func TestARenamedDefinitionTakesItsCopyOverInPlace(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	define := func(name, value, policy string) realObject {
		h.Apply(stored("Projection", "team", name, `{sources: [{inline: {v: `+value+`}}], copy: {when: OnDemand, name: app, restart: OnChange, deletionPolicy: `+policy+`}}`))
		return realProjection(h, team, name)
	}
	h.Apply(workloadUsing("Deployment", "team", "web", "app"))
	app, web := realConfigMap(h, team, "app"), realDeployment(h, team, "web")
	define("old", "one", "Delete").awaitCopied(v1alpha1.ReasonCopied, "up to date")
	first := app.get()
	old := define("old", "one", "WhenUnused")
	app.awaitField(nil, "metadata", "ownerReferences")

	// As a GitOps tool does it: first the new one, and then the prune.
	renamed := define("new", "one", "WhenUnused")
	renamed.awaitCopied(v1alpha1.ReasonCopyConflict, "is the copy of Projection ${team}/old")
	old.remove()
	renamed.awaitCopied(v1alpha1.ReasonCopied)
	assert.Equal(t, first.GetUID(), app.awaitField("Projection/new", "metadata", "annotations", v1alpha1.AnnotationCopyDefinition).GetUID())
	awaitRolls(app, 0, web)

	renamed.remove()
	define("newest", "two", "Delete").awaitCopied(v1alpha1.ReasonCopied)
	last := app.awaitData("v", "two")
	assert.Equal(t, first.GetUID(), last.GetUID())
	assert.Len(t, last.GetOwnerReferences(), 1)
	assert.NotContains(t, last.GetAnnotations(), v1alpha1.AnnotationCopyProof)
	awaitRolls(app, 1, web)
}
