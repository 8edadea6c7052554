package informer

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
)

// entry is what is held for one object.
type entry[T any] struct {
	name cache.ObjectName
	// uid is compared too, since a new kubeconfig can lead to another cluster, with versions of its own.
	uid     types.UID
	version string
	value   *T
	isStub  bool
}

func (e *entry[T]) isOf(object metav1.Object) bool {
	return e != nil && e.uid == object.GetUID() && e.version == object.GetResourceVersion()
}

// GetObjectMeta lets the reflector find an entry's name while it collects a list.
func (e *entry[T]) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: e.name.Namespace, Name: e.name.Name, UID: e.uid, ResourceVersion: e.version}
}

func valueOf[T any](item any) *T {
	if e, found := item.(*entry[T]); found {
		return e.value
	}
	return nil
}

func valuesOf[T any](items []any) []*T {
	values := make([]*T, len(items))
	for i, item := range items {
		values[i] = valueOf[T](item)
	}
	return values
}

// store is an Informer as its reflector sees it.
type store[T any] struct{ *Informer[T] }

// Transformer reduces each object as it arrives, so that a whole list of Pods, say, is never held.
func (s store[T]) Transformer() cache.TransformFunc {
	return func(item any) (any, error) { return s.entryOf(item), nil }
}

// entryOf takes an object of the Example's type, or an entry that Transformer has made.
func (s store[T]) entryOf(item any) *entry[T] {
	if e, isReduced := item.(*entry[T]); isReduced {
		return e
	}
	object := item.(metav1.Object)
	last := s.stored(cache.MetaObjectToName(object))
	if last.isOf(object) {
		return last
	}
	return s.reduce(object, last)
}

// stored returns nil if there is no such entry.
func (s store[T]) stored(name cache.ObjectName) *entry[T] {
	item, _ := s.entries.Get(name.String())
	e, _ := item.(*entry[T])
	return e
}

func (s store[T]) reduce(object metav1.Object, last *entry[T]) *entry[T] {
	e := &entry[T]{name: cache.MetaObjectToName(object), uid: object.GetUID(), version: object.GetResourceVersion()}
	if s.config.Reduce != nil {
		e.value = s.config.Reduce(object)
	} else {
		object.SetManagedFields(nil)
		e.value = any(object).(*T)
	}
	if s.config.Room != nil {
		s.admit(e, last)
	}
	return e
}

func (s store[T]) Add(item any) error { return s.Update(item) }

func (s store[T]) Update(item any) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.put(s.entryOf(item))
	return nil
}

func (s store[T]) Delete(item any) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	name := cache.MetaObjectToName(item.(metav1.Object))
	s.remove(name.String())
	s.holds.release(name)
	return nil
}

func (s store[T]) Replace(items []any, _ string) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.member.relisting()
	gone := sets.New(s.entries.ListKeys()...)
	entries := make([]*entry[T], len(items))
	for i, item := range items {
		entries[i] = s.entryOf(item)
	}
	if len(entries) > 0 && entries[0].name.Namespace == "" {
		// The engine keeps namespaces sorted, which is far quicker if they come so.
		slices.SortFunc(entries, func(a, b *entry[T]) int { return strings.Compare(a.name.Name, b.name.Name) })
	}
	for _, e := range entries {
		gone.Delete(e.name.String())
		s.put(e)
	}
	for key := range gone {
		s.remove(key)
	}
	s.holds.releaseWhere(func(name cache.ObjectName) bool { return s.stored(name) == nil })
	s.set(&s.synced, true)
	// Otherwise a role that has list but not watch would count as enough and as lacking in turn.
	if s.config.Listed != nil && !s.Forbidden() {
		s.config.Listed()
	}
	s.member.connected()
	return nil
}

func (s store[T]) Resync() error { return nil }

func (s store[T]) put(next *entry[T]) {
	key := next.name.String()
	item, _ := s.entries.Get(key)
	if last, found := item.(*entry[T]); found && last.uid == next.uid && last.version == next.version && (next.isStub || !last.isStub) {
		return
	}
	s.entries.Update(key, next)
	s.notify(valueOf[T](item), next.value)
}

func (s store[T]) remove(key string) {
	if item, found := s.entries.Get(key); found {
		s.entries.Delete(key)
		s.notify(valueOf[T](item), nil)
	}
}

func (s store[T]) notify(before, after *T) {
	if s.config.Changed != nil {
		s.config.Changed(before, after, !s.Synced())
	}
}
