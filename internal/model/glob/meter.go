package glob

import "slices"

// MaxSteps is what a Meter allows: a few tenths of a second.
const MaxSteps = 100_000_000

// Meter limits the work of matching where a tenant controls both the patterns and the strings. The zero Meter
// is ready to use, and a nil one has no limit.
type Meter struct{ steps int }

// Match is the package's Match until the meter is exhausted.
func (m *Meter) Match(pattern, s string) bool {
	if m == nil {
		return Match(pattern, s)
	}
	matches, steps := match(pattern, s, MaxSteps-m.steps)
	m.steps += steps
	return matches
}

// MatchAny is the package's MatchAny until the meter is exhausted.
func (m *Meter) MatchAny(patterns []string, s string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return m.Match(pattern, s) })
}

// Exhausted reports that the limit was reached. Match may then have missed a match, so the caller must discard
// its work.
func (m *Meter) Exhausted() bool { return m.steps > MaxSteps }

// Steps returns the work done so far.
func (m *Meter) Steps() int { return m.steps }
