package plugin

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"

	"github.com/kubemirage/kubemirage/internal/plugin/live"
)

// unorderedDiscovery gives its lists in another order than its versions, as client-go may.
type unorderedDiscovery struct{ discovery.DiscoveryInterface }

func (unorderedDiscovery) ServerGroupsAndResources() ([]*metav1.APIGroup, []*metav1.APIResourceList, error) {
	group := &metav1.APIGroup{Name: "a.example.com", Versions: []metav1.GroupVersionForDiscovery{
		{GroupVersion: "a.example.com/v2"}, {GroupVersion: "a.example.com/v1"},
	}}
	resources := []metav1.APIResource{{Name: "dogs", Kind: "Dog"}, {Name: "dogs/explanation", Kind: "Explanation"}}
	return []*metav1.APIGroup{group}, []*metav1.APIResourceList{
		{GroupVersion: "a.example.com/v1", APIResources: resources}, {GroupVersion: "a.example.com/v2", APIResources: resources},
	}, nil
}

func TestANameWithoutAVersionMeansThePreferredOne(t *testing.T) {
	served, err := live.Discover(unorderedDiscovery{})
	require.NoError(t, err)
	for name, version := range map[string]string{"dog": "v2", "dogs.a.example.com": "v2", "dogs.v1.a.example.com": "v1"} {
		found := called(name, served.Virtual)
		require.Len(t, found, 1, name)
		assert.Equal(t, version, found[0].Version, name)
	}
}
