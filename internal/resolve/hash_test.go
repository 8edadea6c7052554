package resolve_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/offline"
	"github.com/kubemirage/kubemirage/internal/resolve"
)

// Copies store this hash. The key, the UID and the hash are those of the copy "flags" in test/e2e/testdata/cadc696.yaml.
func TestTheHashIsAStoredFormat(t *testing.T) {
	c := newCluster(t, "upgrade-team")
	c.store(input.ConfigMaps, "upgrade-team", "flags-source", "", "data: {FEATURE: 'on'}")
	projection := c.project("upgrade-team", "flags", "{sources: [{name: flags-source}]}")
	projection.UID = "20466576-17d6-4ae9-9d7e-f35289d5f9df"
	world := offline.New(c.Cluster).Inputs()
	outcome, err := resolve.NewResolver([]byte("a-key-for-the-upgrade-test-only.")).Resolve(resolve.FromProjection(projection), world.Namespace("upgrade-team"), world)
	require.NoError(t, err)
	assert.Equal(t, "5ec702da4803ab179b785fd83329f5f0", outcome.Result.Hash())
}
