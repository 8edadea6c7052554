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

// lookupResult says whether a version's state is in this table's history.
type lookupResult int

const (
	versionUnknown lookupResult = iota
	// versionSuperseded means that this table had the version's content, but changed it before the version's
	// tick. Either it is ahead of the replica that issued the version, or it is behind and will have that
	// content again.
	versionSuperseded
	versionFound
)

// waitForVersion finds the position of a client's version, and waits if that state may still arrive. It
// returns false only once this table is known to be at least as new as the version. A table that may be behind
// answers 429 instead, because a client that listed again here would see objects vanish.
func (t *Table) waitForVersion(ctx context.Context, version Version, namespace string) (position, bool, error) {
	issued := version.tick().start()
	if time.Until(issued) > maxLag {
		return 0, false, tooLarge(version)
	}
	for deadline := time.Now().Add(maxLag + usualLag); ; {
		at, result := t.lookup(version, namespace)
		maxWait := usualLag
		if result == versionUnknown && version.isCursor() {
			maxWait = maxLag
		}
		final := result == versionFound
		if !final && time.Since(issued) > maxWait && t.caughtUp(namespace, issued.Add(usualLag)) {
			t.Flush()
			at, result = t.lookup(version, namespace)
			final = true
		}
		if final {
			t.advanceTo(version.tick())
			return at, result != versionUnknown, nil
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

// lookup finds a version in the history. An object's version stands for the state after its commit.
func (t *Table) lookup(version Version, namespace string) (position, lookupResult) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if !version.isCursor() {
		if version.hasLowBits(t.tag) && version.tick() > t.history.compacted && version.tick() <= t.tick {
			return t.history.before(version.tick() + 1), versionFound
		}
		return 0, versionUnknown
	}
	at, result := t.lookupCursor(version, namespace)
	if result != versionFound && namespace != "" {
		// A list of all namespaces can be followed by a watch of one.
		if all, resultAll := t.lookupCursor(version, ""); resultAll > result {
			return all, resultAll
		}
	}
	return at, result
}

// lookupCursor walks back through the history for a state that has the cursor's digest and ended after the
// cursor's tick. If there are several, it returns the oldest, so that a watch from there misses no change.
func (t *Table) lookupCursor(cursor Version, namespace string) (position, lookupResult) {
	var (
		best   position
		result lookupResult
		digest = t.digestOf(namespace)
		ended  = tick(math.MaxInt64)
		oldest = cursor.tick() - tick(maxLag/tickLength)
	)
	for at := t.history.end(); ended >= oldest; at-- {
		if cursor.hasLowBits(shorten(digest)) {
			if ended > cursor.tick() {
				best, result = at, versionFound
			} else if result == versionUnknown {
				best, result = at, versionSuperseded
			}
		}
		if at == t.history.start || ended <= cursor.tick() && result != versionUnknown {
			break
		}
		previous := t.history.since(at - 1)[0]
		digest -= previous.deltaIn(namespace)
		ended = previous.tick
	}
	return best, result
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
