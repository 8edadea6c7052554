package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/kubemirage/kubemirage/test/rig"
)

// profile runs a step. If profiles are wanted, it saves the replica's CPU time during the step, and its heap afterwards.
func (p plan) profile(r *rig.Rig, step string, run func()) {
	if p.profiles == "" {
		run()
		return
	}
	dir, replica := filepath.Join(p.profiles, step), r.Replica(1)
	rig.Check(os.RemoveAll(dir))
	rig.Check(os.MkdirAll(dir, 0o700))
	save := func(name, path string) bool {
		content := replica.Get("/debug/pprof/" + path)
		if content != "" {
			rig.Check(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		}
		return content != ""
	}
	// A CPU profile cannot be ended early, so it is taken in pieces, which pprof adds up. A restart loses one.
	pieces := 0
	meanwhile(r, 20*time.Millisecond, func() {
		if save(fmt.Sprint("cpu-", pieces), "profile?seconds=2") {
			pieces++
		}
	}, run)
	if !save("heap", "heap?gc=1") {
		rig.Check(errors.New("the server does not answer at /debug/pprof/heap"))
	}
}
