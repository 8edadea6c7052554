// Package snapshottest makes snapshots from manifests, for tests.
package snapshottest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/offline/render"
	"github.com/kubemirage/kubemirage/internal/offline/snapshot"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// Objects returns those of some manifests, as a cluster would store them.
func Objects(t *testing.T, manifests string) (objects []snapshot.Object) {
	t.Helper()
	checked, _, err := render.Check("default", nil, render.File{Name: "manifests", Content: []byte(manifests)})
	require.NoError(t, err)
	for _, m := range checked {
		stored, err := m.Admit(m.Written)
		require.NoError(t, err)
		objects = append(objects, snapshot.Object{Kind: m.Kind, Unstructured: stored})
	}
	return objects
}

// New returns a cluster that holds the manifests, as seen by a user who may read no source in the closed namespaces.
func New(t *testing.T, manifests string, closed ...string) *snapshot.Snapshot {
	t.Helper()
	s, err := snapshot.New(snapshot.Cluster{Sources: empty{render.NewWorld(render.Cluster{}), closed}}).With(Objects(t, manifests))
	require.NoError(t, err)
	return s
}

type empty struct {
	*render.World
	closed []string
}

func (e empty) Find(_ input.Kind, query input.Query) ([]*input.Meta, error) {
	if slices.Contains(e.closed, query.Namespace) {
		return nil, errors.New("you may not read " + query.Namespace)
	}
	return nil, nil
}

func (empty) Shares(string) ([]*v1alpha1.Share, error) { return nil, nil }

func (empty) KindOf(schema.GroupResource) (schema.GroupKind, bool) { return schema.GroupKind{}, false }

// Namespaces is a manifest of each, given as "name" or "name key=value".
func Namespaces(namespaces ...string) (manifests string) {
	for _, namespace := range namespaces {
		name, label, _ := strings.Cut(namespace, " ")
		manifests += fmt.Sprintf("---\n{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s}}}\n", name, strings.Replace(label, "=", ": ", 1))
	}
	return manifests
}

// Core is a manifest of one of Kubernetes' own kinds. Its place is "namespace/name", which more metadata may follow.
func Core(kind, place, fields string) string { return manifest("v1", kind, place, fields) }

// Own is Core for one of our kinds.
func Own(kind, place, spec string) string {
	return manifest(v1alpha1.SchemeGroupVersion.String(), kind, place, "spec: {"+spec+"}")
}

func manifest(apiVersion, kind, place, fields string) string {
	namespace, rest, _ := strings.Cut(place, "/")
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {namespace: %q, name: %s}, %s}\n", apiVersion, kind, namespace, rest, fields)
}
