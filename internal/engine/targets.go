package engine

import (
	"iter"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/internal/source"
)

// TargetState is how a definition stands in one namespace, as far as that matters to its copy there.
type TargetState int

const (
	// TargetUnknown is no ground for any write.
	TargetUnknown TargetState = iota
	// TargetServed comes with a result.
	TargetServed
	// TargetFailed is any failure that says nothing of whether the copy is still wanted.
	TargetFailed
	// TargetSourceGone means that a source, or its share, is absent, and not from a cluster that is unreachable.
	TargetSourceGone
	// TargetUnmatched means that the namespace is not among the definition's.
	TargetUnmatched
)

// Target is a definition's state in one namespace.
type Target struct {
	State  TargetState
	Result *resolve.Result
}

// KeyOf names a definition.
func KeyOf(spec *resolve.Definition) Key { return Key{spec.Kind, spec.Namespace, spec.Name} }

// Target is unknown for a spec that is not the definition's present one.
func (e *Engine) Target(spec *resolve.Definition, namespace string) Target {
	e.mu.RLock()
	defer e.mu.RUnlock()
	d := e.definitions[KeyOf(spec)]
	target, slot := e.namespaces.get(namespace)
	if d == nil || d.spec != spec || target == nil {
		return Target{}
	}
	if !spec.Targets(target) {
		return Target{State: TargetUnmatched}
	}
	v := d.verdictAt(slot)
	switch _, doubted := d.doubts[namespace]; {
	case d.resolved != spec || v == nil || v.pending || doubted:
		return Target{}
	case v.result() != nil:
		return Target{State: TargetServed, Result: v.result()}
	case d.allDirty || d.dirty.Has(namespace):
		// The failure may be mended already.
		return Target{}
	case v.failure().SourceGone && !v.outcome.StaleFailure:
		return Target{State: TargetSourceGone}
	}
	return Target{State: TargetFailed}
}

// TargetNames returns the namespaces that a spec matches.
func (e *Engine) TargetNames(spec *resolve.Definition) []string {
	if spec.Namespace != "" {
		return []string{spec.Namespace}
	}
	e.mu.RLock()
	defer e.mu.RUnlock()
	var names []string
	for _, namespace := range e.namespaces.bySlot {
		if namespace != nil && spec.Targets(namespace) {
			names = append(names, namespace.Name)
		}
	}
	return names
}

// Definition returns a definition's present spec, or nil.
func (e *Engine) Definition(key Key) *resolve.Definition {
	e.mu.RLock()
	defer e.mu.RUnlock()
	if d := e.definitions[key]; d != nil {
		return d.spec
	}
	return nil
}

// DefinitionKeys names all definitions.
func (e *Engine) DefinitionKeys() []Key {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return slices.Collect(maps.Keys(e.definitions))
}

// Namespace returns nil if none of that name has been seen.
func (e *Engine) Namespace(name string) *input.Namespace {
	e.mu.RLock()
	defer e.mu.RUnlock()
	namespace, _ := e.namespaces.get(name)
	return namespace
}

// Link says whether the engine's answers follow the cluster.
func (e *Engine) Link() source.LinkState { return e.sources.Link() }

// StoredKind looks a kind up in the cluster's discovery. An empty version means the preferred one.
func (e *Engine) StoredKind(kind schema.GroupVersionKind) (input.Kind, error) {
	return e.sources.Kind(kind)
}

// LooksFor reports whether a definition reads an object, or would if it existed, to resolve in the
// object's namespace.
func (e *Engine) LooksFor(spec *resolve.Definition, kind schema.GroupKind, namespace, name string) bool {
	e.mu.RLock()
	defer e.mu.RUnlock()
	d := e.definitions[KeyOf(spec)]
	target, slot := e.namespaces.get(namespace)
	if d == nil || target == nil || d.verdictAt(slot) == nil {
		return false
	}
	return slices.ContainsFunc(d.verdictAt(slot).reads.reads, func(r read) bool {
		return r.subject == objectsOf("", kind) && r.name == name && (r.namespace == namespace || r.namespace == inTarget)
	})
}

// IsSource reports whether a definition that may protect an object reads its payload, or names it. Its only error is input.ErrPending.
func (e *Engine) IsSource(kind input.Kind, object *input.Meta) (bool, error) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	subject, namespace, name := objectsOf("", kind.GroupKind()), object.Namespace, object.Name
	shares := e.sharesIn(kind.GroupResource(), namespace)
	counts := func(d *definition) bool {
		home, _ := e.namespaces.get(d.key.Namespace)
		return d.spec.MayProtect(kind, object, home, shares)
	}
	readsAt := func(set *readSet, namespace string) bool {
		return slices.ContainsFunc(set.reads, func(r read) bool { return r.payload && r.subject == subject && r.place == place{namespace, name} })
	}
	target, slot := e.namespaces.get(namespace)
	for _, at := range []string{namespace, inTarget} {
		for d := range e.readers[subject][place{at, name}] {
			if !counts(d) {
				continue
			}
			for _, set := range d.readSets {
				if readsAt(set, namespace) {
					return true, nil
				}
			}
			if v := d.verdictAt(slot); target != nil && v != nil && d.spec.Targets(target) && readsAt(v.reads, inTarget) {
				return true, nil
			}
		}
	}
	// A definition that fails has not read the sources after the one that it fails on.
	for _, d := range e.definitions {
		if target != nil && d.spec.Names(kind.GroupKind(), target, name) && counts(d) {
			return true, nil
		}
	}
	for d := range e.busy {
		if (!d.retired && d.resolved != d.spec || d.unloaded) && counts(d) {
			return false, input.ErrPending
		}
	}
	return false, nil
}

// SubscribeTargets has changed called with the namespaces in which the Target of a definition that
// has a copy may differ. It is called under the engine's lock, so it must not call the engine.
func (e *Engine) SubscribeTargets(changed func(spec *resolve.Definition, namespaces iter.Seq[string], count int)) (cancel func()) {
	return e.subscribe(&subscriber{changed: func(Key) {}, targetsChanged: changed})
}

func (e *Engine) reportTargets(spec *resolve.Definition, tasks []task) {
	if spec.Copy == nil {
		return
	}
	namespaces := func(yield func(string) bool) {
		for _, t := range tasks {
			if !yield(t.namespace.Name) {
				return
			}
		}
	}
	for s := range e.subscribers {
		if s.targetsChanged != nil {
			s.targetsChanged(spec, namespaces, len(tasks))
		}
	}
}
