package driver

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	minPause = 250 * time.Millisecond
	// maxPause is the longest wait between watches in an outage, and before a failed write is tried again.
	maxPause = 10 * time.Second
	// maxRefusedPause is that after a definite answer, each of which costs the server a review.
	maxRefusedPause = 30 * time.Second
)

// follower keeps the volumes of one service account and one object current, by one watch. It keeps no content:
// when a volume needs it again, the follower starts a new watch, which begins with the present state.
type follower struct {
	api     *client
	record  func(pod, notice) bool
	metrics *metrics
	// volumes counts those that have joined or are about to. The lock of followers guards it.
	volumes int

	mu sync.Mutex
	// isRunning is true from the join that asks for a run until that run finds no members.
	isRunning bool
	// The watch uses the token of the first of members.
	members []*mounted
	// hash is that of the content which the watch last brought. It is empty unless that is known to be current.
	hash string
	// starting is true until the watch has brought anything, so that a volume which joins will miss nothing.
	starting bool
	// restart ends the present watch, or the pause after it.
	restart func()
}

// join adds a volume that holds the content with this hash, or with an empty one any other.
// It reports whether the caller must start run.
func (f *follower) join(m *mounted, hash string) (mustRun bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.members = append(f.members, m)
	if hash == "" {
		f.metrics.setCause(m, unreachable)
	} else {
		f.metrics.setCause(m, none)
	}
	if !f.starting && (hash == "" || hash != f.hash) {
		f.restart()
	}
	mustRun, f.isRunning = !f.isRunning, true
	return mustRun
}

// leave lets no watch go on with the token of a Pod that has gone.
func (f *follower) leave(m *mounted) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.members[0] == m {
		f.restart()
	}
	f.members = slices.DeleteFunc(f.members, func(other *mounted) bool { return other == m })
	f.metrics.setCause(m, "")
}

// renew gives a volume the token that the kubelet has now, and returns its spec.
func (f *follower) renew(m *mounted, token string) volumeSpec {
	f.mu.Lock()
	defer f.mu.Unlock()
	if token != m.Token && m.cause == badToken {
		f.restart()
	}
	m.Token = token
	return m.volumeSpec
}

// run watches until ctx ends or the last volume has left.
func (f *follower) run(ctx context.Context) {
	f.metrics.watches.Inc()
	defer f.metrics.watches.Dec()
	pause, version := minPause, ""
	for ctx.Err() == nil {
		attempt, restart := context.WithCancel(ctx)
		r, hasMembers := f.begin(restart)
		if !hasMembers {
			restart()
			return
		}
		// The version keeps a replica that is behind from turning the files back. It is used only once,
		// since after a restore of the cluster no replica would ever reach it.
		var err error
		began := time.Now()
		version, err = f.watch(attempt, r, version)
		if attempt.Err() == nil {
			f.ended(err)
			pause = nextPause(pause, version != "" && time.Since(began) > maxPause, causeOf(err))
			select {
			case <-attempt.Done():
			case <-time.After(pause/2 + rand.N(pause/2)):
			}
		}
		restart()
	}
}

// nextPause starts afresh only after a watch that lasted, so that one which fails at once is not repeated quickly.
func nextPause(last time.Duration, lasted bool, ended cause) time.Duration {
	switch {
	case lasted:
		return minPause
	case ended == denied || ended == notServed:
		return min(2*last, maxRefusedPause)
	}
	return min(2*last, maxPause)
}

func (f *follower) begin(restart func()) (reading, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.restart, f.starting, f.hash = restart, true, ""
	if len(f.members) == 0 {
		f.isRunning = false
		return reading{}, false
	}
	return f.members[0].reading(), true
}

// watch returns the last version that it saw.
func (f *follower) watch(ctx context.Context, r reading, notOlderThan string) (version string, err error) {
	isServed, isExplained := false, false
	err = f.api.watch(ctx, r, notOlderThan, func(c change) error {
		version = c.version
		switch {
		case c.kind == watch.Added || c.kind == watch.Modified:
			isServed, isExplained = true, false
			f.deliver(c.content)
		case c.kind == watch.Deleted:
			isServed = false
		// A bookmark closes each change, so an object that is only replaced does not come here.
		case !isServed && !isExplained:
			// Only a get says why. If it finds the object, the watch is about to bring it.
			why := f.api.get(ctx, r, func(content) error { return nil })
			switch causeOf(why) {
			case none:
			case denied, badToken:
				return why
			default:
				isExplained = causeOf(why) == notServed
				f.ended(why)
			}
		}
		return nil
	})
	return version, err
}

func (f *follower) deliver(c content) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.starting, f.hash = false, c.hash
	mustRetry := false
	for _, m := range f.members {
		changed, err := m.write(c)
		if changed {
			f.metrics.updates.Inc()
		}
		mustRetry = mustRetry || causeOf(err) == unwritable || causeOf(err) == overLimit
		f.report(m, err)
	}
	if mustRetry {
		time.AfterFunc(maxPause, f.restart)
	}
}

// ended notes that the content is no longer known to be current, and why if there is a reason.
func (f *follower) ended(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.starting, f.hash = false, ""
	if err == nil || len(f.members) == 0 {
		return
	}
	for _, m := range f.members {
		f.report(m, err)
	}
	// The token of a Pod that was deleted by force is refused, and those of the others are still good.
	if causeOf(err) == badToken {
		f.members = append(f.members[1:], f.members[0])
	}
}

// report tells the metrics, the log and the Pod of a volume's state, if that has changed.
func (f *follower) report(m *mounted, err error) {
	if cause := causeOf(err); cause != m.cause {
		f.metrics.setCause(m, cause)
		if err == nil {
			m.logger().Info("A volume is current")
		} else {
			m.logger().Warn("A volume is not current, and keeps its files", forLog(err))
		}
	}
	n, isNew := noticeOf(m.Attributes.Object, err, time.Since(m.since), m.warned)
	if !isNew {
		return
	}
	if isQueued := f.record(m.Pod, n); !isQueued {
		time.AfterFunc(maxPause, f.restart) // the next watch reports the state again
		return
	}
	m.warned = ""
	if n.eventType == corev1.EventTypeWarning {
		m.warned = n.message
	}
}
