package e2e

import (
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

// awaitControllers waits until the controllers have finished with all that happened before. They follow
// definitions in order and record events in order, so the event about a new definition comes last.
func awaitControllers(h *harness.Test) {
	h.T.Helper()
	name := "barrier-" + rand.String(5)
	namespace := h.Namespace(name)
	awaitCopier(h, name)
	h.Apply(stored("Projection", name, "last", `{sources: [{name: absent}], copy: {when: Always}}`))
	last := realProjection(h, namespace, "last")
	last.awaitCopied(v1alpha1.ReasonNotServed)
	awaitWarning(h, last, "absent is not found")
}

// reconcileAgain has the controllers look at objects again, as a timer would, and waits until they have.
func reconcileAgain(h *harness.Test, objects []realObject) {
	h.T.Helper()
	for _, object := range objects {
		object.edit(`{"metadata": {"annotations": {"example.com/touched": "` + rand.String(5) + `"}}}`)
	}
	awaitControllers(h)
}

// sharedCopy is a manifest of a ConfigMap in owner, of its copy in reader, and of a DaemonSet that uses the copy.
func sharedCopy(owner, reader, name, when string) string {
	return core("ConfigMap", owner, name, "annotations: {kubemirage.dev/share-with: ${"+reader+"}}", "data: {a: b}") +
		stored("Projection", reader, name, `{sources: [{namespace: ${`+owner+`}, name: `+name+`, keys: [a]}], copy: {when: `+when+`, restart: OnChange}}`) +
		workloadUsing("DaemonSet", reader, name, name)
}

func awaitSharedCopy(h *harness.Test, namespace, name string) {
	h.T.Helper()
	realConfigMap(h, namespace, name).awaitData("a", "b")
	awaitRolls(realConfigMap(h, namespace, name), 0)
	realProjection(h, namespace, name).awaitCopied(v1alpha1.ReasonCopied, "up to date")
	h.AwaitReason(harness.Projections, namespace, name, v1alpha1.ReasonServed)
}

// breakSharedCopy takes away the key that the definition asks for.
func breakSharedCopy(h *harness.Test, owner, reader, name string) {
	h.T.Helper()
	realConfigMap(h, owner, name).edit(`{"data": {"a": null}}`)
	realProjection(h, reader, name).awaitCopied(v1alpha1.ReasonNotServed)
	h.AwaitReason(harness.Projections, reader, name, v1alpha1.ReasonKeyNotFound)
}

// checkIdleObjects requires that the server writes nothing about objects that do not change, while other work runs.
// That work is what gives the server's timers the time to fire. It must not use the namespace ${team}.
func checkIdleObjects(h *harness.Test, otherWork func()) {
	team, gadgets := oneGadget(h)
	owner := h.Namespace("idle-owner")
	h.Apply(stored("Projection", "team", "failing", `{sources: [{name: absent}]}`) +
		stored("ClusterProjection", "", "${idle}", `{namespaces: {names: ["${team}"]}, sources: [{name: base}]}`) +
		stored("Share", "team", "base", `{source: {resource: configmaps, name: base}, allowedNamespaces: {names: ["${other}"]}}`) +
		sharedCopy("idle-owner", "team", "steady", "Always") + sharedCopy("idle-owner", "team", "broken", "Always"))
	h.AwaitReason(harness.Projections, team, "failing", v1alpha1.ReasonSourceNotFound)
	h.AwaitReason(harness.ClusterProjections, "", h.Name("idle"), v1alpha1.ReasonServed)
	h.AwaitReason(harness.Shares, team, "base", "Shared")
	awaitSharedCopy(h, team, "steady")
	awaitSharedCopy(h, team, "broken")
	breakSharedCopy(h, owner, team, "broken")
	awaitControllers(h)
	writesSince := func(since time.Time) []harness.Write {
		return slices.DeleteFunc(writesAbout(h, since), func(write harness.Write) bool {
			ref := write.ObjectRef
			return ref.Namespace != team && ref.Namespace != owner && !strings.HasPrefix(ref.Name, h.Name("idle")) && !strings.Contains(ref.Name, gadgets.Group)
		})
	}
	require.NotEmpty(h.T, writesSince(time.Time{}))

	idleSince := time.Now()
	otherWork()
	reconcileAgain(h, []realObject{
		realProjection(h, team, "gadget"), realProjection(h, team, "failing"), realProjection(h, team, "steady"), realProjection(h, team, "broken"),
		realClusterProjection(h, "${idle}"), {h, harness.Shares, team, "base"}, {h, harness.VirtualGroups, "", gadgets.Group},
	})
	assert.Empty(h.T, writesSince(idleSince))

	own := sets.New[string]()
	for _, write := range h.ServerWrites() {
		if write.Time.After(idleSince) && (write.ObjectRef.Namespace == harness.SystemNamespace || write.ObjectRef.Name == harness.ReferenceAPIService) {
			own.Insert(write.ObjectRef.Resource)
		}
	}
	assert.Equal(h.T, []string{"leases"}, sets.List(own))
}

// It needs a short --copy-grace, and the default --demand-grace.
func checkIdleCopiesOnDemand(h *harness.Test) {
	owner, team := h.Namespace("demand-owner"), h.Namespace("demand")
	var definitions []realObject
	for _, name := range []string{"steady", "broken", "undemanded", "unshared"} {
		h.Apply(sharedCopy("demand-owner", "demand", name, "OnDemand"))
		definitions = append(definitions, realProjection(h, team, name))
	}
	for _, definition := range definitions {
		awaitSharedCopy(h, team, definition.name)
	}
	// writesSince spells each write as "patch daemonsets/web". An event has the name of what it is about.
	writesSince := func(since time.Time) (writes []string) {
		for _, write := range writesAbout(h, since) {
			if ref := write.ObjectRef; ref.Namespace == team {
				name, _, _ := strings.Cut(ref.Name, ".")
				writes = append(writes, write.Verb+" "+ref.Resource+"/"+name)
			}
		}
		return writes
	}
	h.Kubectl("delete", "-n", team, "daemonset/undemanded")
	breakSharedCopy(h, owner, team, "broken")
	awaitControllers(h)

	// This copy's grace begins last, so the others have outlasted one when it goes.
	unsharedAt, unshared := time.Now(), realConfigMap(h, team, "unshared")
	realConfigMap(h, owner, "unshared").edit(`{"metadata": {"annotations": null}}`)
	realProjection(h, team, "unshared").awaitCopied(v1alpha1.ReasonNotServed)
	h.AwaitReason(harness.Projections, team, "unshared", v1alpha1.ReasonSourceNotFound)
	unshared.awaitGone()
	unshared.awaitEvent("Warning", v1alpha1.ReasonCopyDeleted, "")
	awaitControllers(h)

	// One event is about the definition's failure, and one about the copy's deletion.
	assert.ElementsMatch(h.T, []string{"patch daemonsets/unshared", "delete configmaps/unshared", "create events/unshared", "create events/unshared"},
		slices.DeleteFunc(writesSince(unsharedAt), func(write string) bool { return strings.HasSuffix(write, " projections/unshared") }))
	// The workload is given a label of what it started with before the copy goes, and does not roll.
	assert.Equal(h.T, []string{"patch daemonsets/unshared", "delete configmaps/unshared"},
		slices.DeleteFunc(writesSince(time.Time{}), func(write string) bool {
			return !strings.HasPrefix(write, "delete ") && !strings.Contains(write, " daemonsets/")
		}))
	assert.EqualValues(h.T, 1, realObject{h, appsv1.SchemeGroupVersion.WithResource("daemonsets"), team, "unshared"}.get().GetGeneration())

	idleSince := time.Now()
	reconcileAgain(h, definitions)
	assert.Empty(h.T, writesSince(idleSince))
}
