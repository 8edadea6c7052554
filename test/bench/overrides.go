package main

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubemirage/kubemirage/test/rig"
)

func override(number int, stamp string) string {
	return fmt.Sprintf("owner: %s\nservices:\n  service-%03d:\n    replicas: %d\n", stamp, number%50, number)
}

func (s *scaleRun) fillOverrides() {
	rig.Say("Giving each namespace an override of its own")
	stamp := rig.Stamp()
	rig.Parallel(s.teams, func(number int) { s.Create(rig.ConfigMap(rig.Team(number), "overrides", override(number, stamp))) })
	s.Create(rig.ConfigMap(rig.Platform, "base", rig.Document(stamp)))
}

// measureOverrides is the hard case: no two namespaces share a result.
func (s *scaleRun) measureOverrides(replicating amount) {
	s.Define("layered", fmt.Sprintf("{namespaces: %s, sources: [{namespace: %s, name: base}, {name: overrides, optional: true}]}", rig.Teams, rig.Platform))

	// A watcher proves that every namespace has it, however the work is split.
	everywhere := func(write func() string) {
		all := s.Watch(rig.Virtual, "", "layered")
		defer all.Close()
		all.Await(write(), s.teams+s.added)
	}
	s.Until("all are served", time.Second, func() bool { return s.served("layered") >= s.teams+s.added })
	taken := repeat(s.Rig, 3, func() { everywhere(func() string { return s.change("base") }) })
	s.report.compare("Overrides: base change until a watcher has all", s.grows("overrides, a base change", taken.median()), 1.0/6, replicatingClient, replicating)

	replica := s.Replica(1)
	merges := replica.Metric("kubemirage_merges_total")
	stamp := rig.Stamp()
	s.Update(rig.ConfigMap(s.last(), "overrides", override(0, stamp)))
	s.Await(rig.Virtual, s.last(), "layered", stamp)
	s.Pause(time.Second)
	s.report.bound("Overrides: merges after a change to one", amount{Value: replica.Metric("kubemirage_merges_total") - merges}, 1)
	_, peak := replica.Memory()
	s.report.bound("Overrides: peak RSS", s.grows("overrides, peak RSS", size(peak)), 300<<20)
}

// served waits for a leader, since it reads the definition's status.
func (s *scaleRun) served(name string) int {
	return int(rig.Must(s.Mirage.KubemirageV1alpha1().ClusterProjections().Get(s.Ctx, name, metav1.GetOptions{})).Status.Served)
}
