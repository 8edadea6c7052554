package resolve_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubemirage/kubemirage/internal/compat/translate"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/offline"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// projectAndCopy adds a Projection to team, and the copy that it has made.
func (c *cluster) projectAndCopy(name, sources string) {
	c.project("team", name, "{copy: {when: Always}, sources: ["+sources+"]}")
	c.store(input.ConfigMaps, "team", name, fmt.Sprintf("annotations: {kubemirage.dev/copy: team/%s, kubemirage.dev/copy-definition: Projection/%[1]s, "+
		"kubemirage.dev/copy-of: VirtualConfigMap.virtual.kubemirage.dev/%[1]s}", name), "")
}

type countingWorld struct {
	resolve.Inputs
	payloads int
}

func (w *countingWorld) Object(kind input.Kind, meta *input.Meta) (*input.Object, error) {
	w.payloads++
	return w.Inputs.Object(kind, meta)
}

func TestTheSearchForLoopsOfCopiesIsBounded(t *testing.T) {
	for name, tc := range map[string]struct {
		// Each of 64 writers reads this many objects, and the next writer's copy.
		objects, maxPayloads int
		isLoop               bool
	}{
		"each writer is resolved once": {objects: 1, maxPayloads: 64 * 3},
		"writers share one budget":     {objects: 500, maxPayloads: 12_000},
		"a long loop is found":         {objects: 20, maxPayloads: 64*22 + 1, isLoop: true},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, "team")
			for i := range tc.objects {
				c.storeData("team", fmt.Sprint(i), "a", "b")
			}
			var sources strings.Builder
			for i := range 64 {
				next := fmt.Sprint("w", i+1)
				if tc.isLoop && i == 63 {
					next = "app"
				}
				c.projectAndCopy(fmt.Sprint("w", i), "{"+everyPart+"}, {optional: true, name: "+next+"}")
				fmt.Fprintf(&sources, "{name: w%d},", i)
			}
			c.projectAndCopy("app", sources.String())

			world := &countingWorld{Inputs: offline.New(c.Cluster).Inputs()}
			outcome, err := resolve.NewResolver(nil).Resolve(c.Definitions[64], c.Namespaces[0], world)
			require.NoError(t, err)
			assert.LessOrEqual(t, world.payloads, tc.maxPayloads)
			if tc.isLoop {
				require.NotNil(t, outcome.Failure)
				assert.Equal(t, "Cycle", outcome.Failure.Reason)
			} else {
				assert.Nil(t, outcome.Failure)
			}
		})
	}
}

func TestWhoseSourceIsProtectedFromAdoption(t *testing.T) {
	quotas := input.Kind{GroupVersionKind: corev1.SchemeGroupVersion.WithKind("ResourceQuota"), Resource: "resourcequotas", Namespaced: true}
	team := &input.Namespace{Name: "team"}
	projection := resolve.FromProjection(&v1alpha1.Projection{ObjectMeta: metav1.ObjectMeta{Namespace: team.Name}})
	pull := translate.Everything().Read(input.ConfigMaps, &input.Meta{
		Namespace: team.Name, Name: "target", Annotations: map[string]string{input.ReplicatorPrefix + "replicate-from": "team/object"},
	}).Pull()
	for name, c := range map[string]struct {
		by                    *resolve.Definition
		kind                  input.Kind
		namespace, annotation string
		hasShare, want        bool
	}{
		"a ClusterProjection's":                {by: resolve.FromClusterProjection(&v1alpha1.ClusterProjection{}), kind: quotas, namespace: "team", want: true},
		"a Projection's own ConfigMap":         {by: projection, kind: input.ConfigMaps, namespace: "team", want: true},
		"another namespace's":                  {by: projection, kind: input.ConfigMaps, namespace: "other"},
		"the same, with a Share":               {by: projection, kind: input.ConfigMaps, namespace: "other", hasShare: true, want: true},
		"a Projection's own quota":             {by: projection, kind: quotas, namespace: "team"},
		"the same, with a reader's Share":      {by: projection, kind: quotas, namespace: "team", hasShare: true},
		"the same, with a writer's annotation": {by: projection, kind: quotas, namespace: "team", annotation: v1alpha1.AnnotationShareWith, want: true},
		"a pull's, without consent":            {by: pull, kind: input.ConfigMaps, namespace: "team"},
	} {
		object := &input.Meta{Namespace: c.namespace, Name: "object", Annotations: map[string]string{c.annotation: team.Name}}
		var shares []*v1alpha1.Share
		if c.hasShare {
			share := &v1alpha1.Share{ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace}}
			require.NoError(t, yaml.Unmarshal([]byte("{source: {resource: "+c.kind.Resource+"}, allowedNamespaces: {names: [team]}}"), &share.Spec))
			shares = append(shares, share)
		}
		assert.Equal(t, c.want, c.by.MayProtect(c.kind, object, team, shares), name)
	}
}
