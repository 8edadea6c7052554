package demand

import (
	"fmt"

	"github.com/kubemirage/kubemirage/internal/budget"
	"github.com/kubemirage/kubemirage/internal/informer"
	"github.com/kubemirage/kubemirage/internal/model/consumer"
)

const (
	// referenceMemory is what a reference takes beside its name, most of it in the index.
	referenceMemory = 400
	volumeMemory    = 32
	// Real consumers have up to about usualReferences, and share their entries in the index.
	usualReferences = 24
)

// room bounds the references that are kept. One Pod can have tens of thousands.
func room(ledger *budget.Ledger, kind consumer.Kind) *informer.Room[record] {
	return &informer.Room[record]{
		Ledger: ledger,
		Cost:   func(r *record) int64 { return budget.MetadataCost(r.memory()) },
		Stub: func(r *record, refusal error) *record {
			return &record{namespace: r.namespace, refusal: fmt.Errorf("a %s refers to very many objects, and %w", kind.Kind.Kind, refusal)}
		},
	}
}

func (r *record) memory() int {
	bytes := referenceMemory * max(0, len(r.references)-usualReferences)
	for _, reference := range r.references {
		// The key in the index has it too.
		bytes += 2 * (len(reference.Kind) + len(reference.Name))
	}
	if r.pod != nil {
		// Their names are those of the references.
		bytes += volumeMemory * len(r.pod.Volumes)
	}
	return bytes
}

func (r *record) isStub() bool { return r != nil && r.refusal != nil }

// stubsIn is the key under which the index has a namespace's stubs.
func stubsIn(namespace string) string { return namespace }

// Refusal says why the references of some consumer in a namespace are not known. It is nil if there was room for all.
func (c *Consumers) Refusal(namespace string) (first error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, watch := range c.watches {
		for _, stub := range watch.Indexed(stubsIn(namespace)) {
			// Always the same one, or a status would change with each look.
			if first == nil || stub.refusal.Error() < first.Error() {
				first = stub.refusal
			}
		}
	}
	return first
}
