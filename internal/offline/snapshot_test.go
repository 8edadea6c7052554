package offline_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/offline"
	"github.com/kubemirage/kubemirage/internal/offline/offlinetest"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

const chained = "{group: virtual.kubemirage.dev, kind: VirtualConfigMap, name: other}"

// outcome is that of the Projection a/p: "served", a failure's reason, or what could not be read.
func outcome(t *testing.T, s *offline.Snapshot) string {
	for _, d := range s.Definitions {
		if d.Namespace != "a" || d.Name != "p" {
			continue
		}
		switch e := s.Evaluate(s.ClaimsOf(d)[0]); {
		case e.ReadErr != nil:
			assert.Nil(t, e.Outcome)
			return e.ReadErr.Error()
		case e.Failure != nil:
			return e.Failure.Reason
		}
		return "served"
	}
	return "not defined"
}

func TestOnlyWhatIsHiddenAndMattersPreventsAnOutcome(t *testing.T) {
	hidden := errors.New("hidden")
	const own = "{name: c}"
	for name, c := range map[string]struct {
		source string
		hidden offline.Hidden
		want   string
	}{
		"nothing is hidden":                     {own, offline.Hidden{}, "served"},
		"an absent source":                      {"{name: absent}", offline.Hidden{}, v1alpha1.ReasonSourceNotFound},
		"a source that may not be read":         {"{namespace: closed, name: c}", offline.Hidden{}, "you may not read closed"},
		"the labels of its namespace":           {own, offline.Hidden{Labels: map[string]error{"a": hidden}}, "hidden"},
		"the labels of another":                 {own, offline.Hidden{Labels: map[string]error{"closed": hidden}}, "served"},
		"the Projections beside it":             {own, offline.Hidden{Projections: hidden}, "hidden"},
		"Projections elsewhere":                 {own, offline.Hidden{Projections: hidden, Listed: map[string]bool{"a": true}}, "served"},
		"ClusterProjections, with no conflict":  {own, offline.Hidden{ClusterProjections: hidden}, "served"},
		"ClusterProjections, for a chain":       {chained, offline.Hidden{ClusterProjections: hidden}, "hidden"},
		"VirtualGroups, for a stored kind":      {own, offline.Hidden{VirtualGroups: hidden}, "served"},
		"VirtualGroups, for an unknown kind":    {"{group: example.com, kind: Dog, name: c}", offline.Hidden{VirtualGroups: hidden}, "hidden"},
		"an API that is down":                   {"{group: example.com, kind: Dog, name: c}", offline.Hidden{APIGroups: []string{"example.com"}}, "the API example.com does not answer"},
		"another cluster, which a server reads": {"{cluster: hub, namespace: a, name: c}", offline.Hidden{}, "only the server can read the SourceCluster hub"},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := offline.New(offline.Cluster{Live: offlinetest.Empty("closed"), Hidden: c.hidden}).With(offlinetest.Objects(t,
				offlinetest.Namespaces("a", "closed")+offlinetest.Core("ConfigMap", "a/c", "data: {k: v}")+offlinetest.Own("Projection", "a/p", "sources: ["+c.source+"]")))
			require.NoError(t, err)
			assert.Equal(t, c.want, outcome(t, s))
		})
	}
}

func TestAReportedNameConflictMayBeWithAHiddenClusterProjection(t *testing.T) {
	projection := &v1alpha1.Projection{}
	projection.Namespace, projection.Name = "a", "p"
	projection.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Reason: v1alpha1.ReasonNameConflict}}
	cluster := offline.Cluster{Namespaces: offline.NamespacesOf(nil, "a"), Hidden: offline.Hidden{ClusterProjections: errors.New("hidden")}}
	cluster.AddProjection(projection)
	assert.Equal(t, "hidden", outcome(t, offline.New(cluster)))
}

