package informer

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"

	"github.com/kubemirage/kubemirage/internal/budget"
)

const refreshTimeout = 10 * time.Second

// Room bounds what an informer keeps of objects that tenants write. It keeps a stub of an object for which
// there is no room, and reads that object again once there is.
type Room[T any] struct {
	Ledger *budget.Ledger
	// Cost is in bytes. Zero is never refused.
	Cost func(*T) int64
	Stub func(whole *T, refusal error) *T
	// Payer, if set, names the account for a namespace.
	Payer func(namespace string) string
	// Veto, if set, can refuse an object, or its stub, whatever room there is.
	Veto func(*T) error
}

// holds has the room of each object that has a cost. A list takes it before the objects are stored.
type holds struct {
	mu     sync.Mutex
	byName map[cache.ObjectName]*budget.Hold
	// ctx is that of Run.
	ctx context.Context
}

// admit turns an entry into a stub if there is no room for it.
func (s store[T]) admit(e, last *entry[T]) {
	room := s.config.Room
	cost := budget.Cost{Bytes: room.Cost(e.value)}
	if cost.Bytes == 0 {
		s.holds.release(e.name)
		return
	}
	hold, err := s.holdOf(e.name), s.veto(e)
	if err != nil {
		hold.Wait(cost)
	} else {
		err = hold.Set(cost, last == nil || last.isStub)
	}
	if err != nil {
		e.value, e.isStub = room.Stub(e.value, err), true
	}
}

func (s store[T]) veto(e *entry[T]) error {
	if s.config.Room.Veto == nil {
		return nil
	}
	return s.config.Room.Veto(e.value)
}

func (s store[T]) holdOf(name cache.ObjectName) *budget.Hold {
	s.holds.mu.Lock()
	defer s.holds.mu.Unlock()
	if s.holds.byName[name] == nil {
		payer := name.Namespace
		if s.config.Room.Payer != nil {
			payer = s.config.Room.Payer(payer)
		}
		s.holds.byName[name] = s.config.Room.Ledger.NewHold(payer, func() bool { return s.refresh(name) })
	}
	return s.holds.byName[name]
}

// refresh reads a stub's object again, and reports whether it has. A newer version is left to the watch.
func (s store[T]) refresh(name cache.ObjectName) bool {
	stub := s.stored(name)
	if stub == nil || !stub.isStub || s.veto(stub) != nil {
		return false
	}
	selected := fields.Set{metav1.ObjectNameField: name.Name}
	if name.Namespace != "" {
		selected["metadata.namespace"] = name.Namespace
	}
	s.holds.mu.Lock()
	ctx, cancel := context.WithTimeout(s.holds.ctx, refreshTimeout)
	s.holds.mu.Unlock()
	defer cancel()
	list, err := s.config.ListWatch.ListWithContext(ctx, metav1.ListOptions{FieldSelector: selected.String()})
	if err != nil {
		return false
	}
	items, _ := meta.ExtractList(list)

	s.writing.Lock()
	defer s.writing.Unlock()
	if len(items) != 1 || s.stored(name) != stub || !stub.isOf(items[0].(metav1.Object)) || ctx.Err() != nil {
		return false
	}
	s.put(s.reduce(items[0].(metav1.Object), stub))
	return true
}

func (h *holds) release(name cache.ObjectName) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.byName[name].Release()
	delete(h.byName, name)
}

func (h *holds) releaseWhere(isGone func(cache.ObjectName) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for name, hold := range h.byName {
		if isGone(name) {
			hold.Release()
			delete(h.byName, name)
		}
	}
}

// Release gives back the room of an informer that will not run again.
func (i *Informer[T]) Release() {
	i.writing.Lock()
	defer i.writing.Unlock()
	i.holds.releaseWhere(func(cache.ObjectName) bool { return true })
}
