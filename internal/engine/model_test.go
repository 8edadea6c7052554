package engine_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubemirage/kubemirage/internal/engine"
	"github.com/kubemirage/kubemirage/internal/engine/store"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/offline"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

var (
	modelSeed  = flag.Uint64("model.seed", 3, "seed of the model test's changes")
	modelSteps = flag.Int("model.steps", 10_000, "number of the model test's changes")
)

// TestModel makes random changes, in bursts that overlap with resolving and fetching. After each
// burst, two replicas that saw it at different times both equal a fresh evaluation, and informers
// that move between them equal a list.
func TestModel(t *testing.T) {
	inCluster(t, func(c *cluster) {
		m := &model{cluster: c, random: rand.New(rand.NewPCG(*modelSeed, 0)), outcomes: map[string]int{}}
		m.databases = []*kinds.Kind{databaseKind(c.t, "*"), databaseKind(c.t, "a")}
		for range 50 {
			m.change()
		}
		prompt, late := c.start(roomy, 0), c.start(roomy, 30*time.Millisecond)
		c.settle()
		late.AddSlowWorkers(5 * time.Millisecond)
		for _, kind := range kinds.BuiltIn() {
			for _, filter := range []store.Filter{{}, {Namespace: "a"}, {Match: isGold}} {
				m.informers = append(m.informers, c.inform(prompt, kind, filter))
			}
		}

		for step := 0; step < *modelSteps; {
			late.lagging = m.random.IntN(3) == 0
			for range 1 + m.random.IntN(15) {
				m.change()
				step++
				time.Sleep(pick(m, 0, 0, time.Millisecond, 20*time.Millisecond, 60*time.Millisecond, 110*time.Millisecond))
			}
			late.catchUp()
			c.settle()
			m.check(fmt.Sprintf("seed %d, step %d", *modelSeed, step))
			pick(m, m.informers...).watch(pick(m, prompt, late))
		}

		// A model that only ever failed, or never did, would prove little.
		for _, reason := range []string{
			v1alpha1.ReasonServed, v1alpha1.ReasonSourceNotFound, v1alpha1.ReasonKeyNotFound, v1alpha1.ReasonAmbiguous,
			v1alpha1.ReasonKindNotServed, v1alpha1.ReasonParseError, v1alpha1.ReasonCycle, v1alpha1.ReasonNameConflict,
		} {
			require.NotZero(c.t, m.outcomes[reason], "no definition came to %s", reason)
		}
		c.t.Log(m.outcomes)

		for key := range c.definitions {
			c.undefine(key.Namespace, key.Name)
		}
		late.catchUp()
		c.settle()
		for _, r := range c.replicas {
			held, _, _ := r.memory.Usage()
			require.Zero(c.t, held, "room that was never given back")
			require.Zero(c.t, r.Stats().Results[v1alpha1.ReasonServed])
		}
	})
}

func isGold(object store.Object) bool { return object.Result.Labels["tier"] == "gold" }

type model struct {
	*cluster
	random    *rand.Rand
	databases []*kinds.Kind
	informers []*watchClient
	outcomes  map[string]int
}

func pick[T any](m *model, choices ...T) T { return choices[m.random.IntN(len(choices))] }

// Names are few, so that changes keep meeting.
func (m *model) namespace() string { return pick(m, "a", "b", "c", "d") }
func (m *model) name() string      { return pick(m, "x", "y", "z") }
func (m *model) tier() string      { return pick(m, "gold", "tin") }

func (m *model) kind() input.Kind {
	return pick(m, input.ConfigMaps, input.ConfigMaps, input.ConfigMaps, input.Secrets, widgets)
}

func (m *model) match() string {
	return pick(m, `{names: ["*"]}`, `{names: ["*"], except: [b]}`, `{names: [a, c]}`, `{selector: {matchLabels: {tier: gold}}}`)
}

func (m *model) change() {
	switch roll := m.random.IntN(100); {
	case roll < 40:
		m.putSource()
	case roll < 47:
		m.remove(m.kind(), m.namespace(), m.name())
	case roll < 57:
		m.setNamespace(m.namespace(), map[string]string{"tier": m.tier(), "pick": m.name()})
	case roll < 59:
		m.deleteNamespace(m.namespace())
	case roll < 70:
		m.define(m.namespace(), m.name(), "{"+m.spec()+"}")
	case roll < 75:
		m.define("", m.name(), fmt.Sprintf("{namespaces: %s, %s}", m.match(), pick(m, m.spec(), m.layeredSpec())))
	case roll < 83:
		m.undefine(pick(m, "", m.namespace()), m.name())
	case roll < 93:
		resource := pick(m, "resource: configmaps", "resource: secrets", "resource: widgets, group: example.com",
			"resource: virtualconfigmaps, group: virtual.kubemirage.dev")
		m.share(m.namespace(), m.name(), fmt.Sprintf(`{source: {%s, name: %q}, allowedNamespaces: %s, keys: [%q], alias: %q}`,
			resource, pick(m, "", m.name()), m.match(), pick(m, "*", "*", "k"), pick(m, "", "", m.name())))
	case roll < 96:
		m.unshare(m.namespace(), m.name())
	case roll < 98:
		m.setKinds(pick(m, nil, m.databases[:1], m.databases[1:])...)
	default:
		m.installWidgets(m.random.IntN(4) > 0)
	}
}

