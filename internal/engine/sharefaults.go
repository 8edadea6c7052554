package engine

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve/access"
	"github.com/kubemirage/kubemirage/internal/source"
)

// ShareFault is a mistake in the share annotations of an object of this cluster.
type ShareFault struct {
	Source  corev1.ObjectReference
	Message string
}

func faultsOf(meta *input.Meta) []string {
	if meta.IsStub {
		return []string{"its annotations share nothing, because the server has no room for them and its labels; make those of the namespace's objects smaller"}
	}
	return access.ShareFaults(meta.Annotations)
}

// mayChangeShareFaults is also true for a change to a whole kind, such as its first list.
func mayChangeShareFaults(event source.Change) bool {
	isFaulty := func(meta *input.Meta) bool { return meta != nil && len(faultsOf(meta)) > 0 }
	return event.Before == nil && event.After == nil || isFaulty(event.Before) || isFaulty(event.After)
}

// ShareFaultChanges rises whenever ShareFaults may differ, so that an idle server need not look through every object.
func (r *Results) ShareFaultChanges() uint64 { return r.inputs.shareFaultChanges.Load() }

// ShareFaults looks through the kinds that are watched anyway. It passes over one that cannot be read now.
func (r *Results) ShareFaults() (faults []ShareFault) {
	namespaces := r.Namespaces()
	for _, kind := range r.watchedKinds() {
		check := func(namespace string) {
			found, _ := r.inputs.sources.Find(kind, input.Query{Namespace: namespace})
			for _, meta := range found {
				for _, message := range faultsOf(meta) {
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
func (r *Results) watchedKinds() []input.Kind {
	watched := slices.Clone(alwaysWatched)
	for ref := range r.state.sourcesInUse()[""] {
		if ref.Name != "" {
			continue // a payload, whose kind is listed too
		}
		if kind, err := r.inputs.sources.Kind(ref.Kind); err == nil && !slices.Contains(watched, kind) {
			watched = append(watched, kind)
		}
	}
	return watched
}
