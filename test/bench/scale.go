package main

import (
	"context"
	"fmt"

	"github.com/kubemirage/kubemirage/test/rig"
)

// The names of baselines in the report.
const (
	smallerRun        = "a tenth of the namespaces"
	replicatingClient = "replicating client"
)

// scaleRun is the main load at one size.
type scaleRun struct {
	*rig.Rig
	plan
	teams int
	// added counts the namespaces that were created after the teams, and that definitions match too.
	added  int
	report *report
	// isSmaller is true for the run that only gives the baselines of growth, and so leaves out all else.
	isSmaller bool
	// replicating is how long the replicating client took, once at first and then in each round.
	replicating samples
	// growing and level hold what is compared between sizes.
	growing, level []figure
}

type figure struct {
	name string
	amount
}

// scale runs the load at a tenth of the size and in full. Only the full run is held to the targets.
func scale(ctx context.Context, p plan, result *report) {
	small := &scaleRun{plan: plan{rounds: p.rounds}, teams: p.namespaces / 10, report: &report{}, isSmaller: true}
	full := &scaleRun{plan: p, teams: p.namespaces, report: result}
	small.run(ctx)
	full.run(ctx)
	for i, f := range full.growing {
		result.compare("Growth: "+f.name, f.amount, 12, smallerRun, small.growing[i].amount)
	}
	for i, f := range full.level {
		// The same, as far as two planes on one machine can be.
		result.compare("Growth: "+f.name, f.amount, 1.25, smallerRun, small.level[i].amount)
	}
}

// run fills the plane in stages, and finishes all rounds of a stage before the next, so that each finds the same objects.
func (s *scaleRun) run(ctx context.Context) {
	s.Rig = rig.Start(ctx)
	defer s.Stop()
	s.CreateTeams(s.teams)

	rig.Say("Creating a ConfigMap in each, and one source")
	text := rig.Document(rig.Stamp())
	rig.Parallel(s.teams, func(number int) { s.Create(rig.ConfigMap(rig.Team(number), "native", text)) })
	s.Create(rig.ConfigMap(rig.Platform, "unread", text))
	s.Create(rig.ConfigMap(rig.Platform, "app", text))
	s.project("app")

	s.measureReplicatingClient()
	s.eachRound(func(round int) {
		s.Await(rig.Virtual, s.last(), "app", s.change("app"))
		s.measureReplicatingClient()
		s.profile(s.Rig, "change", func() { s.measureChange(s.baseline(round)) })
		s.profile(s.Rig, "watchers", s.measureWatchers)
		s.measureReads()
	})
	for range s.rounds {
		s.measureNewNamespace()
	}
	stamp := s.fillMillion()
	s.eachRound(func(int) { s.measureMillion(stamp) })
	s.fillOverrides()
	s.eachRound(func(round int) {
		s.profile(s.Rig, "overrides", func() { s.measureOverrides(s.baseline(round)) })
		s.Undefine("layered")
	})
}

// eachRound gives each round a new process, whose caches and peak RSS are its own.
func (s *scaleRun) eachRound(measure func(round int)) {
	for round := range s.rounds {
		rig.Say("Round %d of %d", round+1, s.rounds)
		s.Restart()
		measure(round)
	}
}

// project serves a source in every team under the same name.
func (s *scaleRun) project(name string) {
	s.Define(name, fmt.Sprintf("{namespaces: %s, sources: [{namespace: %s, name: %s}]}", rig.Teams, rig.Platform, name))
}

// change writes a source, and returns its new stamp.
func (s *scaleRun) change(name string) string {
	stamp := rig.Stamp()
	s.Update(rig.ConfigMap(rig.Platform, name, rig.Document(stamp)))
	return stamp
}

func (s *scaleRun) last() string { return rig.Team(s.teams - 1) }

func (s *scaleRun) grows(name string, measured amount) amount {
	s.growing = append(s.growing, figure{name, measured})
	rig.Say("  %s: %s", name, measured)
	return measured
}

func (s *scaleRun) staysLevel(name string, measured amount) amount {
	s.level = append(s.level, figure{name, measured})
	rig.Say("  %s: %s", name, measured)
	return measured
}
