// Package compat acts on the annotations of kubernetes-replicator and reflector, and takes over the copies that they made.
//
// The core imports nothing from this folder. Translator plugs into it at two interfaces, engine.Deriver and
// copier.Migration. Package translate has the two tools' rules, and package migration the report of kubectl mirage migrate.
package compat

import (
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubemirage/kubemirage/internal/compat/translate"
	"github.com/kubemirage/kubemirage/internal/engine"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/internal/source"
)

// Translator keeps the definitions that other tools' annotations stand for.
type Translator struct {
	options translate.Options
	kinds   []input.Kind
	sources resolve.Stored
	engine  *engine.Engine

	// mu is taken before any lock of the engine.
	mu        sync.Mutex
	annotated map[input.Kind]map[types.NamespacedName]translation
	loaded    sets.Set[input.Kind]
}

type translation struct {
	*translate.Annotated
	keys []engine.Key
}

// NewTranslator adds a Translator to an engine that is not yet running.
func NewTranslator(options translate.Options, sources resolve.Stored, e *engine.Engine) *Translator {
	t := &Translator{
		options: options, kinds: options.Kinds(), sources: sources, engine: e,
		annotated: map[input.Kind]map[types.NamespacedName]translation{}, loaded: sets.New[input.Kind](),
	}
	for _, kind := range t.kinds {
		t.annotated[kind] = map[types.NamespacedName]translation{}
	}
	e.AddDeriver(t)
	return t
}

// Kinds are those whose annotations are honoured.
func (t *Translator) Kinds() []input.Kind { return t.kinds }

// SourceChanged follows a change of this cluster. The first read of discovery is one, and starts the watches.
func (t *Translator) SourceChanged(event source.Change) {
	for _, kind := range t.kinds {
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
		_ = t.translateAll(kind, query)
	}
}

// Load is true once each kind has been translated, or has failed to load. Only the engine's Run calls it.
func (t *Translator) Load() bool {
	for _, kind := range t.kinds {
		if !t.loaded.Has(kind) && errors.Is(t.translateAll(kind, input.Query{}), input.ErrPending) {
			return false
		}
		t.loaded.Insert(kind)
	}
	return true
}

// translateAll reads the cache and not the event, since events of one object can overtake each other.
func (t *Translator) translateAll(kind input.Kind, query input.Query) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	found, err := t.sources.Find(kind, query)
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
			t.setAnnotated(kind, name, t.options.Read(kind, meta))
		}
	}
	for name := range gone {
		t.setAnnotated(kind, name, nil)
	}
	return nil
}

func (t *Translator) setAnnotated(kind input.Kind, name types.NamespacedName, annotated *translate.Annotated) {
	known := t.annotated[kind]
	next := translation{Annotated: annotated}
	for _, spec := range annotated.Definitions() {
		t.engine.SetDefinition(spec)
		next.keys = append(next.keys, engine.KeyOf(spec))
	}
	for _, key := range known[name].keys {
		if !slices.Contains(next.keys, key) {
			t.engine.DeleteDefinition(key)
		}
	}
	if annotated == nil {
		delete(known, name)
	} else {
		known[name] = next
	}
}

// allAnnotated returns the objects that have honoured annotations. Each stays the same until those change.
func (t *Translator) allAnnotated() (all []*translate.Annotated) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, known := range t.annotated {
		for _, found := range known {
			all = append(all, found.Annotated)
		}
	}
	return all
}
