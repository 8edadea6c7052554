package limit

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apiserver/pkg/authentication/user"
)

func TestBudget(t *testing.T) {
	const (
		bytes   = 32 << 20
		refusal = "no memory left"
	)
	// Each takes 1 MiB, less the few bytes of its URL.
	heavy := call{user: "ann", verb: "watch", selector: strings.Repeat("a", (1<<20-watchBytes)/selectorFactor-1)}
	master := heavy
	master.user, master.group = "root", user.SystemPrivilegedGroup
	busy := slices.Repeat([]call{heavy}, 31)
	full := append(slices.Clone(busy), master)
	light := call{user: "bob", verb: "get"}

	for name, test := range map[string]struct {
		before  []call
		last    call
		refusal string
	}{
		"a busy user gets nearly all":           {busy, call{user: "ann", verb: "get"}, refusal},
		"the rest is for those who hold little": {before: busy, last: light},
		"and not for those who ask for much":    {busy, call{user: "bob", verb: "watch", selector: heavy.selector}, refusal},
		"the control plane is charged":          {full, light, refusal},
		"and is never refused":                  {before: full, last: master},
		"nor is the garbage collector":          {before: full, last: call{user: "system:serviceaccount:kube-system:generic-garbage-collector", verb: "list"}},
		"nor is discovery":                      {before: full, last: call{user: "ann"}},
	} {
		t.Run(name, func(t *testing.T) {
			assertAnswer(t, nest(t, PerUser{Requests: 100, Watches: 100}, bytes, append(slices.Clone(test.before), test.last)...), test.refusal)
		})
	}
}

func TestFiveThousandWatchesFitIn256MiB(t *testing.T) {
	var watches []call
	for i := range 5000 {
		// The selector stands for a usual URL and headers too.
		watches = append(watches, call{user: fmt.Sprint(i % 2), verb: "watch", selector: strings.Repeat("a", 80)})
	}
	assertAnswer(t, nest(t, PerUser{Watches: 2500}, 256<<20, watches...), "")
}

func TestAnAccountGivesAllBack(t *testing.T) {
	memory := &budget{limit: 32 << 20, tenants: map[string]*usage{}}
	first, second := memory.open("ann", false), memory.open("ann", false)
	assert.Equal(t, first.usage.turn, second.usage.turn)
	require.NoError(t, first.add(31<<20))
	require.Error(t, second.add(1))
	require.NoError(t, first.add(-1))
	require.NoError(t, second.add(1))

	first.close()
	second.close()
	require.NoError(t, first.add(100), "a timer may fire just after the request has ended")
	assert.Zero(t, memory.total)
	assert.Empty(t, memory.tenants)
}
