// Command soak keeps two replicas under changes, churn, kills and a costly tenant, and fails unless
// they stay level, quick and right. docs/performance.md describes the method. Run it with make soak.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/klog/v2"

	"github.com/kubemirage/kubemirage/test/rig"
)

// steady is the replica that is never killed, and so the one that would show a leak.
const steady, killed = 1, 2

type soak struct {
	*rig.Rig
	teams int
	// until is when the load ends.
	until     time.Time
	killEvery time.Duration
	// lastKill is when a replica was last killed, and lastStart when one last served again.
	lastKill, lastStart atomic.Pointer[time.Time]

	delays []time.Duration
	usage  []usage
	kills  int
}

func main() {
	length := flag.Duration("duration", 10*time.Minute, "how long to keep the load up")
	teams := flag.Int("namespaces", 500, "how many namespaces to create")
	killEvery := flag.Duration("kill-every", time.Minute, "how long a replica serves before it is killed again")
	flag.Parse()
	// Informers would log each watch that a kill cuts.
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))

	rig.Main(func(ctx context.Context) {
		if *length < time.Minute || *teams < informers {
			rig.Check(fmt.Errorf("it needs at least a minute and %d namespaces", informers))
		}
		s := &soak{Rig: rig.Start(ctx, "-replicas=2"), teams: *teams, killEvery: *killEvery}
		defer s.Stop()
		defer s.keepLogs()
		s.leadFromSteady()
		s.fill()
		attached := s.attachInformers()

		rig.Say("Keeping the load up for %s", *length)
		s.until = time.Now().Add(*length)
		var load errgroup.Group
		for _, task := range []func(){s.changeShared, s.changeQuiet, s.changeCostly, s.churnNamespaces, s.churnWatchers, s.killReplica, s.sample, s.noticePauses} {
			load.Go(func() error { return rig.Try(task) })
		}
		rig.Check(load.Wait())
		rig.Check(errors.Join(s.judgeDelays(), s.judgeUsage(), s.judgeInformers(attached)))
		fmt.Printf("Passed, with %d replicas killed.\n", s.kills)
	})
}

// keepLogs saves the plane's logs, since a rare stall may not come again.
func (s *soak) keepLogs() {
	const dir = ".dev/soak-logs"
	rig.Check(os.RemoveAll(dir))
	rig.Check(os.CopyFS(dir, os.DirFS(filepath.Join(s.Dir, "logs"))))
	rig.Say("The plane's logs are in %s", dir)
}

// leadFromSteady has the sampled replica run the writers throughout. Starting them halfway would look like a leak.
func (s *soak) leadFromSteady() {
	s.Ctl("stop", fmt.Sprint(killed))
	s.Replica(steady).AwaitLead()
	s.Ctl("start", fmt.Sprint(killed))
}

// every repeats a step, with a pause after each, until the load ends.
func (s *soak) every(pause time.Duration, step func(round int)) {
	for round := 0; time.Now().Before(s.until); round++ {
		step(round)
		s.Pause(min(pause, time.Until(s.until)))
	}
}
