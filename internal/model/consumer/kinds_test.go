package consumer

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func TestTheCopyRoleHasTheRightsOnKindsAndNoOthers(t *testing.T) {
	manifest, err := os.ReadFile("../../../artifacts/components/copy/rbac.yaml")
	require.NoError(t, err)
	var role rbacv1.ClusterRole
	require.NoError(t, yaml.Unmarshal(manifest, &role))
	granted := map[string][]string{}
	for _, rule := range role.Rules {
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				granted[group+"/"+resource] = append(granted[group+"/"+resource], rule.Verbs...)
			}
		}
	}
	needed := map[string][]string{"/configmaps": {"create", "patch", "delete"}, "/secrets": {"create", "patch", "delete"}}
	for _, kind := range Kinds {
		verbs := []string{"list", "watch"}
		if kind.Rolls() {
			verbs = append(verbs, "patch")
		}
		needed[kind.Group+"/"+kind.Resource] = verbs
	}
	assert.Equal(t, needed, granted)
}

func TestEachKindReadsItsOwnGoType(t *testing.T) {
	for _, kind := range Kinds {
		object := kind.Example.(metav1.Object)
		assert.Empty(t, kind.References(object), kind.Resource)
		if kind.Rolls() {
			assert.Nil(t, kind.Selector(object), kind.Resource)
			assert.NotNil(t, kind.PodTemplate(object), kind.Resource)
		}
	}
}
