package demand

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/kubemirage/kubemirage/internal/model/consumer"
)

func TestOnlyReferencesAreKept(t *testing.T) {
	deployment := &appsv1.Deployment{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
metadata: {namespace: team, name: web, labels: {a: b}, annotations: {last-applied: password}}
spec:
  template:
    metadata: {annotations: {checksum: abc, restart.kubemirage.dev/secret.db: then}}
    spec: {containers: [{env: [{value: password}], envFrom: [{secretRef: {name: db}}]}]}`), deployment))
	kind, _ := consumer.Find(appsv1.SchemeGroupVersion.WithKind("Deployment"))
	assert.Equal(t, &record{
		namespace:  "team",
		references: []consumer.Reference{{Kind: "Secret", Name: "db"}},
	}, newRecord(kind, deployment))
}

func TestEachBuiltInKindIsListedAndWatchedAsItsGoType(t *testing.T) {
	for _, kind := range consumer.Kinds {
		if kind.IsCRD() {
			continue
		}
		t.Run(kind.Resource, func(t *testing.T) {
			prefix := "/apis"
			if kind.Group == "" {
				prefix = "/api"
			}
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				assert.Equal(t, path.Join(prefix, kind.Group, kind.Version, "namespaces/team", kind.Resource), r.URL.Path)
				answer := `{"apiVersion": %q, "kind": "%sList", "items": [{}]}`
				if r.URL.Query().Has("watch") {
					answer = `{"type": "ADDED", "object": {"apiVersion": %q, "kind": %q}}`
				}
				w.Header().Set("Content-Type", "application/json")
				fmt.Fprintf(w, answer, kind.GroupVersion(), kind.Kind.Kind)
			}))
			defer server.Close()
			requests := TypedListWatch(kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL}), kind, "team", fields.Everything())

			list, err := requests.ListWithContext(t.Context(), metav1.ListOptions{})
			require.NoError(t, err)
			items, err := meta.ExtractList(list)
			require.NoError(t, err)
			assert.IsType(t, kind.Example, items[0])

			watch, err := requests.WatchWithContext(t.Context(), metav1.ListOptions{})
			require.NoError(t, err)
			defer watch.Stop()
			assert.IsType(t, kind.Example, (<-watch.ResultChan()).Object)
		})
	}
}
