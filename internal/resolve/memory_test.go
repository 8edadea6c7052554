package resolve

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// BenchmarkDefinitionMemory reports what compiled definitions take, as a share of what they are charged. It should stay near 1, or below.
func BenchmarkDefinitionMemory(b *testing.B) {
	times := func(count int, text string) string { return strings.Repeat(text, count) }
	var keys strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&keys, "k%d: a, ", i)
	}
	for name, spec := range map[string]string{
		"plain":             "sources: [{name: a}]",
		"many sources":      "sources: [" + times(64, "{selector: {matchLabels: {a: b}}}, ") + "]",
		"inline text":       "sources: [{inline: {a: " + times(200_000, "x") + "}}]",
		"inline list":       "sources: [{inline: {a: [" + times(50_000, "0,") + "]}}]",
		"inline maps":       "sources: [{inline: {a: [" + times(20_000, "{a: {}},") + "]}}]",
		"inline keys":       "sources: [{inline: {" + keys.String() + "}}]",
		"one expression":    "expressions: [{expression: data.a, into: /a}]",
		"short expressions": "expressions: [" + times(32, "{expression: data.a, into: /a}, ") + "]",
		"long expressions":  "expressions: [" + times(8, "{expression: '["+times(1900, "1,")+"1]', into: /a}, ") + "]",
		"calls":             "expressions: [" + times(8, "{expression: '["+times(900, "1+1,")+"1]', into: /a}, ") + "]",
		"macros":            "expressions: [" + times(8, "{expression: '["+times(250, "data.map(x,x),")+"1]', into: /a}, ") + "]",
		"patterns":          "expressions: [" + times(4, `{expression: '[`+times(50, `data.a.matches("a{999}"),`)+"1]', into: /a}, ") + "]",
	} {
		b.Run(name, func(b *testing.B) {
			compile := func() *Definition {
				var p v1alpha1.Projection
				require.NoError(b, yaml.Unmarshal([]byte(spec), &p.Spec))
				d := FromProjection(&p)
				_, failure := d.plan()
				require.Nil(b, failure)
				return d
			}
			all, before := []*Definition{compile()}, liveHeap()
			for b.Loop() {
				all = append(all, compile())
			}
			b.ReportMetric(float64(liveHeap()-before)/float64(len(all)-1)/float64(all[0].Memory()), "taken/charged")
			runtime.KeepAlive(all)
		})
	}
}

func TestFilesThatDifferInALineShareTheirOtherChunks(t *testing.T) {
	for _, lines := range []int{300, 30_000} {
		encode := func(extra string) []string {
			var file strings.Builder
			for i := range lines {
				if fmt.Fprintf(&file, "key-%d: the välue\n", i); i == lines/3 {
					file.WriteString(extra)
				}
			}
			e := newEncoder()
			defer e.close()
			e.value(file.String())
			pieces := e.take()
			require.Equal(t, strconv.Quote(file.String()), strings.Join(pieces, ""))
			return pieces
		}
		base, longer := encode(""), encode("another: line\n")
		require.Greater(t, len(base), 4)
		require.LessOrEqual(t, sets.New(longer...).Delete(base...).Len(), 2)
	}
}
