package main

import (
	"time"

	"github.com/kubemirage/kubemirage/test/rig"
)

func (s *scaleRun) measureReplicatingClient() {
	rig.Say("Timing the replicating client")
	s.replicating.take(func() { s.Replicate(s.teams, "native", rig.Document(rig.Stamp())) })
	rig.Say("  %s", duration(s.replicating[len(s.replicating)-1]))
	// kube-apiserver is still collecting that garbage.
	s.Pause(3 * time.Second)
}

// baseline is the faster of the replicating client's run in a round and its run before that.
func (s *scaleRun) baseline(round int) amount { return s.replicating[round : round+2].quantile(0) }

func (s *scaleRun) measureChange(replicating amount) {
	rig.Say("Timing a change of the source")
	const changes = 21
	writes := s.ServerWrites()
	readable := repeat(s.Rig, changes, func() { s.Await(rig.Virtual, s.last(), "app", s.change("app")) })
	s.report.compare("Change until the last namespace reads it", s.grows("a change", readable.median()), 1.0/1000, replicatingClient, replicating)

	// No server could be quicker than this. No definition reads the object, so none competes for the processor.
	if !s.isSmaller {
		floor := repeat(s.Rig, changes, func() { s.Await(rig.Native, rig.Platform, "unread", s.change("unread")) })
		s.report.compare("Floor for a change: the write and one native GET", floor.median(), noTarget, replicatingClient, replicating)
	}

	s.Pause(2 * time.Second)
	s.report.bound("Writes per change, the source's included", amount{Value: 1 + float64(s.ServerWrites()-writes)/changes}, 2)

	all := s.Watch(rig.Virtual, "", "app")
	defer all.Close()
	seen := repeat(s.Rig, 5, func() { all.Await(s.change("app"), s.teams) })
	s.report.compare("Change until a watcher of all has every event", s.grows("a watcher of all", seen.median()), 1.0/25, replicatingClient, replicating)
}

// measureWatchers has the replicating client update only the namespaces that are watched, which is to its advantage.
func (s *scaleRun) measureWatchers() {
	watched := min(2000, s.teams)
	rig.Say("Timing %d watchers of one namespace each", watched)
	measure := func(kind rig.Resource, name string, write func(text string)) amount {
		watchers := make([]rig.Watcher, watched)
		rig.Parallel(watched, func(number int) { watchers[number] = s.Watch(kind, rig.Team(number), name) })
		defer rig.Parallel(watched, func(number int) { rig.Check(watchers[number].Close()) })
		return repeat(s.Rig, 3, func() {
			stamp := rig.Stamp()
			write(rig.Document(stamp))
			rig.Parallel(watched, func(number int) { watchers[number].Await(stamp, 1) })
		}).median()
	}
	virtual := measure(rig.Virtual, "app", func(text string) { s.Update(rig.ConfigMap(rig.Platform, "app", text)) })
	s.grows("many watchers", virtual)
	if s.isSmaller {
		return
	}
	native := measure(rig.Native, "native", func(text string) { s.Replicate(watched, "native", text) })
	s.report.compare("Change until 2,000 watchers have it", virtual, 1, "native, "+replicatingClient, native)
}

func (s *scaleRun) measureNewNamespace() {
	rig.Say("Timing a new namespace")
	stamp := s.change("app")
	taken := repeat(s.Rig, 21, func() {
		// It sorts first, where an insertion costs most.
		name := "team-0-" + rig.Stamp()
		s.CreateNamespace(name)
		s.added++
		s.Await(rig.Virtual, name, "app", stamp)
	})
	s.staysLevel("a new namespace", taken.median())
}
