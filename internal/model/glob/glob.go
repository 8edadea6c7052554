// Package glob matches the API's globs: `*` stands for any characters, `?` for
// exactly one, and a pattern must cover the whole string. Nothing else is
// special, so every pattern is valid.
package glob

import (
	"math"
	"slices"
	"unicode/utf8"
)

// Match reports whether pattern covers all of s. It takes time proportional to
// len(pattern) * len(s) at worst.
func Match(pattern, s string) bool {
	matches, _ := match(pattern, s, math.MaxInt)
	return matches
}

// match gives up, with false, once it has taken more than maxSteps.
func match(pattern, s string, maxSteps int) (matches bool, steps int) {
	// Only the latest star is ever retried: whatever an earlier star could
	// absorb, the latest can absorb too.
	afterStar, absorbed := -1, 0
	p, i := 0, 0
	for ; i < len(s); steps++ {
		switch {
		case steps > maxSteps:
			return false, steps
		case p < len(pattern) && pattern[p] == '*':
			p++
			afterStar, absorbed = p, i
		case p < len(pattern) && pattern[p] == '?':
			p++
			i += firstRuneWidth(s[i:])
		case p < len(pattern) && pattern[p] == s[i]:
			p++
			i++
		case afterStar >= 0:
			absorbed += firstRuneWidth(s[absorbed:])
			p, i = afterStar, absorbed
		default:
			return false, steps + 1
		}
	}
	for ; p < len(pattern) && pattern[p] == '*'; steps++ {
		p++
	}
	return p == len(pattern), steps + 1
}

// MatchAny reports whether one of patterns covers s. No patterns match nothing.
func MatchAny(patterns []string, s string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return Match(pattern, s) })
}

func firstRuneWidth(s string) int {
	_, width := utf8.DecodeRuneInString(s)
	return width
}
