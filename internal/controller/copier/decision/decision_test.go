package decision

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kubemirage/kubemirage/internal/controller/copier/consumer"
)

var (
	start  = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	graces = Graces{Copy: 30 * time.Second, Demand: 10 * time.Minute}
)

// after decides at the start, and again on the same state some time later.
func after(elapsed time.Duration, s State) Decision {
	first := Decide(s, Timers{}, graces, Time{Now: start})
	return Decide(s, first.Timers, graces, Time{Now: start.Add(elapsed)})
}

func TestWhenACopyChangesOrGoes(t *testing.T) {
	for _, row := range []struct {
		event   string
		state   State
		elapsed time.Duration
		action  Action
		reason  Reason
	}{
		{"the virtual object changes", State{Wanted: Served, HasWriter: true}, time.Hour, Write, Served},
		{"the definition fails", State{Wanted: Failing}, time.Hour, Keep, Failing},
		{"the definition is not resolved yet", State{Wanted: Unresolved}, time.Hour, Keep, Unresolved},
		{"the namespace no longer matches", State{Wanted: Unmatched}, 0, Delete, Unmatched},
		{"copy is removed", State{Wanted: CopyRemoved}, 0, Delete, CopyRemoved},
		{"when is Never", State{Wanted: Never}, 0, Delete, Never},
		{"another name, not written yet", State{Wanted: Served, Renamed: true}, time.Hour, Keep, Renamed},
		{"another name, written", State{Wanted: Served, Renamed: true, SuccessorDone: true}, 0, Delete, Renamed},
		{"another name, on demand and in use", State{Wanted: Served, Renamed: true, SuccessorDone: true, OnDemand: true, Use: consumer.Used}, time.Hour, Keep, Renamed},
		{"a source has just gone", State{Wanted: SourceGone}, graces.Copy - 1, Keep, SourceGone},
		{"a source stays gone", State{Wanted: SourceGone}, graces.Copy, Delete, SourceGone},
		{"a push stays ended", State{Wanted: PushEnded}, graces.Copy, Delete, PushEnded},
		{"the last reference has just gone", State{Wanted: Served, HasWriter: true, OnDemand: true, Use: consumer.Unused}, graces.Demand - 1, Write, Served},
		{"the last reference stays gone", State{Wanted: Served, HasWriter: true, OnDemand: true, Use: consumer.Unused}, graces.Demand, DeleteIfUnused, Idle},
		{"the references are not known", State{Wanted: Served, HasWriter: true, OnDemand: true}, time.Hour, Write, Served},
		{"the policy becomes Retain", State{Wanted: Never, Retain: true}, 0, Release, Retained},
		{"a user makes a source of it", State{Promoted: true}, 0, Unmark, Promoted},
	} {
		row.state.Removable = true
		d := after(row.elapsed, row.state)
		assert.Equal(t, []any{row.action, row.reason}, []any{d.Action, d.Reason}, row.event)
	}
}

func TestAnOutageStartsAGraceAgain(t *testing.T) {
	gone := State{Removable: true, Wanted: SourceGone}
	d := Decide(gone, Timers{GoneSince: start}, graces, Time{Now: start.Add(time.Hour), CurrentSince: start.Add(time.Hour - time.Second)})
	assert.Equal(t, Keep, d.Action)
	assert.Equal(t, graces.Copy-time.Second, d.RecheckAfter)
}

func TestAGraceRunsOnWhileTheDefinitionIsResolvedAgain(t *testing.T) {
	for wanted, want := range map[Reason]time.Time{Unresolved: start, SourceGone: start, Failing: {}, Served: {}} {
		d := Decide(State{Removable: true, Wanted: wanted}, Timers{GoneSince: start}, graces, Time{Now: start.Add(time.Second)})
		assert.Equal(t, want, d.Timers.GoneSince, wanted)
	}
}
