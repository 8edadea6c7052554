package dependents

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/offline"
	"github.com/kubemirage/kubemirage/internal/offline/offlinetest"
)

var core, own = offlinetest.Core, offlinetest.Own

var teams = offlinetest.Namespaces("platform", "team-a region=base", "team-b region=other")

const chain = "group: virtual.kubemirage.dev, kind: VirtualConfigMap"

func configMap(namespace, name string) offline.Key {
	return offline.Key{Kind: input.ConfigMaps.GroupKind(), Namespace: namespace, Name: name}
}

func TestEveryWayToASourceIsFollowed(t *testing.T) {
	const everyTeam = `namespaces: {names: ["team-*"]}, `
	cluster := offlinetest.New(t, teams+
		core("ConfigMap", "platform/base, uid: u, labels: {part: x}, annotations: {kubemirage.dev/share-with: team-a, kubemirage.dev/share-alias: alias}", "data: {a: b}")+
		core("ConfigMap", "platform/other", "data: {a: b}")+
		core("ConfigMap", "team-a/app, annotations: {kubemirage.dev/copy: team-a/app, kubemirage.dev/copy-definition: ClusterProjection/app, kubemirage.dev/copy-of: VirtualConfigMap.virtual.kubemirage.dev/app}", "data: {a: b}")+
		core("ConfigMap", "team-b/app", "data: {not: ours}")+
		core("ConfigMap", "platform/child, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: base, uid: u}]", "data: {c: d}")+
		own("ClusterProjection", "/app", everyTeam+"sources: [{namespace: platform, name: base}], copy: {when: Always}")+
		own("ClusterProjection", "/computed", everyTeam+"sources: [{namespace: platform, nameExpression: namespaceObject.metadata.labels.region}]")+
		own("ClusterProjection", "/owned", "namespaces: {names: [team-a]}, sources: [{namespace: platform, name: child, owners: true}]")+
		own("Projection", "team-a/of-copy", "sources: [{name: app}]")+
		own("Projection", "team-b/chained", "sources: [{"+chain+", name: app}]")+
		own("Projection", "team-a/searching", "sources: [{search: {names: [platform]}, name: alias}]")+
		own("Projection", "team-b/searching", "sources: [{search: {names: [platform]}, name: alias, optional: true}]")+
		own("Projection", "platform/selecting", "sources: [{selector: {matchLabels: {part: x}}}]")+
		own("Projection", "platform/choosy", "sources: [{selector: {matchLabels: {part: x}}, where: 'false', optional: true}]")+
		own("Projection", "platform/broken", "sources: [{name: absent}, {name: base}]")+
		own("Projection", "team-b/hoping", "sources: [{namespace: platform, name: base, optional: true}]")+
		own("Projection", "team-a/unrelated", "sources: [{name: base, optional: true}, {cluster: hub, namespace: platform, name: base}]"))

	graph := Find(cluster, configMap("platform", "base"))
	assert.Equal(t, `ConfigMap platform/base
├─ ClusterProjection app: VirtualConfigMap app in 2 namespaces
│  ├─ team-a
│  │  └─ copy: ConfigMap team-a/app
│  │     └─ Projection team-a/of-copy: VirtualConfigMap of-copy
│  └─ team-b
│     └─ Projection team-b/chained: VirtualConfigMap chained
├─ ClusterProjection computed: VirtualConfigMap computed in 1 namespace
│  └─ team-a
├─ ClusterProjection owned: VirtualConfigMap owned in 1 namespace
│  └─ team-a
├─ Projection platform/broken: VirtualConfigMap broken (not served: SourceNotFound)
├─ Projection team-b/hoping: VirtualConfigMap hoping (optional: absent or not shared)
├─ Projection team-a/searching: VirtualConfigMap searching
└─ Projection platform/selecting: VirtualConfigMap selecting

Depending on it: 9 definitions, 3 namespaces, 1 copy.
`, graph.Tree(0))
	assert.Empty(t, graph.Warnings())

	assert.Equal(t, `digraph dependents {
  rankdir=LR;
  n0 [shape=ellipse, label="VirtualConfigMap team-a/app"];
  n1 [shape=box, label="ConfigMap team-a/app"];
  n2 [shape=ellipse, label="VirtualConfigMap team-a/of-copy"];
  n0 -> n1 [style=dashed, label="copy"];
  n1 -> n2 [label="Projection team-a/of-copy"];
}
`, Find(cluster, offline.Key{Kind: kinds.ConfigMap.GroupKind, Namespace: "team-a", Name: "app"}).Dot())
}

func TestLoopsEndAndWhatIsHiddenIsSaid(t *testing.T) {
	cluster := offlinetest.New(t, teams+
		own("Projection", "team-a/one", "sources: [{name: absent, optional: true}, {"+chain+", name: two}]")+
		own("Projection", "team-a/two", "sources: [{"+chain+", name: one}]")+
		own("Projection", "team-a/blind", "sources: [{namespace: platform, name: base}, {name: absent}]"), "platform")
	graph := Find(cluster, configMap("team-a", "absent"))
	assert.Equal(t, `ConfigMap team-a/absent (not found)
├─ Projection team-a/blind: VirtualConfigMap blind (not checked)
└─ Projection team-a/one: VirtualConfigMap one (not served: Cycle)
   └─ Projection team-a/two: VirtualConfigMap two (not served: Cycle)
      └─ Projection team-a/one: VirtualConfigMap one (not served: Cycle; see above)

Depending on it: 3 definitions, 1 namespace, 0 copies.
`, graph.Tree(0))
	assert.Equal(t, []string{"some objects are not checked: you may not read platform"}, graph.Warnings())
}

func TestTheTreeIsBoundedAndKeepsWhatStandsOut(t *testing.T) {
	manifests := teams + core("ConfigMap", "platform/base", "data: {a: b}") + core("ConfigMap", "n1500/over", "data: {a: c}") +
		own("ClusterProjection", "/app", `namespaces: {names: ["n*"]}, merge: {onConflict: Fail}, sources: [{namespace: platform, name: base}, {name: over, optional: true}]`) +
		own("Projection", "n1999/chained", "sources: [{"+chain+", name: app}]")
	for i := range 2000 {
		manifests += offlinetest.Namespaces(fmt.Sprintf("n%04d", i))
	}
	assert.Equal(t, `ConfigMap platform/base
└─ ClusterProjection app: VirtualConfigMap app in 2000 namespaces
   ├─ n1999
   │  └─ Projection n1999/chained: VirtualConfigMap chained
   ├─ n1500 (not served: MergeConflict)
   ├─ n0000
   └─ and 1997 more namespaces

Depending on it: 2 definitions, 2000 namespaces, 0 copies.
`, Find(offlinetest.New(t, manifests), configMap("platform", "base")).Tree(3))
}

func TestASourceThatIsNamedIsCertainWhateverElseMayLeadToIt(t *testing.T) {
	cluster := offlinetest.New(t, teams+core("ConfigMap", "platform/base", "data: {a: b}")+
		own("Projection", "team-a/both", "sources: [{namespace: platform, name: base}, {search: {names: [platform]}, name: base}]"))
	assert.Contains(t, Find(cluster, configMap("platform", "base")).Tree(0), "VirtualConfigMap both (not served: SourceNotFound)\n")
}
