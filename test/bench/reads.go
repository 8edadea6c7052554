package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/kubemirage/kubemirage/test/rig"
)

func (s *scaleRun) measureReads() {
	rig.Say("Timing GET and LIST")
	s.Pause(3 * time.Second)
	s.profile(s.Rig, "get", s.measureGets)
	s.profile(s.Rig, "list", s.measureList)
}

func (s *scaleRun) measureGets() {
	const gets = 1000
	virtual, native := s.measureGet("GET of one object", 1, slices.Repeat([]int{s.teams - 1}, gets))
	s.staysLevel("GET", virtual)
	// kube-apiserver is on both paths, and is itself slower with more objects.
	s.staysLevel("GET over a native GET", amount{Value: virtual.Value / native.Value})
	if !s.isSmaller {
		// This process has had no GET in these namespaces, and none comes twice, so nothing that it remembers can help.
		unread := rand.Perm(s.teams - 1)
		s.measureGet("A user's first GET in a namespace", 1.1, unread[:min(gets, len(unread))])
	}
}

func (s *scaleRun) measureGet(measure string, medianLimit float64, teams []int) (virtualMedian, nativeMedian amount) {
	virtual, native := inTurn(len(teams),
		func(i int) { s.Drain(rig.Virtual.In(rig.Team(teams[i])) + "/app") },
		func(i int) { s.Drain(rig.Native.In(rig.Team(teams[i])) + "/native") })
	s.report.compare(measure+", median", virtual.median(), medianLimit, "native", native.median())
	s.report.compare(measure+", 99th percentile", virtual.quantile(0.99), 1.5, "native", native.quantile(0.99))
	return virtual.median(), native.median()
}

func (s *scaleRun) measureList() {
	virtual, native := inTurn(6,
		func(int) { s.list(rig.Virtual.Named("", "app"), s.teams) },
		func(int) { s.list(rig.Native.Named("", "native"), s.teams) })
	s.report.compare("LIST of all namespaces", s.grows("LIST", virtual.median()), 0.7, "native", native.median())
}

// list reads a list to its end, which must be long enough to hold so many documents.
func (s *scaleRun) list(path string, objects int) {
	if length, least := s.Drain(path), int64(objects*len(rig.Document(""))); length < least {
		rig.Check(fmt.Errorf("%s has %d bytes, too few for %d objects", path, length, objects))
	}
}
