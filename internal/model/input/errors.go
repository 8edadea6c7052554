package input

import (
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ErrUnreachable means that the object is in another cluster, which does not answer.
var ErrUnreachable = errors.New("the cluster is unreachable")

// UnknownKindError means that the cluster serves no such kind that can be listed and watched.
type UnknownKindError struct {
	Wanted schema.GroupVersionKind
	// Known are the kinds that it does serve, from which to suggest one.
	Known []Kind
}

func (e *UnknownKindError) Error() string {
	return fmt.Sprintf("kind %s is not served", e.Wanted.GroupKind())
}

// ForbiddenError means that the server's own RBAC does not let it read a kind.
type ForbiddenError struct {
	Kind Kind
}

func (e *ForbiddenError) Error() string {
	return fmt.Sprintf("the server may not get, list and watch %s", e.Kind.GroupResource())
}

// UnavailableError means that a kind is registered, but that its API has not answered.
type UnavailableError struct {
	Kind Kind
}

func (e *UnavailableError) Error() string {
	return fmt.Sprintf("the API for %s does not answer", e.Kind.GroupResource())
}

// SupersededError is an ErrPending for a payload of which an older state is at hand.
type SupersededError struct {
	Object *Object
	// CurrentUntil is the last time at which no newer state was known.
	CurrentUntil time.Time
	// Cause is ErrPending or ErrSlow.
	Cause error
}

func (e *SupersededError) Error() string { return e.Cause.Error() }

func (e *SupersededError) Unwrap() error { return e.Cause }
