package engine_test

import (
	"fmt"
	"iter"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubemirage/kubemirage/internal/engine"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
)

func (c *cluster) putCopy(namespace, definitionKind, name string) {
	c.put(input.ConfigMaps, namespace, name, fmt.Sprintf("metadata: {annotations: {kubemirage.dev/copy: %s/%s, kubemirage.dev/copy-definition: %s/%[2]s, "+
		"kubemirage.dev/copy-of: VirtualConfigMap.virtual.kubemirage.dev/%[2]s}}", namespace, name, definitionKind))
}

func TestALoopOfCopiesFailsOnlyItsOwnNamespace(t *testing.T) {
	for name, tc := range map[string]struct{ reads, otherReads string }{
		"its own copy":        {"app", "{inline: {a: b}}"},
		"through a copy":      {"other", "{name: app}"},
		"through a chain too": {"other", "{group: virtual.kubemirage.dev, kind: VirtualConfigMap, name: app}"},
	} {
		for _, bystander := range []string{"a", "z"} {
			t.Run(name+", beside "+bystander, func(t *testing.T) {
				inCluster(t, func(c *cluster) {
					c.setNamespace(bystander, nil)
					c.setNamespace("platform", nil)
					c.define("platform", "other", "{copy: {when: Always}, sources: ["+tc.otherReads+"]}")
					key := c.define("", "app", "{namespaces: {names: ['*']}, copy: {when: Always}, sources: [{namespace: platform, optional: true, name: "+tc.reads+"}]}")
					r := c.start(roomy, 0)
					c.settle()
					c.putCopy("platform", "ClusterProjection", "app")
					c.putCopy("platform", "Projection", "other")
					c.settle()
					assert.Equal(c.t, engine.TargetServed, r.Target(c.definitions[key], bystander).State)
					assert.Equal(c.t, engine.TargetFailed, r.Target(c.definitions[key], "platform").State)
				})
			})
		}
	}
}

func TestACopyThatIsNoLoopIsResolvedOnceForAllNamespaces(t *testing.T) {
	inCluster(t, func(c *cluster) {
		for _, namespace := range []string{"a", "b", "platform"} {
			c.setNamespace(namespace, nil)
		}
		c.define("platform", "other", "{copy: {when: Always}, sources: [{inline: {a: b}}]}")
		c.putCopy("platform", "Projection", "other")
		r := c.start(roomy, 0)
		c.settle()
		c.define("", "app", "{namespaces: {names: ['*']}, copy: {when: Always}, sources: [{namespace: platform, name: other}]}")
		c.settle()
		assert.Equal(t, 1, r.sources.takeAsked()[objectKey{input.ConfigMaps, "platform", "other"}])
	})
}

func TestASearchUpAChainReachesSubscribersAndNoWatcher(t *testing.T) {
	inCluster(t, func(c *cluster) {
		const reads = "sources: [{group: virtual.kubemirage.dev, kind: VirtualConfigMap, name: %s}]"
		c.setNamespace("team", nil)
		c.define("team", "base", "sources: [{inline: {a: b}}]")
		c.define("team", "middle", fmt.Sprintf(reads, "base"))
		spec := c.definitions[c.define("team", "app", "{copy: {when: Always}, "+fmt.Sprintf(reads, "middle")+"}")]
		r := c.start(roomy, 0)
		c.settle()
		var told atomic.Bool
		defer r.SubscribeTargets(func(*resolve.Definition, iter.Seq[string], int) { told.Store(true) })()
		before := r.Target(spec, "team").Result
		assert.False(t, before.Searched)

		c.define("team", "base", "sources: [{inline: {a: b}}, {search: {names: ['*']}, name: none, optional: true}]")
		c.settle()
		after := r.Target(spec, "team").Result
		assert.True(t, told.Load())
		assert.True(t, after.Searched)
		assert.Equal(t, before.Fingerprint, after.Fingerprint)
	})
}
