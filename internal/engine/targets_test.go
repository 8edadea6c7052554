package engine_test

import (
	"iter"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubemirage/kubemirage/internal/engine"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
)

func TestOnlyAConfirmedAbsenceIsASourceGone(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.withTeams(1)
		const remoteBase = `{namespaces: {names: ["team-*"]}, sources: [{cluster: west, namespace: platform, name: base}], copy: {when: Always}}`
		key := c.define("", "remote", remoteBase)
		r := c.start(roomy, 0)
		west := c.addRemote(r, "west", input.ConfigMaps, remoteState{})
		c.settle()
		spec := r.Definition(key)
		expect := func(want engine.TargetState, namespace, when string) {
			c.settle()
			assert.Equal(c.t, want, r.Target(spec, namespace).State, when)
		}
		expect(engine.TargetServed, "team-0", "with its source")
		expect(engine.TargetUnmatched, "platform", "outside the match")
		expect(engine.TargetUnknown, "team-1", "in a namespace that has not been seen")

		west.become(remoteState{stale: true})
		expect(engine.TargetServed, "team-0", "while the cluster is unreachable")
		west.become(remoteState{err: input.ErrUnreachable, stale: true})
		expect(engine.TargetFailed, "team-0", "if it was never reached")
		west.become(remoteState{})
		west.set(objectKey{input.ConfigMaps, "platform", "base"}, nil)
		expect(engine.TargetSourceGone, "team-0", "once the source is deleted")
		west.become(remoteState{stale: true})
		expect(engine.TargetFailed, "team-0", "when it may have been created again unseen")

		c.define("", "remote", `{namespaces: {names: ["*"]}, sources: [{inline: {}}]}`)
		expect(engine.TargetUnknown, "platform", "for a spec that has been replaced")
	})
}

// After a cut watch, a namespace can be gone without having been seen terminating.
func TestSubscribersHearOfANamespaceThatVanishes(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.withTeams(2)
		c.define("", "app", `{namespaces: {names: ["team-*"]}, sources: [{name: absent}], copy: {when: Always}}`)
		r := c.start(roomy, 0)
		c.settle()
		var heard []string
		defer r.SubscribeTargets(func(_ *resolve.Definition, namespaces iter.Seq[string], _ int) {
			heard = slices.AppendSeq(heard, namespaces)
		})()
		c.deleteNamespace("team-1")
		c.settle()
		assert.Equal(c.t, []string{"team-1"}, heard)
	})
}
