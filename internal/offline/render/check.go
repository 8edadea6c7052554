package render

import (
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubemirage/kubemirage/internal/model/input"
)

// Manifest is a valid object of a file that is meant for a cluster.
type Manifest struct {
	Kind input.Kind
	// Written is the object as the file has it, but with its namespace.
	Written *unstructured.Unstructured

	read *manifest
	kind storedKind
}

// Check validates the objects in files, for a cluster that serves some more kinds than Kubernetes'
// own. Those without a namespace go to the given one. Of an object that appears twice, the later counts.
func Check(namespace string, served []input.Kind, files ...File) (checked []*Manifest, warnings []string, err error) {
	manifests, err := readAll(files)
	if err != nil {
		return nil, nil, err
	}
	known, err := newCatalog(manifests)
	if err != nil {
		return nil, nil, err
	}
	for _, kind := range served {
		known = append(known, storedKind{Kind: kind})
	}
	l := &loader{catalog: known, fallback: namespace, admitted: map[place]admitted{}}
	written := map[*manifest]*unstructured.Unstructured{}
	var faults []error
	for _, m := range manifests {
		written[m] = m.DeepCopy()
		if err := l.admit(m); err != nil {
			faults = append(faults, m.fault(err))
		}
	}
	for _, at := range slices.SortedFunc(maps.Keys(l.admitted), comparePlaces) {
		m := l.admitted[at].manifest
		written[m].SetNamespace(at.namespace)
		written[m].SetName(at.name)
		kind, _ := known.find(m.GroupVersionKind())
		checked = append(checked, &Manifest{Kind: kind.Kind, Written: written[m], read: m, kind: kind})
	}
	return checked, l.Warnings, errors.Join(faults...)
}

// Fault puts the object's file, line and name before an error.
func (m *Manifest) Fault(err error) error { return m.read.fault(err) }

// Admit gives another state of the object its defaults, as far as they are known without a cluster.
func (m *Manifest) Admit(state *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	stored := &manifest{Unstructured: *state.DeepCopy()}
	if m.Kind.GroupKind() == namespaceKind {
		stored.SetLabels(withNameLabel(stored.GetLabels(), stored.GetName()))
	}
	if m.kind.admit == nil {
		return &stored.Unstructured, nil
	}
	return &stored.Unstructured, m.kind.admit(stored)
}
