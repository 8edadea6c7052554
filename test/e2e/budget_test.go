package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

// With this limit, a large namespace is refused from 12 MiB of objects, and from 1.5 MiB of metadata.
const smallMemory = "--memory-limit=64Mi"

func TestTheNewestWorkBeyondTheBudgetIsRefused(t *testing.T) {
	d := harness.Alone(t)
	d.Restart(smallMemory)
	t.Run("metadata", func(t *testing.T) { checkMetadataBudget(d.Sub(t)) })
	t.Run("objects", func(t *testing.T) { checkObjectBudget(&harness.Disruptor{Test: d.Sub(t)}) })
}

func checkObjectBudget(d *harness.Disruptor) {
	h, t := d.Test, d.T
	greedy, modest, tenant := h.Namespace("greedy"), h.Namespace("modest"), h.User("tenant")
	h.Grant(tenant, greedy, "edit")
	h.Apply(stored("Projection", "modest", "old", `{sources: [{inline: {a: one}}]}`))

	// One namespace alone would meet its own bound first.
	large := strings.Repeat("x", 900<<10)
	other := h.Namespace("other")
	for i := range 6 {
		name := fmt.Sprint("source-", i)
		h.Apply(core("ConfigMap", "other", name, "", "data: {small: a, large: "+large+"}") + stored("Projection", "other", name, "{sources: [{name: "+name+", keys: [small]}]}"))
		h.AwaitConfigMap(other, name, map[string]string{"small": "a"})
	}

	// The names fall, so that a replica which lists them meets the refused ones first.
	var served, refused []string
	define := func(name, source, refusal string) {
		tenant.Apply(stored("Projection", "greedy", name, "{sources: ["+source+"]}"))
		var ready *metav1.Condition
		h.Eventually(func(t *assert.CollectT) {
			p, err := h.Mirage.KubemirageV1alpha1().Projections(greedy).Get(h.T.Context(), name, metav1.GetOptions{})
			require.NoError(t, err)
			ready = meta.FindStatusCondition(p.Status.Conditions, v1alpha1.ConditionReady)
			require.NotNil(t, ready)
		})
		if ready.Status == metav1.ConditionTrue {
			served = append(served, name)
			return
		}
		require.Equal(t, v1alpha1.ReasonLimitExceeded, ready.Reason)
		require.Contains(t, ready.Message, refusal)
		refused = append(refused, name)
	}
	for number := 99; len(refused) < 2; number-- {
		require.Greater(t, number, 80, "nothing is refused")
		name := fmt.Sprint("source-", number)
		tenant.Apply(core("ConfigMap", "greedy", name, "", "data: {small: a, large: "+large+"}"))
		define(name, "{name: "+name+", keys: [small]}", "all namespaces together have filled its budget")
	}
	define("inline", "{inline: {large: "+large+"}}", "there is no room")
	require.Len(t, refused, 3)
	require.Greater(t, len(served), 3)

	awaitServed := func(names ...string) {
		h.Everywhere(func(t *assert.CollectT, c *harness.Client) {
			list, err := c.Virtual.VirtualConfigMaps(greedy).List(h.T.Context(), metav1.ListOptions{})
			require.NoError(t, err)
			var listed []string
			for _, item := range list.Items {
				listed = append(listed, item.Name)
			}
			assert.ElementsMatch(t, names, listed)
		})
	}
	awaitServed(served...)
	for _, replica := range h.Replicas() {
		h.Eventually(func(t *assert.CollectT) {
			assert.GreaterOrEqual(t, metricOf(replica, `kubemirage_budget_refused\{budget="objects"\}`), len(refused))
		})
	}

	t.Log("what is served can change, and a small namespace can add to it")
	realConfigMap(h, greedy, served[0]).edit(`{"data": {"small": "b"}}`)
	h.AwaitConfigMap(greedy, served[0], map[string]string{"small": "b"})
	h.Apply(stored("Projection", "modest", "old", `{sources: [{inline: {a: two}}]}`) + stored("Projection", "modest", "new", `{sources: [{inline: {a: b}}]}`))
	h.AwaitConfigMap(modest, "old", map[string]string{"a": "two"})
	h.AwaitConfigMap(modest, "new", map[string]string{"a": "b"})

	t.Log("a restart serves the same")
	d.Restart(smallMemory)
	awaitServed(served...)

	t.Log("room that is freed goes to what was refused")
	for _, name := range served[1:] {
		realConfigMap(h, greedy, name).remove()
	}
	awaitServed(slices.Concat(served[:1], refused)...)
	h.AwaitReason(harness.Projections, greedy, "inline", v1alpha1.ReasonServed)
}

func checkMetadataBudget(h *harness.Test) {
	team, reader := h.Namespace("wordy"), h.Namespace("reader")
	metadata := `labels: {picked: "true"}, annotations: {kubemirage.dev/share-with: "${reader}", kubemirage.dev/note: ` + strings.Repeat("x", 250_000) + "}"
	const count = 8
	want := map[string]string{}
	for i := range count {
		name := fmt.Sprint("source-", i)
		want[name] = "a"
		h.Apply(core("ConfigMap", "wordy", name, metadata, "data: {"+name+": a}"))
	}
	last := fmt.Sprint("source-", count-1)
	h.Apply(stored("Projection", "wordy", "all", `{sources: [{selector: {matchLabels: {picked: "true"}}}]}`) +
		stored("Projection", "reader", "app", `{sources: [{namespace: "${wordy}", name: `+last+`}]}`))
	h.AwaitConfigMap(team, "all", want)
	h.AwaitReason(harness.Projections, reader, "app", v1alpha1.ReasonSourceNotFound)
	realConfigMap(h, team, last).awaitEvent("Warning", "BadAnnotation", "the server has no room")

	for i := range count - 1 {
		realConfigMap(h, team, fmt.Sprint("source-", i)).remove()
	}
	h.AwaitConfigMap(reader, "app", map[string]string{last: "a"})
}
