package glob

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMatch(t *testing.T) {
	for _, tc := range []struct {
		pattern, s string
		want       bool
	}{
		{"", "", true},
		{"", "a", false},
		{"*", "", true},
		{"team", "team-a", false},
		{"team-*", "team-", true},
		{"team-*", "my-team-a", false},
		{"*", "app.kubernetes.io/name", true},
		{"?", "é", true},
		{"??", "é", false},
		{"?", "", false},
		{"[a]", "a", false},
		{`[a]\`, `[a]\`, true},
		{"*.yaml", "A.YAML", false},
		// A matcher that backtracks into every star would never finish this.
		{strings.Repeat("a*", 200) + "b", strings.Repeat("a", 2000), false},
	} {
		assert.Equal(t, tc.want, Match(tc.pattern, tc.s), "%.20q against %.20q", tc.pattern, tc.s)
	}
}

func TestMatchAny(t *testing.T) {
	assert.True(t, MatchAny([]string{"billing", "team-*"}, "team-a"))
	assert.False(t, MatchAny([]string{"billing", "team-*"}, "ops"))
	assert.False(t, MatchAny(nil, ""))
}

func TestMatchAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func() string {
		runes := make([]rune, random.IntN(7))
		for i := range runes {
			runes[i] = []rune("aaé*?")[random.IntN(5)]
		}
		return string(runes)
	}
	for range 5000 {
		pattern, s := word(), word()
		expression := "^" + strings.NewReplacer("*", ".*", "?", ".").Replace(pattern) + "$"
		require.Equal(t, regexp.MustCompile(expression).MatchString(s), Match(pattern, s), "%q against %q", pattern, s)
	}
}

func TestOverlapAgreesWithASearchForAMatch(t *testing.T) {
	words := func(alphabet string, longest int) []string {
		all := []string{""}
		for i := 0; len([]rune(all[i])) < longest; i++ {
			for _, letter := range alphabet {
				all = append(all, all[i]+string(letter))
			}
		}
		return all
	}
	// The shortest match of two patterns is no longer than both together.
	patterns, candidates := words("aé*?", 3), words("aé", 6)
	for _, a := range patterns {
		for _, b := range patterns {
			want := slices.ContainsFunc(candidates, func(s string) bool { return Match(a, s) && Match(b, s) })
			require.Equal(t, want, Overlap(a, b), "%q and %q", a, b)
		}
	}
}
