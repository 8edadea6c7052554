package resolve_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubemirage/kubemirage/internal/compat/translate"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

func TestOnlyANameFindsWhatAnAnnotationPushes(t *testing.T) {
	for source, isFound := range map[string]bool{
		"name: planted":                             true,
		"selector: {matchLabels: {part: app}}":      false,
		"name: planted, search: {names: [library]}": false,
	} {
		c := newCluster(t, "library", "team", "tenant")
		c.store(input.ConfigMaps, "tenant", "planted", "labels: {part: app}, annotations: {replicator.v1.mittwald.de/replicate-to: 'library,team'}", "data: {a: b}")
		c.Definitions = translate.Everything().Read(input.ConfigMaps, c.Objects[0].Meta).Definitions()
		c.share("library", "{source: {group: virtual.kubemirage.dev, resource: virtualconfigmaps}, allowedNamespaces: {names: [team]}}")
		c.project("team", "app", "{sources: [{"+virtualConfigMap+", "+source+"}]}")
		if failure := c.last().Failure; isFound {
			assert.Nil(t, failure, source)
		} else if assert.NotNil(t, failure, source) {
			assert.Equal(t, v1alpha1.ReasonSourceNotFound, failure.Reason, source)
		}
	}
}
