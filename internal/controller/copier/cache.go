package copier

import (
	"context"
	"iter"
	"maps"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"github.com/kubemirage/kubemirage/internal/budget"
	"github.com/kubemirage/kubemirage/internal/informer"
	"github.com/kubemirage/kubemirage/internal/model/input"
)

// copyCache follows the metadata of every object of some kinds: the copies, and what stands in their way.
type copyCache struct {
	client       metadata.Interface
	ledger       *budget.Ledger
	reduce       func(schema.GroupKind, metav1.Object) *existing
	changed      func(kind schema.GroupKind, before, after *existing, isInitial bool)
	stateChanged func()

	mu sync.RWMutex
	// watches is replaced, never modified.
	watches map[schema.GroupKind]*kindWatch
}

type kindWatch struct {
	*informer.Informer[existing]
	kind input.Kind
}

// isUsable is false for nil.
func (w *kindWatch) isUsable() bool { return w != nil && w.Synced() && !w.Forbidden() }

func newCopyCache(client metadata.Interface, ledger *budget.Ledger, reduce func(schema.GroupKind, metav1.Object) *existing, changed func(schema.GroupKind, *existing, *existing, bool), stateChanged func()) *copyCache {
	return &copyCache{client: client, ledger: ledger, reduce: reduce, changed: changed, stateChanged: stateChanged}
}

func (c *copyCache) all() map[schema.GroupKind]*kindWatch {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.watches
}

// of returns nil for a kind that is not watched.
func (c *copyCache) of(kind schema.GroupKind) *kindWatch { return c.all()[kind] }

// get returns nil if no such object has been seen.
func (c *copyCache) get(key copyKey) *existing {
	if watch := c.of(key.kind); watch != nil {
		return watch.Get(key.namespace, key.name)
	}
	return nil
}

// indexed yields the objects of all kinds that have one of the keys of existing.indexKeys.
func (c *copyCache) indexed(indexKey string) iter.Seq2[copyKey, *existing] {
	return func(yield func(copyKey, *existing) bool) {
		for kind, watch := range c.all() {
			for _, o := range watch.Indexed(indexKey) {
				if !yield(copyKey{kind, o.Namespace, o.Name}, o) {
					return
				}
			}
		}
	}
}

// follow watches these kinds and no others, and returns those that it stopped watching.
func (c *copyCache) follow(ctx context.Context, running *sync.WaitGroup, wanted map[schema.GroupKind]input.Kind) (stopped []schema.GroupKind) {
	c.mu.Lock()
	defer c.mu.Unlock()
	watches := map[schema.GroupKind]*kindWatch{}
	maps.Copy(watches, c.watches)
	for name, watch := range watches {
		if wanted[name] != watch.kind {
			watch.Stop()
			delete(watches, name)
			stopped = append(stopped, name)
		}
	}
	for name, kind := range wanted {
		if watches[name] == nil {
			config := informer.ForMetadata(c.client, resourceOf(kind), metav1.NamespaceAll, func(object metav1.Object) *existing { return c.reduce(name, object) })
			config.Optional, config.Index, config.StateChanged = true, (*existing).indexKeys, c.stateChanged
			config.Room = existingRoom(c.ledger)
			config.Changed = func(before, after *existing, isInitial bool) { c.changed(name, before, after, isInitial) }
			watches[name] = &kindWatch{informer.Start(ctx, running, config), kind}
		}
	}
	c.watches = watches
	return stopped
}

func resourceOf(kind input.Kind) schema.GroupVersionResource {
	return kind.GroupVersion().WithResource(kind.Resource)
}
