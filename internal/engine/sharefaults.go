package engine

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubemirage/kubemirage/internal/access"
	"github.com/kubemirage/kubemirage/internal/input"
)

// ShareFault is a mistake in the share annotations of an object of this cluster.
type ShareFault struct {
	Source  corev1.ObjectReference
	Message string
}

// ShareFaults looks through the kinds that are watched anyway. It passes over one that cannot be read now.
func (e *Engine) ShareFaults() (faults []ShareFault) {
	namespaces := e.Namespaces()
	for _, kind := range e.watchedKinds() {
		check := func(namespace string) {
			found, _ := e.sources.Find(kind, input.Query{Namespace: namespace})
			for _, meta := range found {
				for _, message := range access.ShareFaults(meta.Annotations) {
					faults = append(faults, ShareFault{Message: message, Source: corev1.ObjectReference{
						APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Namespace: meta.Namespace, Name: meta.Name, UID: meta.UID,
					}})
				}
			}
		}
		if !kind.Namespaced {
			check("")
			continue
		}
		// One query for all namespaces would lock the kind's cache while it sorts every object.
		for _, namespace := range namespaces {
			if !namespace.Terminating {
				check(namespace.Name)
			}
		}
	}
	return faults
}

// watchedKinds are ConfigMaps, Secrets, and the other kinds that definitions read in this cluster.
func (e *Engine) watchedKinds() []input.Kind {
	used := usage{}
	e.mu.RLock()
	for _, d := range e.definitions {
		d.collectSources(&e.namespaces, used)
	}
	e.mu.RUnlock()

	watched := slices.Clone(alwaysWatched)
	for ref := range used[""] {
		if ref.Name != "" {
			continue // a payload, whose kind is listed too
		}
		if kind, err := e.sources.Kind(ref.Kind); err == nil && !slices.Contains(watched, kind) {
			watched = append(watched, kind)
		}
	}
	return watched
}