func TestWithReplacesObjectsAndLeavesTheFirstSnapshotAlone(t *testing.T) {
	share := func(with string) string {
		return offlinetest.Own("Share", "b/s", "source: {resource: configmaps, name: c}, allowedNamespaces: {names: ["+with+"]}")
	}
	before := offlinetest.New(t, offlinetest.Namespaces("a", "b")+offlinetest.Core("ConfigMap", "b/c", "data: {k: v}")+share("a")+offlinetest.Own("Projection", "a/p", "sources: [{namespace: b, name: c}]"))
	for name, c := range map[string]struct{ manifests, want string }{
		"a source":     {offlinetest.Core("ConfigMap", "b/c", "data: {k: w}"), "served"},
		"a Share":      {share("z"), v1alpha1.ReasonSourceNotFound},
		"a definition": {offlinetest.Own("Projection", "a/p", "sources: [{name: absent}]"), v1alpha1.ReasonSourceNotFound},
		"a ClusterProjection of its name": {
			offlinetest.Own("ClusterProjection", "/p", "namespaces: {names: [a]}, sources: [{namespace: b, name: c}]"), v1alpha1.ReasonNameConflict,
		},
	} {
		after, err := before.With(offlinetest.Objects(t, c.manifests))
		require.NoError(t, err, name)
		assert.Equal(t, c.want, outcome(t, after), name)
		assert.Equal(t, "served", outcome(t, before), name)
	}
}

type liveConfigMaps struct{ offline.Live }

func (liveConfigMaps) Find(input.Kind, input.Query) ([]*input.Meta, error) {
	return []*input.Meta{{Namespace: "a", Name: "z", UID: "live"}, {Namespace: "a", Name: "b", UID: "live"}}, nil
}

func TestObjectsInMemoryAreLaidOverLiveOnes(t *testing.T) {
	s, err := offline.New(offline.Cluster{Live: liveConfigMaps{}}).With(offlinetest.Objects(t, offlinetest.Core("ConfigMap", "a/b", "")+offlinetest.Core("ConfigMap", "a/c", "")+offlinetest.Core("ConfigMap", "far/c", "")))
	require.NoError(t, err)
	found, err := s.Sources.Find(input.ConfigMaps, input.Query{Namespace: "a"})
	require.NoError(t, err)
	var names []string
	for _, meta := range found {
		names = append(names, meta.Name+":"+string(meta.UID))
	}
	assert.Equal(t, []string{"b:", "c:", "z:live"}, names)
}

func TestWhichSourcesCouldReadAnObject(t *testing.T) {
	key := offline.Key{Kind: schema.GroupKind{Kind: "ConfigMap"}, Namespace: "b", Name: "c"}
	meta := &input.Meta{Namespace: "b", Name: "c", Labels: map[string]string{"tier": "web"}}
	for source, want := range map[string]bool{
		"{namespace: b, name: c}":                              true,
		"{namespace: b, name: d}":                              false,
		"{name: c}":                                            false,
		"{namespace: b, name: c, kind: Secret}":                false,
		"{namespace: b, name: c, cluster: hub}":                false,
		"{namespace: b, selector: {matchLabels: {tier: web}}}": true,
		"{namespace: b, selector: {matchLabels: {tier: db}}}":  false,
		"{name: c, search: {names: [b]}}":                      true,
		"{name: c, search: {names: [z]}}":                      false,
	} {
		s := offlinetest.New(t, offlinetest.Namespaces("a", "b")+offlinetest.Own("Projection", "a/p", "sources: ["+source+"]"))
		assert.Equal(t, want, len(s.Readers(key, meta)) > 0, source)
	}
}

func TestNamespacesAreDeclaredOrImplied(t *testing.T) {
	var objects []*unstructured.Unstructured
	for _, object := range offlinetest.Objects(t, offlinetest.Namespaces("b tier=web")+offlinetest.Core("ConfigMap", "b/c", "")+offlinetest.Core("ConfigMap", "a/c", "")) {
		objects = append(objects, object.Unstructured)
	}
	var labels []map[string]string
	for _, namespace := range offline.NamespacesOf(objects, "c", "") {
		labels = append(labels, namespace.Labels)
	}
	const name = "kubernetes.io/metadata.name"
	assert.Equal(t, []map[string]string{{name: "a"}, {name: "b", "tier": "web"}, {name: "c"}}, labels)
}
