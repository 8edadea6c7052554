package translate

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

const (
	secretType = "argocd.argoproj.io/secret-type"
	argoOwner  = "argocd.argoproj.io/instance"
	managedBy  = v1alpha1.LabelManagedBy
)

func TestOnlyANamedNamespacePushesDirectives(t *testing.T) {
	for _, c := range []struct {
		from   []string
		with   annotations
		labels []string
		warns  bool
	}{
		{[]string{"home"}, annotations{replicateTo: "dev"}, []string{managedBy, secretType, "team"}, false},
		{[]string{"*", "home"}, annotations{replicateTo: "dev"}, []string{managedBy, secretType, "team"}, false},
		{[]string{"*"}, annotations{replicateTo: "dev"}, []string{managedBy, "team"}, true},
		{[]string{"hom?"}, annotations{replicateTo: "dev"}, []string{managedBy, "team"}, true},
		{[]string{"home"}, annotations{replicateTo: "dev", stripLabels: "true"}, []string{managedBy}, false},
		{[]string{"*"}, auto("dev"), []string{managedBy}, false},
	} {
		meta := metaOf("home", c.with)
		meta.Labels = map[string]string{secretType: "repository", argoOwner: "platform", "team": "a"}
		a := Options{Tools: Everything().Tools, PushFrom: c.from}.Read(input.Secrets, meta)
		assert.Equal(t, c.labels, slices.Sorted(maps.Keys(a.PushedLabels())), c)
		assert.Equal(t, c.warns, len(a.Warnings(namespaces)) > 0, c)
	}
}

func TestANewDirectiveIsANewRevision(t *testing.T) {
	revision := func(labels map[string]string) int64 { return Revision(&input.Meta{Labels: labels}) }
	assert.NotEqual(t, revision(nil), revision(map[string]string{secretType: "repository"}))
	assert.Equal(t, revision(nil), revision(map[string]string{"team": "a"}))
}

func TestWhichLabelsAReplicaKeeps(t *testing.T) {
	type labels = map[string]string
	all := labels{secretType: "repository", argoOwner: "platform", managedBy: "kubemirage", "team": "a"}
	for _, c := range []struct {
		with     annotations
		isRepair bool
		want     labels
	}{
		{annotations{replicatedAt: "x"}, false, labels{secretType: "repository", managedBy: "kubemirage", "team": "a"}},
		{annotations{replicatedAt: "x"}, true, all},
		{annotations{reflects: "home/s", autoReflects: "True"}, false, all},
		{annotations{replicateFrom: "home/s"}, false, labels{secretType: "repository", argoOwner: "platform", managedBy: "Helm", "team": "a"}},
	} {
		live := &unstructured.Unstructured{}
		live.SetAnnotations(c.with)
		live.SetLabels(labels{secretType: "repository", argoOwner: "platform", managedBy: "Helm"})
		assert.Equal(t, c.want, Labels(live, labels{managedBy: "kubemirage", "team": "a"}, c.isRepair), c)
	}
}
