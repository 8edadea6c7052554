package main

import (
	"fmt"
	"net/http"
	"time"

	"github.com/kubemirage/kubemirage/test/rig"
)

// bystander is a tenant with one small object, which is served before any load begins and must stay so.
type bystander struct {
	*tenant
	// failed counts the reads, during all loads, that did not give the object.
	failed int
}

func newBystander(r *rig.Rig) *bystander {
	b := &bystander{tenant: newTenant(r, "bystander")}
	stamp := rig.Stamp()
	b.Create(rig.ConfigMap(b.namespace, "source", rig.Document(stamp)))
	b.project(1, func(int) string { return "{sources: [{name: source}]}" })
	b.Await(rig.Virtual, b.namespace, numbered(0), stamp)
	return b
}

// readDuring reads the object ten times a second while a load runs, and once after it.
func (b *bystander) readDuring(run func()) {
	var (
		reads    int
		failures []error
	)
	read := func() {
		reads++
		if err := rig.Try(b.read); err != nil {
			failures = append(failures, err)
			b.failed++
		}
	}
	meanwhile(b.Rig, 100*time.Millisecond, read, run)
	read()
	rig.Say("  the bystander's reads: %d, of which %d failed", reads, len(failures))
	if len(failures) > 0 {
		rig.Say("    the first: %v", failures[0])
	}
}

func (b *bystander) read() {
	if code, body := b.Read(rig.Virtual, b.namespace, numbered(0)); code != http.StatusOK {
		rig.Check(fmt.Errorf("%d %.300s", code, body))
	}
}
