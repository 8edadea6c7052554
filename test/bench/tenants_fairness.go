package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubemirage/kubemirage/test/rig"
)

// fairness times one tenant's changes while another keeps their common ClusterProjection busy.
func fairness(t *tenantsRun) {
	const changes = 15
	costly, quiet := t.addTenant(), t.addTenant()
	t.Create(rig.ConfigMap(rig.Platform, "base", rig.Document(rig.Stamp())))
	t.Define("layered", fmt.Sprintf(`{namespaces: {names: ["%s-*"]}, sources: [{namespace: %s, name: base}, {selector: {matchLabels: {role: override}}, optional: true}]}`, t.name, rig.Platform))
	for number := range 7 {
		var text strings.Builder
		for key := 0; text.Len() < megabyte; key++ {
			fmt.Fprintf(&text, "key-%05d: the value from override %d\n", key, number)
		}
		costly.Create(costly.override(numbered(number), text.String()))
	}
	for _, n := range t.tenants {
		n.Create(n.override("small", "owner: nobody"))
	}
	edit := func(n *tenant) (stamp string) {
		stamp = rig.Stamp()
		n.Update(n.override("small", "owner: "+stamp))
		return stamp
	}
	awaitCostly := func() {
		if !t.settles(costly.namespace, "layered", edit(costly)) {
			rig.Check(errors.New("the costly tenant's object is refused"))
		}
	}
	timeQuiet := func() amount {
		return repeat(t.Rig, changes, func() { quiet.Await(rig.Virtual, quiet.namespace, "layered", edit(quiet)) }).median()
	}
	awaitCostly()
	atRest := timeQuiet()

	var busy amount
	meanwhile(t.Rig, time.Second, func() { edit(costly) }, func() { busy = timeQuiet() })
	awaitCostly()

	rig.Say("  another tenant's change: %s, and %s at rest", busy, atRest)
	t.report.bound("`fairness`: another tenant's change until it is readable", busy, 0.25)
	t.report.bound("`fairness`: the same at rest", atRest, noTarget)
}

func (n *tenant) override(name, text string) *corev1.ConfigMap {
	object := rig.ConfigMap(n.namespace, name, text)
	object.Labels = map[string]string{"role": "override"}
	return object
}
