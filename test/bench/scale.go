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
	teams  int
	report *report
	// replicating is how long the replicating client takes, which is the baseline for a change.
	replicating amount
	// growing and level hold what is compared between sizes.
	growing, level []figure
}

type figure struct {
	name string
	amount
}

// scale runs the load at a tenth of the size and in full. Only the full run is held to the targets.
func scale(ctx context.Context, namespaces int, result *report) {
	small := runScale(ctx, namespaces/10, &report{})
	full := runScale(ctx, namespaces, result)
	for i, f := range full.growing {
		result.compare("Growth: "+f.name, f.amount, 12, smallerRun, small.growing[i].amount)
	}
	for i, f := range full.level {
		// The same, as far as two planes on one machine can be.
		result.compare("Growth: "+f.name, f.amount, 1.25, smallerRun, small.level[i].amount)
	}
}

func runScale(ctx context.Context, teams int, report *report) *scaleRun {
	s := &scaleRun{Rig: rig.Start(ctx), teams: teams, report: report}
	defer s.Stop()
	s.CreateTeams(teams)

	rig.Say("Creating a ConfigMap in each, and one source")
	stamp := rig.Stamp()
	text := rig.Document(stamp)
	rig.Parallel(teams, func(number int) { s.Create(rig.ConfigMap(rig.Team(number), "native", text)) })
	s.project("app", text)
	s.Await(rig.Virtual, s.last(), "app", stamp)

	s.measureReplicatingClient()
	s.measureChange()
	s.measureWatchers()
	s.measureReads()
	s.measureNewNamespace()
	s.measureMillion()
	s.measureOverrides()
	return s
}

// project creates a source, and serves it in every team under the same name.
func (s *scaleRun) project(name, text string) {
	s.Create(rig.ConfigMap(rig.Platform, name, text))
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
