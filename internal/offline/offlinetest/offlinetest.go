// Package offlinetest makes snapshots from manifests, for tests.
package offlinetest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/offline"
	"github.com/kubemirage/kubemirage/internal/offline/load"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// Objects returns those of some manifests, as a cluster would store them.
func Objects(t *testing.T, manifests string) (objects []offline.Object) {
	t.Helper()
	checked, _, err := load.Manifests("default", nil, load.File{Name: "manifests", Content: []byte(manifests)})
	require.NoError(t, err)
	for _, m := range checked {
		objects = append(objects, offline.Object{Kind: m.Kind, Unstructured: &m.Unstructured})
	}
	return objects
}

// New returns a cluster that holds the manifests, as seen by a user who may read no source in the closed namespaces.
func New(t *testing.T, manifests string, closed ...string) *offline.Snapshot {
	t.Helper()
	s, err := offline.New(offline.Cluster{Live: Empty(closed...)}).With(Objects(t, manifests))
	require.NoError(t, err)
	return s
}

// Empty is a live cluster with no objects, in which the user may read no source in the closed namespaces.
func Empty(closed ...string) offline.Live { return emptyCluster{closed: closed} }

type emptyCluster struct {
	offline.Live
	closed []string
}

func (e emptyCluster) Find(_ input.Kind, query input.Query) ([]*input.Meta, error) {
	if slices.Contains(e.closed, query.Namespace) {
		return nil, errors.New("you may not read " + query.Namespace)
	}
	return nil, nil
}

func (emptyCluster) Shares(string) ([]*v1alpha1.Share, error) { return nil, nil }

// Namespaces is a manifest of each, given as "name" or "name key=value".
func Namespaces(namespaces ...string) (manifests string) {
	for _, namespace := range namespaces {
		name, label, _ := strings.Cut(namespace, " ")
		manifests += fmt.Sprintf("---\n{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s}}}\n", name, strings.Replace(label, "=", ": ", 1))
	}
	return manifests
}

// Core is a manifest of one of Kubernetes' own kinds. Its name is "namespace/name", which more metadata may follow.
func Core(kind, name, fields string) string { return manifest("v1", kind, name, fields) }

// Own is Core for one of our kinds.
func Own(kind, name, spec string) string {
	return manifest(v1alpha1.SchemeGroupVersion.String(), kind, name, "spec: {"+spec+"}")
}

func manifest(apiVersion, kind, name, fields string) string {
	namespace, rest, _ := strings.Cut(name, "/")
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {namespace: %q, name: %s}, %s}\n", apiVersion, kind, namespace, rest, fields)
}
