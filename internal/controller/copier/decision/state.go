package decision

import (
	"time"

	"github.com/kubemirage/kubemirage/internal/controller/copier/demand"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// State is what is wanted, what exists, and who uses it.
type State struct {
	Writer Writer
	// Promoted says that a user has made a source of a migrated copy.
	Promoted bool
	// Removable says that a copy exists, and is the server's to delete. If not, the fields below do not count.
	Removable bool

	// Wanted is what the definition that wrote the copy now says of its namespace.
	Wanted   Reason
	OnDemand bool
	// Renamed says that the definition asks for copies, but no longer for this one: it may ask for another name or kind.
	Renamed bool
	// SuccessorDone says that that other copy is written, or is not needed.
	SuccessorDone bool

	Policy v1alpha1.DeletionPolicy
	// Owned says that the copy has its definition as an owner.
	Owned bool
	// Holdable says that it is a ConfigMap or Secret of a stored definition.
	Holdable bool
	Consent  Consent
	Use      demand.Use
	Held     Deadline
}

// Writer says whether some definition has content for the copy, and may write it.
type Writer int

// The values of Writer.
const (
	NoWriter Writer = iota
	// OwnWriter is the definition whose copy it is, or that is to create it.
	OwnWriter
	// NewWriter is a definition that takes the copy over from another.
	NewWriter
	// RefusedWriter is either of those, after its last write has failed.
	RefusedWriter
)

// Consent is how the shares stand that a copy's content relied on.
type Consent int

// The values of Consent.
const (
	// ConsentSettled means that it needs none, or is about to be written with what is shared today.
	ConsentSettled Consent = iota
	// ConsentUnrecorded is for a copy that does not say what it relied on.
	ConsentUnrecorded
	ConsentStands
	ConsentEnded
)

// Deadline is the end of a hold, as the copy stores it. It is empty for a copy that is not held.
type Deadline string

// WhenUnused is the Deadline of a hold with no time limit.
const WhenUnused Deadline = v1alpha1.HeldUntilUnused

func deadlineAt(t time.Time) Deadline { return Deadline(t.UTC().Format(time.RFC3339)) }

// Graces are how long each cause for a deletion must last. InUse is how long a copy is then held.
type Graces struct{ Copy, Demand, InUse time.Duration }

// Timers say since when each cause for a deletion has held. Each is zero while it does not.
type Timers struct{ GoneSince, IdleSince, WithdrawnSince time.Time }

// Time is when a decision is made.
type Time struct {
	Now time.Time
	// CurrentSince is the end of the last outage. The time before it counts towards no grace.
	CurrentSince time.Time
}
