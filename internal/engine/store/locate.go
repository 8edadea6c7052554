package store

import (
	"context"
	"fmt"
	"math"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// maxLag is how far apart two healthy replicas, clocks included, are allowed to be.
	maxLag = 3 * time.Second
	// usualLag is how long a change takes to reach every healthy replica.
	usualLag = 250 * time.Millisecond
	// RetryAfterSeconds goes with every 429.
	RetryAfterSeconds = 1
)

// placement is how well a version is known here.
type placement int

const (
	unknown placement = iota
	// passed means that this table had the content, but had left it by the version's tick. Either
	// it ran ahead of the version's replica, or it lags and the same content is about to return.
	passed
	placed
)

// await finds the state that a client's version stands for, and waits if it may still arrive. It
// returns false only once this table is known to be at least as new as the version. A table that
// may be behind answers 429 instead, or a relist here would show deletions that did not happen.
func (t *Table) await(ctx context.Context, version Version, namespace string) (position, bool, error) {
	issued := version.tick().start()
	if time.Until(issued) > maxLag {
		return 0, false, tooLarge(version)
	}
	for deadline := time.Now().Add(maxLag + usualLag); ; {
		at, how := t.place(version, namespace)
		patience := usualLag
		if how == unknown && version.isCursor() {
			patience = maxLag
		}
		final := how == placed
		if !final && time.Since(issued) > patience && t.caughtUp(namespace, issued.Add(usualLag)) {
			t.Flush()
			at, how = t.place(version, namespace)
			final = true
		}
		if final {
			t.advanceTo(version.tick())
			return at, how != unknown, nil
		}
		if time.Now().After(deadline) {
			return 0, false, apierrors.NewTooManyRequests("this replica has not caught up with resourceVersion "+version.String(), RetryAfterSeconds)
		}
		select {
		case <-ctx.Done():
			return 0, false, apierrors.NewTimeoutError("the request ended while waiting for resourceVersion "+version.String(), RetryAfterSeconds)
		case <-time.After(tickLength / 2):
		}
	}
}

// advanceTo makes later versions exceed one that another replica issued.
func (t *Table) advanceTo(at tick) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.tick = max(t.tick, min(at, tickAt(time.Now())))
}

// place looks a version up. An object's version stands for the state after its commit.
func (t *Table) place(version Version, namespace string) (position, placement) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if !version.isCursor() {
		if version.carries(t.tag) && version.tick() > t.history.forgotten && version.tick() <= t.tick {
			return t.history.before(version.tick() + 1), placed
		}
		return 0, unknown
	}
	at, how := t.placeCursor(version, namespace)
	if how != placed && namespace != "" {
		// A list of all namespaces can be followed by a watch of one.
		if all, howAll := t.placeCursor(version, ""); howAll > how {
			return all, howAll
		}
	}
	return at, how
}

// placeCursor walks back from the present for the first state with the cursor's digest that
// lasted beyond the cursor's tick; the first, so that a watch from it misses no step.
func (t *Table) placeCursor(cursor Version, namespace string) (position, placement) {
	var (
		best   position
		how    placement
		digest = t.digestOf(namespace)
		ended  = tick(math.MaxInt64)
		oldest = cursor.tick() - tick(maxLag/tickLength)
	)
	for at := t.history.end(); ended >= oldest; at-- {
		if cursor.carries(digest) {
			if ended > cursor.tick() {
				best, how = at, placed
			} else if how == unknown {
				best, how = at, passed
			}
		}
		if at == t.history.start || ended <= cursor.tick() && how != unknown {
			break
		}
		previous := t.history.since(at - 1)[0]
		digest -= previous.deltaIn(namespace)
		ended = previous.tick
	}
	return best, how
}

func expired(version Version) error {
	return apierrors.NewResourceExpired(fmt.Sprintf("too old resource version: %s is not in this replica's history; list again", version))
}

// tooLarge has the form in which informers know this error from kube-apiserver.
func tooLarge(version Version) error {
	err := apierrors.NewTimeoutError(fmt.Sprintf("Too large resource version: %s", version), RetryAfterSeconds)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{
		Type:    metav1.CauseTypeResourceVersionTooLarge,
		Message: "Too large resource version",
	}}
	return err
}
