package main

import (
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubemirage/kubemirage/test/rig"
)

var stampPattern = regexp.MustCompile(`stamp-\d+`)

// constantEdits times how far a result falls behind sources that never rest. With several, there is no moment at which all are current.
func constantEdits(t *tenantsRun) {
	t.report.bound("`constant-edits`: slowest change of one source", t.slowestUnderEdits(1), 2)
	t.report.bound("`constant-edits`: slowest change of seven", t.slowestUnderEdits(7), 2)
}

// slowestUnderEdits gives each source a writer. A result that freezes catches up only when they stop, so it takes about the whole period.
func (t *tenantsRun) slowestUnderEdits(sources int) amount {
	const period = 8 * time.Second
	n := t.addTenant()
	// written is the stamp of the last write to the first source, which is the only stamp in the result.
	var written atomic.Pointer[string]
	write := func(number int, send func(*corev1.ConfigMap)) {
		stamp := rig.Stamp()
		source := rig.ConfigMap(n.namespace, numbered(number), n.largeFile(stamp))
		source.Data["small"] = stamp
		send(source)
		if number == 0 {
			written.Store(&stamp)
		}
	}
	var list []string
	for number := range sources {
		write(number, n.Create)
		// A later source wins, so the first goes last.
		list = slices.Insert(list, 0, "{name: "+numbered(number)+", keys: [small]}")
	}
	n.project(1, func(int) string { return "{sources: [" + strings.Join(list, ", ") + "]}" })
	n.Await(rig.Virtual, n.namespace, numbered(0), *written.Load())

	var taken samples
	awaitLastWrite := func() {
		stamp := *written.Load()
		t.Until("the result has "+stamp+" or a later one", 20*time.Millisecond, func() bool {
			_, body := n.Read(rig.Virtual, n.namespace, numbered(0))
			return string(stampPattern.Find(body)) >= stamp
		})
	}
	end := time.Now().Add(period)
	meanwhile(t.Rig, 20*time.Millisecond, func() { taken.take(awaitLastWrite) }, func() {
		rig.Parallel(sources, func(number int) {
			for time.Now().Before(end) {
				write(number, n.Update)
			}
		})
	})
	rig.Say("  with %d edited: median %s, slowest %s", sources, taken.median(), taken.quantile(1))
	return taken.quantile(1)
}
