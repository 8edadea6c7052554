package main

import (
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubemirage/kubemirage/test/rig"
)

// samples are times of one thing.
type samples []time.Duration

func (s *samples) take(run func()) {
	start := time.Now()
	run()
	*s = append(*s, time.Since(start))
}

func (s samples) quantile(q float64) amount {
	return duration(slices.Sorted(slices.Values(s))[int(q*float64(len(s)-1)+0.5)])
}

func (s samples) median() amount { return s.quantile(0.5) }

// repeat times something several times, each after a pause in which the plane comes to rest.
func repeat(r *rig.Rig, count int, run func()) samples {
	var taken samples
	for range count {
		r.Pause(300 * time.Millisecond)
		taken.take(run)
	}
	return taken
}

// inTurn times two things alternately, so that any disturbance meets both. Each goes first in half of
// the pairs, since the second finds warm caches, and the garbage of the first.
func inTurn(count int, a, b func(number int)) (takenA, takenB samples) {
	for number := range count {
		if number%2 == 0 {
			takenA.take(func() { a(number) })
		}
		takenB.take(func() { b(number) })
		if number%2 == 1 {
			takenA.take(func() { a(number) })
		}
	}
	return takenA, takenB
}

// meanwhile repeats a step in the background, with a pause after each, for as long as run takes.
func meanwhile(r *rig.Rig, pause time.Duration, step, run func()) {
	var (
		over       atomic.Bool
		background errgroup.Group
	)
	background.Go(func() error {
		return rig.Try(func() {
			for ; !over.Load(); r.Pause(pause) {
				step()
			}
		})
	})
	err := rig.Try(run)
	over.Store(true)
	stepErr := background.Wait()
	rig.Check(err)
	rig.Check(stepErr)
}
