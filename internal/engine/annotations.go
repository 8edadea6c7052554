package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubemirage/kubemirage/internal/input"
	"github.com/kubemirage/kubemirage/internal/source"
	"github.com/kubemirage/kubemirage/internal/translate"
)

// translator keeps the definitions that other tools' annotations stand for.
type translator struct {
	options translate.Options
	kinds   []input.Kind

	// mu is taken before the engine's.
	mu        sync.Mutex
	annotated map[input.Kind]map[types.NamespacedName]translation
}

type translation struct {
	*translate.Annotated
	keys []Key
}

func newTranslator(options translate.Options) *translator {
	t := &translator{options: options, kinds: options.Kinds(), annotated: map[input.Kind]map[types.NamespacedName]translation{}}
	for _, kind := range t.kinds {
		t.annotated[kind] = map[types.NamespacedName]translation{}
	}
	return t
}

// translate follows a change of this cluster. The first read of discovery is one, and starts the watches.
func (e *Engine) translate(event source.Change) {
	for _, kind := range e.translator.kinds {
		if event.Kind != kind.GroupKind() && !event.Kind.Empty() {
			continue
		}
		var query input.Query
		for _, state := range []*input.Meta{event.Before, event.After} {
			if state != nil {
				query = input.Query{Namespace: state.Namespace, Name: state.Name}
			}
		}
		// An error says nothing of what exists. A change follows once the kind can be read.
		_ = e.translateAll(kind, query)
	}
}

// awaitTranslations returns once each honoured kind has been translated or has failed to load, or false if the context ends first.
func (e *Engine) awaitTranslations(ctx context.Context) bool {
	for _, kind := range e.translator.kinds {
		if !poll(ctx, func() bool { return !errors.Is(e.translateAll(kind, input.Query{}), input.ErrPending) }) {
			return false
		}
	}
	return true
}

// translateAll reads the cache and not the event, since events of one object can overtake each other.
func (e *Engine) translateAll(kind input.Kind, query input.Query) error {
	t := e.translator
	t.mu.Lock()
	defer t.mu.Unlock()
	found, err := e.sources.Find(kind, query)
	if err != nil {
		return err
	}
	gone := sets.New(types.NamespacedName{Namespace: query.Namespace, Name: query.Name})
	if query.Name == "" {
		gone = sets.KeySet(t.annotated[kind])
	}
	for _, meta := range found {
		name := types.NamespacedName{Namespace: meta.Namespace, Name: meta.Name}
		gone.Delete(name)
		if last := t.annotated[kind][name]; last.Annotated == nil || last.Meta.UID != meta.UID || translate.Revision(last.Meta) != translate.Revision(meta) {
			e.setAnnotated(kind, name, t.options.Read(kind, meta))
		}
	}
	for name := range gone {
		e.setAnnotated(kind, name, nil)
	}
	return nil
}

func (e *Engine) setAnnotated(kind input.Kind, name types.NamespacedName, annotated *translate.Annotated) {
	known := e.translator.annotated[kind]
	next := translation{Annotated: annotated}
	for _, spec := range annotated.Definitions() {
		e.SetDefinition(spec)
		next.keys = append(next.keys, KeyOf(spec))
	}
	for _, key := range known[name].keys {
		if !slices.Contains(next.keys, key) {
			e.DeleteDefinition(key)
		}
	}
	if annotated == nil {
		delete(known, name)
	} else {
		known[name] = next
	}
}

// HonoredKinds are those whose annotations are translated.
func (e *Engine) HonoredKinds() []input.Kind { return e.translator.kinds }

// AnnotationOptions say which annotations are translated.
func (e *Engine) AnnotationOptions() translate.Options { return e.translator.options }

// Annotated returns the objects that have honoured annotations. Each stays the same until those change.
func (e *Engine) Annotated() (all []*translate.Annotated) {
	e.translator.mu.Lock()
	defer e.translator.mu.Unlock()
	for _, known := range e.translator.annotated {
		for t := range maps.Values(known) {
			all = append(all, t.Annotated)
		}
	}
	return all
}

// Namesakes returns the objects of a kind and name in all namespaces, or none while those are unknown.
func (e *Engine) Namesakes(kind input.Kind, name string) []*input.Meta {
	found, _ := e.sources.Find(kind, input.Query{Name: name})
	return found
}

// Namespaces returns all that have been seen.
func (e *Engine) Namespaces() []*input.Namespace {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return slices.DeleteFunc(slices.Clone(e.namespaces.bySlot), func(namespace *input.Namespace) bool { return namespace == nil })
}
