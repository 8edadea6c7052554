// Package decision says what happens to one copy. It is pure, and its test is the table in docs/copies.md.
package decision

import (
	"time"

	"github.com/kubemirage/kubemirage/internal/controller/copier/consumer"
)

// Action is what is done to a copy.
type Action string

// The values of Action.
const (
	// Keep leaves it as it is, or absent.
	Keep Action = "Keep"
	// Write creates, updates or repairs it.
	Write Action = "Write"
	// Release removes its owner reference.
	Release Action = "Release"
	// Unmark leaves it to its user for good.
	Unmark Action = "Unmark"
	Delete Action = "Delete"
	// DeleteIfUnused first asks the cluster whether anything refers to it.
	DeleteIfUnused Action = "DeleteIfUnused"
)

// Reason is why an action is taken.
type Reason string

// These reasons are what a definition can say of a namespace, in State.Wanted.
const (
	Unresolved  Reason = "Unresolved"
	Served      Reason = "Served"
	Failing     Reason = "Failing"
	SourceGone  Reason = "SourceGone"
	Unmatched   Reason = "Unmatched"
	Never       Reason = "Never"
	CopyRemoved Reason = "CopyRemoved"
	PushEnded   Reason = "PushEnded"
)

// These reasons follow from the rest of State.
const (
	NotRemovable Reason = "NotRemovable"
	Promoted     Reason = "Promoted"
	Retained     Reason = "Retained"
	Renamed      Reason = "Renamed"
	Idle         Reason = "Idle"
)

// State is what is wanted, what exists, and who uses it.
type State struct {
	// HasWriter says that some definition has content for the copy, and may write it.
	HasWriter bool
	// Promoted says that a user has made a source of a migrated copy.
	Promoted bool
	// Removable says that a copy exists, and is the server's to delete. If not, the fields below do not count.
	Removable bool

	// Wanted is what the definition that wrote the copy now says of its namespace.
	Wanted           Reason
	Retain, OnDemand bool
	// Renamed says that the definition now asks for another name or kind.
	Renamed bool
	// SuccessorDone says that that other copy is written, or is not needed.
	SuccessorDone bool

	Use consumer.Use
}

// Graces are how long each cause for a deletion must last.
type Graces struct{ Copy, Demand time.Duration }

// Timers say since when each cause for a deletion has held. Each is zero while it does not.
type Timers struct{ GoneSince, IdleSince time.Time }

// Time is when a decision is made.
type Time struct {
	Now time.Time
	// CurrentSince is the end of the last outage. The time before it counts towards no grace.
	CurrentSince time.Time
}

// Decision is one action and one reason.
type Decision struct {
	Action Action
	Reason Reason
	// RecheckAfter is when the decision changes by itself, or zero.
	RecheckAfter time.Duration
	// Timers are for the next call of Decide.
	Timers Timers
}

// Decide takes the timers of the last decision on the same copy.
func Decide(s State, timers Timers, graces Graces, now Time) Decision {
	d := decider{State: s, graces: graces, now: now, Decision: Decision{Timers: timers}}
	d.Action, d.Reason = d.decide()
	return d.Decision
}

type decider struct {
	State
	graces Graces
	now    Time
	Decision
}

func (d *decider) decide() (Action, Reason) {
	switch {
	case d.Promoted:
		return Unmark, Promoted
	case !d.Removable:
		d.Timers = Timers{}
		return d.stay(), NotRemovable
	case d.Retain:
		return Release, Retained
	case d.Wanted == Never || d.Wanted == CopyRemoved || d.Wanted == Unmatched:
		return Delete, d.Wanted
	case d.Renamed && d.SuccessorDone && !d.mayBeDemanded():
		return Delete, Renamed
	}

	// While the definition is being resolved again, a source that was gone may still be.
	isGone := d.Wanted != Unresolved && d.hasLasted(&d.Timers.GoneSince, d.Wanted == SourceGone || d.Wanted == PushEnded, d.graces.Copy)
	isIdle := d.hasLasted(&d.Timers.IdleSince, d.OnDemand && !d.mayBeDemanded(), d.graces.Demand)
	switch {
	case isGone:
		return Delete, d.Wanted
	case isIdle:
		return DeleteIfUnused, Idle
	case d.Renamed:
		return d.stay(), Renamed
	}
	return d.stay(), d.Wanted
}

// stay is the action for a copy that is not to go.
func (d *decider) stay() Action {
	if d.HasWriter {
		return Write
	}
	return Keep
}

func (d *decider) mayBeDemanded() bool { return d.OnDemand && d.Use != consumer.Unused }

// hasLasted reports whether a cause has held for all of its grace, and keeps its timer.
func (d *decider) hasLasted(since *time.Time, holds bool, grace time.Duration) bool {
	if !holds {
		*since = time.Time{}
		return false
	}
	if since.IsZero() {
		*since = d.now.Now
	}
	left := grace - min(d.now.Now.Sub(*since), d.now.Now.Sub(d.now.CurrentSince))
	d.recheckAfter(left)
	return left <= 0
}

func (d *decider) recheckAfter(wait time.Duration) {
	if wait > 0 && (d.RecheckAfter == 0 || wait < d.RecheckAfter) {
		d.RecheckAfter = wait
	}
}
