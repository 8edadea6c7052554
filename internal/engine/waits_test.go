package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubemirage/kubemirage/internal/compat/translate"
	"github.com/kubemirage/kubemirage/internal/engine/store"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

const selecting = `sources: [{selector: {matchLabels: {a: b}}, optional: true}, {inline: {level: info}}]`

// churn has a new ConfigMap match selecting in the namespace noisy every 40 ms.
func (c *cluster) churn(length time.Duration) {
	for round := range int(length / (40 * time.Millisecond)) {
		c.put(input.ConfigMaps, "noisy", fmt.Sprint("c", round), `{metadata: {labels: {a: b}}}`)
		c.remove(input.ConfigMaps, "noisy", fmt.Sprint("c", round-3))
		time.Sleep(40 * time.Millisecond)
	}
}

func TestSourcesThatOutrunTheirFetchesFailTheirDefinitionAlone(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.setNamespace("noisy", nil)
		c.setNamespace("quiet", nil)
		key := c.define("noisy", "app", selecting)
		c.define("quiet", "app", selecting)
		running := c.start(roomy, 50*time.Millisecond)
		c.settle()
		c.put(input.ConfigMaps, "noisy", "c0", `{metadata: {labels: {a: b}}}`)
		starting := c.start(roomy, 50*time.Millisecond)

		c.churn(35 * time.Second)
		for _, r := range []*replica{running, starting} {
			_, err := r.Get(c.t.Context(), kinds.ConfigMap, "noisy", "app")
			require.True(c.t, apierrors.IsNotFound(err), "got %v", err)
			assert.Equal(c.t, []string{v1alpha1.ReasonLimitExceeded}, c.reasons(r, key))
		}
		all, _ := c.list(starting, kinds.ConfigMap, store.Filter{})
		assert.Contains(c.t, all, "quiet/app")

		c.settle()
		assert.Equal(c.t, map[string]string{"level": "info"}, c.data(running, "noisy", "app"))
	})
}

func TestAClusterThatIsLateRemovesNothingHoweverMuchChanges(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.setNamespace("noisy", nil)
		c.define("noisy", "app", selecting)
		r := c.start(roomy, time.Hour)
		c.settle()
		c.put(input.ConfigMaps, "noisy", "awaited", `{metadata: {labels: {a: b}}}`)
		c.churn(time.Minute)
		assert.Equal(c.t, map[string]string{"level": "info"}, c.data(r, "noisy", "app"))
	})
}

func TestAStartingReplicaWaitsForTheObjectsWhoseAnnotationsItHonours(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.setNamespace("platform", nil)
		c.setNamespace("team", nil)
		c.put(input.ConfigMaps, "platform", "app", `{metadata: {annotations: {replicator.v1.mittwald.de/replicate-to: team}}, data: {level: info}}`)
		c.honored, c.listTime = translate.Everything(), 10*time.Second
		r := c.start(roomy, 0)
		_, err := r.Get(c.t.Context(), kinds.ConfigMap, "team", "app")
		require.True(c.t, apierrors.IsTooManyRequests(err), "got %v", err)
		assert.False(c.t, r.Ready())
		time.Sleep(c.listTime)
		assert.Equal(c.t, map[string]string{"level": "info"}, c.data(r, "team", "app"))
	})
}

func TestShortWaitsThatOverlapHoldUpNeitherReadersNorStatus(t *testing.T) {
	inCluster(t, func(c *cluster) {
		noisy := []string{"a", "b", "c", "d"}
		for _, namespace := range append([]string{"quiet"}, noisy...) {
			c.setNamespace(namespace, nil)
			c.put(input.ConfigMaps, namespace, "own", `data: {level: info}`)
		}
		key := c.define("", "app", `{namespaces: {names: ["*"]}, sources: [{name: own}]}`)
		r := c.start(roomy, 5*time.Millisecond)
		c.settle()
		for round := range 200 {
			c.remove(input.ConfigMaps, noisy[round%4], "own")
			c.put(input.ConfigMaps, noisy[(round+2)%4], "own", `data: {level: info}`)
			time.Sleep(80 * time.Millisecond)
		}
		assert.Less(c.t, r.Stats().Backlog, 1.0)
		report, known := r.Report(key)
		require.True(c.t, known)
		assert.EqualValues(c.t, 5, report.Served+report.Failing)
	})
}
