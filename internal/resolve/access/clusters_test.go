package access

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubemirage/kubemirage/internal/model/input"
)

func TestRemoteConsent(t *testing.T) {
	const shared, clusters = "kubemirage.dev/share-with: team-*, ", "kubemirage.dev/share-clusters: "
	for _, c := range []struct {
		annotations, reader   string
		tenant, administrator bool
	}{
		{"", "eu.prod", false, true},
		{shared, "", true, true},
		{clusters + "eu.prod", "eu.prod", false, true},
		{shared + clusters + "'us.*, eu.*'", "eu.prod", true, true},
		{shared + clusters + "eu", "eu.prod", false, false},
		{shared + clusters + "''", "eu.prod", false, false},
		{shared + clusters + "'*'", "", false, false},
		{shared + clusters + "'*, !eu.prod'", "eu.prod", false, false},
	} {
		// Neither the target's own name nor a Share here counts for a namespace there.
		object := decode(t, input.ConfigMaps, "metadata: {namespace: team-a, name: base, annotations: {"+c.annotations+"}}")
		r := request(t, input.ConfigMaps, `{source: {resource: configmaps}, allowedNamespaces: {names: ["*"]}}`)
		r.Shares("")[0].Namespace = "team-a"
		r.Cluster, r.Reader = "hub", c.reader
		assert.Equal(t, c.tenant, r.View(object) != nil, "a Projection: %+v", c)
		r.Administrator = true
		assert.Equal(t, c.administrator, r.View(object) != nil, "a ClusterProjection: %+v", c)
	}
}

func TestShareClustersMeansNothingAtHome(t *testing.T) {
	object := decode(t, input.ConfigMaps, `metadata: {namespace: platform, name: base,
  annotations: {kubemirage.dev/share-with: team-a, kubemirage.dev/share-clusters: elsewhere}}`)
	assert.NotNil(t, request(t, input.ConfigMaps).View(object))
}