func (m *model) putSource() {
	kind, namespace := m.kind(), m.namespace()
	metadata := fmt.Sprintf("labels: {tier: %s}, annotations: {%s}", m.tier(), pick(m, "",
		`kubemirage.dev/share-with: "*"`, `kubemirage.dev/share-with: "*", kubemirage.dev/order: "-1"`, `kubemirage.dev/share-selector: tier=gold`,
		`kubemirage.dev/share-with: "a,b", kubemirage.dev/share-alias: `+m.name()))
	if owner := m.objects[objectKey{input.ConfigMaps, namespace, m.name()}]; owner != nil && m.random.IntN(4) == 0 {
		metadata += fmt.Sprintf(", ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: %q, uid: %s}]", owner.Meta.Name, owner.Meta.UID)
	}
	// These are valid base64 too, for a Secret.
	data := fmt.Sprintf("%s: %s", pick(m, "k", "k", "j"), pick(m, "AAAA", "BBBB", "CCCC"))
	if kind == input.ConfigMaps {
		data += fmt.Sprintf(", f.json: %q", pick(m, `{"a": 1}`, `{"a": 2}`, `{"b": 1}`, `{"b": 2}`, `{"c": {}}`, `{`))
	}
	m.put(kind, namespace, m.name(), quoteNames(fmt.Sprintf("{metadata: {%s}, data: {%s}}", metadata, data)))
}

// quoteNames keeps YAML 1.1 from reading the name y as true.
var quoteNames = strings.NewReplacer(": y}", `: "y"}`, ": y,", `: "y",`).Replace

func (m *model) spec() string {
	sources := []string{m.source()}
	for m.random.IntN(2) == 0 {
		sources = append(sources, m.source())
	}
	virtual := pick(m, "", "", "name: "+m.name(), "labels: {tier: "+m.tier()+"}", "inherit: {labels: [tier]}", "kind: Database, group: platform.example.com")
	return quoteNames(fmt.Sprintf("sources: [%s], virtual: {%s}", strings.Join(sources, ", "), virtual))
}

// layeredSpec gives the same to most namespaces.
func (m *model) layeredSpec() string {
	return quoteNames(fmt.Sprintf("sources: [{namespace: %s, name: %s, optional: %t}%s]",
		m.namespace(), m.name(), m.random.IntN(2) == 0, pick(m, "", ", {name: "+m.name()+", optional: true}")))
}

func (m *model) source() string {
	kind := pick(m, "", "", "", "", "kind: Secret, ", "kind: Widget, group: example.com, ",
		"kind: VirtualConfigMap, group: virtual.kubemirage.dev, ", "kind: Database, group: platform.example.com, ")
	which := pick(m, "name: "+m.name(), "name: "+m.name(), "name: "+m.name(), "selector: {matchLabels: {tier: "+m.tier()+"}}")
	if m.random.IntN(20) == 0 {
		which = "nameExpression: namespaceObject.metadata.labels.pick"
	}
	where := pick(m, "", "", ", namespace: "+m.namespace(), ", namespace: "+m.namespace(), ", search: "+m.match())
	extra := pick(m, "", ", optional: true", ", optional: true", ", optional: true", ", keys: [k]")
	if kind == "" && m.random.IntN(10) == 0 {
		extra += ", owners: true"
	}
	return "{" + kind + which + where + extra + "}"
}

func (m *model) check(when string) {
	evaluations := m.evaluate()
	served := map[string]snapshot{}
	for _, kind := range append(kinds.BuiltIn(), m.custom...) {
		served[kind.Kind] = snapshot{}
	}
	for _, e := range evaluations {
		if e.Failure != nil {
			m.outcomes[e.Failure.Reason]++
			continue
		}
		m.outcomes[v1alpha1.ReasonServed]++
		served[e.Definition.VirtualKind.Kind][e.Namespace.Name+"/"+e.Definition.VirtualName] = content{e.Result.Meta(e.Namespace).UID, e.Result.Fingerprint}
	}

	for _, r := range m.replicas {
		for _, kind := range append(kinds.BuiltIn(), m.custom...) {
			listed, _ := m.list(r, kind, store.Filter{})
			require.Equal(m.t, served[kind.Kind], listed, "%s: %s", when, kind.Plural)
		}
		m.checkFailures(r, evaluations, when)
	}
	for _, i := range m.informers {
		listed, _ := m.list(m.replicas[0], i.kind, i.filter)
		require.Equal(m.t, listed, i.state(), "%s: informer of %s after %v", when, i.kind.Plural, i.take())
	}
}

func (m *model) checkFailures(r *replica, evaluations []*offline.Evaluation, when string) {
	reports := map[engine.Key]engine.Report{}
	for _, e := range evaluations {
		key := definitionKey(e.Definition.Namespace, e.Definition.Name)
		report := reports[key]
		report.Definition = e.Definition
		if e.Failure == nil {
			report.Served++
		} else {
			report.Failing++
			report.Failures = append(report.Failures, v1alpha1.NamespaceFailure{Namespace: e.Namespace.Name, Reason: e.Failure.Reason, Message: e.Failure.Message})
		}
		reports[key] = report

		if e.Failure != nil && e.Failure.Reason != v1alpha1.ReasonNameConflict && e.Definition.VirtualKind == kinds.ConfigMap.GroupKind {
			_, err := r.Get(m.t.Context(), kinds.ConfigMap, e.Namespace.Name, e.Definition.VirtualName)
			require.True(m.t, apierrors.IsNotFound(err), "%s: %v", when, err)
			require.ErrorContains(m.t, err, e.Failure.Reason, when)
		}
	}
	for key, want := range reports {
		got, known := r.Report(key)
		require.True(m.t, known, "%s: no report of %v", when, key)
		require.Same(m.t, want.Definition, got.Definition, when)
		want.Definition, got.Definition = nil, nil
		require.Equal(m.t, want, got, "%s: %v", when, key)
	}
}
