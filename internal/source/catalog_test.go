package source

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
)

// dogDiscovery serves the kind Dog at v2 and v1, apart from the versions that are down.
type dogDiscovery struct {
	discovery.AggregatedDiscoveryInterfaceWithContext
	down []string
}

func (d *dogDiscovery) GroupsAndMaybeResourcesWithContext(context.Context) (*metav1.APIGroupList, map[schema.GroupVersion]*metav1.APIResourceList, map[schema.GroupVersion]error, error) {
	group := metav1.APIGroup{Name: "example.com"}
	resources, failed := map[schema.GroupVersion]*metav1.APIResourceList{}, map[schema.GroupVersion]error{}
	for _, version := range []string{"v2", "v1"} {
		name := schema.GroupVersion{Group: group.Name, Version: version}
		if slices.Contains(d.down, version) {
			failed[name] = errors.New("down")
			continue
		}
		group.Versions = append(group.Versions, metav1.GroupVersionForDiscovery{Version: version})
		resources[name] = &metav1.APIResourceList{APIResources: []metav1.APIResource{{Name: "dogs", Kind: "Dog", Verbs: []string{"get", "list", "watch"}}}}
	}
	return &metav1.APIGroupList{Groups: []metav1.APIGroup{group}}, resources, failed, nil
}

func TestAVersionThatIsDownStaysKnownAndKeepsItsRank(t *testing.T) {
	for _, down := range [][]string{{"v2"}, {"v1"}, {"v2", "v1"}} {
		client := &dogDiscovery{}
		c := newCatalog(client)
		refresh := func() bool {
			differs, err := c.refresh(t.Context(), func() bool { return true })
			require.NoError(t, err)
			return differs
		}
		refresh()
		client.down = down
		assert.True(t, refresh(), down)
		assert.False(t, refresh(), down)
		for asked, want := range map[string]string{"": "v2", "v2": "v2", "v1": "v1"} {
			kind, err := c.kind(schema.GroupVersionKind{Group: "example.com", Version: asked, Kind: "Dog"})
			require.NoError(t, err, down)
			assert.Equal(t, want, kind.Version, down)
		}
	}
}

func TestDiscoveryIsNotBelievedWhileTheClusterIsStarting(t *testing.T) {
	client := &dogDiscovery{}
	c := newCatalog(client)
	isSettled := func() bool { return false }
	_, err := c.refresh(t.Context(), isSettled)
	require.NoError(t, err, "the first answer is better than none")
	client.down = []string{"v2"}
	differs, err := c.refresh(t.Context(), isSettled)
	require.Error(t, err)
	assert.False(t, differs)
}
