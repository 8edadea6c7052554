package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubemirage/kubemirage/test/rig"
)

const changed, unchanged = "200 with the change", "200 without the change"

// clock is the form of the times in the plane's logs.
const clock = "15:04:05.000"

// streak is some reads in a row that had one answer.
type streak struct {
	answer  string
	reads   int
	slowest time.Duration
	ended   time.Time
}

// changeQuiet times another tenant's changes, from before the write until a read through the aggregator has them.
func (s *soak) changeQuiet() {
	s.every(500*time.Millisecond, func(int) {
		stamp, start := rig.Stamp(), time.Now()
		s.Update(rig.ConfigMap(quietTenant, "input", rig.Document(stamp)))
		streaks := []streak{{answer: "the write", ended: time.Now()}}
		s.Until("the quiet tenant's change shows", 10*time.Millisecond, func() bool {
			asked := time.Now()
			answer := s.readQuiet(stamp)
			if answer != streaks[len(streaks)-1].answer {
				streaks = append(streaks, streak{answer: answer})
			}
			last := &streaks[len(streaks)-1]
			last.reads, last.slowest, last.ended = last.reads+1, max(last.slowest, time.Since(asked)), time.Now()
			return answer == changed
		})
		delay := time.Since(start)
		if s.delays = append(s.delays, delay); delay > maxDelay/2 {
			s.explain(start, streaks)
		}
	})
}

// readQuiet describes the answer to one read.
func (s *soak) readQuiet(stamp string) string {
	var (
		code   int
		body   []byte
		status metav1.Status
	)
	switch err := rig.Try(func() { code, body = s.Read(rig.Virtual, quietTenant, "own") }); {
	case err != nil:
		// A kill may cut a read off.
		return err.Error()
	case code == http.StatusOK && bytes.Contains(body, []byte(stamp)):
		return changed
	case code == http.StatusOK:
		return unchanged
	case json.Unmarshal(body, &status) == nil:
		return fmt.Sprintf("%d %s: %s", code, status.Reason, status.Message)
	}
	return fmt.Sprintf("%d %.200q", code, body)
}

// explain says where the time of a slow change went, counted from its start.
func (s *soak) explain(start time.Time, streaks []streak) {
	at := func(moment *time.Time) string {
		if moment == nil {
			return "no time yet"
		}
		return moment.Sub(start).Round(time.Millisecond).String()
	}
	rig.Say("  a slow change, begun at %s; a replica was last killed at %s, and served again at %s",
		start.Format(clock), at(s.lastKill.Load()), at(s.lastStart.Load()))
	rig.Say("    until %s: %s", at(&streaks[0].ended), streaks[0].answer)
	for _, k := range streaks[1:] {
		rig.Say("    until %s: %s (%d reads, the slowest %s)", at(&k.ended), k.answer, k.reads, k.slowest.Round(time.Millisecond))
	}
}

// noticePauses tells a machine that stood still from a server that did.
func (s *soak) noticePauses() {
	last := time.Now()
	s.every(20*time.Millisecond, func(int) {
		if gap := time.Since(last); gap > maxDelay/4 {
			rig.Say("  the soak itself did not run for %s, from %s", gap.Round(time.Millisecond), last.Format(clock))
		}
		last = time.Now()
	})
}
