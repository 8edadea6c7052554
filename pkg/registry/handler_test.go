package registry

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

var (
	secrets   = Kind{GroupVersionKind: secretKind, Plural: "virtualsecrets"}
	databases = Kind{
		GroupVersionKind: schema.GroupVersionKind{Group: "a.example.com", Version: "v1", Kind: "Database"},
		Plural:           "databases",
		Columns:          []v1alpha1.PrinterColumn{{Name: "Port", Type: "integer", JSONPath: ".data.port"}},
	}
)

// scripted is a Reader and a Stream that gives what it was filled with, and notes what it was asked.
type scripted struct {
	objects []runtime.Object
	events  []Event
	// err answers Watch if there are no events, and otherwise follows them. Without it, the watch then waits.
	err       error
	pageBytes int

	listed  ListOptions
	stopped chan struct{}
}

func (s *scripted) Get(context.Context, string, string) (runtime.Object, error) {
	return s.objects[0], nil
}

func (s *scripted) Explain(context.Context, string, string) (*virtual.Explanation, error) {
	return &virtual.Explanation{Served: true}, nil
}

func (s *scripted) List(_ context.Context, options ListOptions) (Page, error) {
	s.listed = options
	item := func(i int) runtime.Object { return s.objects[i] }
	return Page{Len: len(s.objects), Item: item, Bytes: s.pageBytes, ResourceVersion: "7", Continue: "more"}, nil
}

func (s *scripted) Watch(context.Context, WatchOptions) (Stream, error) {
	if len(s.events) == 0 {
		return nil, s.err
	}
	s.stopped = make(chan struct{})
	return s, nil
}

func (s *scripted) Next(ctx context.Context) (Event, error) {
	if len(s.events) == 0 && s.err == nil {
		<-ctx.Done()
		return Event{}, ctx.Err()
	}
	if len(s.events) == 0 {
		return Event{}, s.err
	}
	event := s.events[0]
	s.events = s.events[1:]
	return event, nil
}

func (s *scripted) Stop() { close(s.stopped) }

func database(name, data string) *virtual.VirtualResource {
	return &virtual.VirtualResource{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name},
		Data:       runtime.RawExtension{Raw: []byte(data)},
		Status:     virtual.Status{Definition: virtual.DefinitionReference{Kind: "Projection", Name: "p"}, Hash: "h"},
	}
}

type answer struct {
	code              int
	contentType, body string
}

// do sends a request such as "GET databases?limit=1", and returns once its handler has.
func do(t *testing.T, kind Kind, reader Reader, line, accept string) answer {
	t.Helper()
	server := httptest.NewServer(withRequestInfo(NewHandler(kind, reader)))
	defer server.Close()
	method, path, _ := strings.Cut(line, " ")
	req, err := http.NewRequestWithContext(t.Context(), method, server.URL+"/apis/"+kind.GroupVersion().String()+"/"+path, nil)
	require.NoError(t, err)
	req.Header.Set("Accept", accept)
	response, err := server.Client().Do(req)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return answer{response.StatusCode, response.Header.Get("Content-Type"), string(body)}
}

func TestRoutes(t *testing.T) {
	const one = "namespaces/team/databases/main"
	for line, want := range map[string]struct {
		code int
		body string
	}{
		"GET " + one:                     {200, `{"kind":"Database","apiVersion":"a.example.com/v1",`},
		"GET " + one + "/explanation":    {200, `{"kind":"Explanation","apiVersion":"virtual.kubemirage.dev/v1alpha1",`},
		"GET databases":                  {200, `{"kind":"DatabaseList","apiVersion":"a.example.com/v1","metadata":{"resourceVersion":"7","continue":"more"},"items":[{"kind":"Database",`},
		"GET databases/main":             {404, "NotFound"},
		"GET " + one + "/status":         {404, "NotFound"},
		"GET " + one + "/explanation/x":  {404, "NotFound"},
		"POST namespaces/team/databases": {405, "read-only"},
		"PATCH " + one:                   {405, "read-only"},
		"DELETE databases":               {405, "read-only"},

		"GET databases?fieldSelector=type%3Da":                             {400, "field label not supported: type"},
		"GET databases?labelSelector=a%3D%3D%3D":                           {400, "BadRequest"},
		"GET databases?labelSelector=" + strings.Repeat("!a,", 3000) + "b": {400, "use fewer terms"},
		"GET databases?continue=a&resourceVersion=12":                      {400, "not allowed when using continue"},
	} {
		got := do(t, databases, &scripted{objects: []runtime.Object{database("main", `{}`)}}, line, "")
		assert.Equal(t, want.code, got.code, line)
		assert.Contains(t, got.body, want.body, line)
	}
}

func TestProtobufIsOnlyForMetadata(t *testing.T) {
	const protobuf = runtime.ContentTypeProtobuf
	for accept, want := range map[string]string{
		protobuf + ",application/json": runtime.ContentTypeJSON,
		"application/yaml":             runtime.ContentTypeYAML,
		protobuf + ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1": protobuf,
	} {
		got := do(t, databases, &scripted{objects: []runtime.Object{database("main", `{}`)}}, "GET databases", accept)
		assert.Equal(t, http.StatusOK, got.code, accept)
		assert.Equal(t, want, got.contentType)
		assert.Contains(t, got.body, "main")
	}
}

func TestSelectorsBecomeALookupAndAMatch(t *testing.T) {
	reader := &scripted{}
	do(t, secrets, reader, "GET virtualsecrets?fieldSelector=metadata.name%3Da,metadata.namespace%3Db", "")
	assert.Equal(t, Selection{Namespace: "b", Name: "a"}, reader.listed.Selection)

	do(t, secrets, reader, "GET namespaces/team/virtualsecrets?fieldSelector=metadata.namespace%3Dother", "")
	assert.Equal(t, "team", reader.listed.Namespace, "only the namespace in the path was authorized")
	assert.False(t, reader.listed.Match(Attributes{Namespace: "team"}))

	do(t, secrets, reader, "GET virtualsecrets?fieldSelector=type%3DOpaque,metadata.name!%3Da&labelSelector=tier", "")
	tier := map[string]string{"tier": "app"}
	assert.True(t, reader.listed.Match(Attributes{Name: "b", Type: "Opaque", Labels: tier}))
	assert.False(t, reader.listed.Match(Attributes{Name: "a", Type: "Opaque", Labels: tier}))
	assert.False(t, reader.listed.Match(Attributes{Name: "b", Type: "Other", Labels: tier}))
	assert.False(t, reader.listed.Match(Attributes{Name: "b", Type: "Opaque"}))
}

func TestWhenAListIsExact(t *testing.T) {
	for query, want := range map[string]bool{
		"resourceVersion=5":                                           false,
		"resourceVersion=0&limit=1":                                   false,
		"resourceVersion=5&limit=1":                                   true,
		"resourceVersion=5&resourceVersionMatch=Exact":                true,
		"resourceVersion=5&limit=1&resourceVersionMatch=NotOlderThan": false,
	} {
		reader := &scripted{}
		require.Equal(t, http.StatusOK, do(t, databases, reader, "GET databases?"+query, "").code, query)
		assert.Equal(t, want, reader.listed.Exact, query)
	}
}

func TestTableOfACustomKind(t *testing.T) {
	reader := &scripted{objects: []runtime.Object{database("a", `{"port":5432}`), database("b", `{}`), database("c", `{"port":1e999}`)}}
	var table metav1.Table
	require.NoError(t, json.Unmarshal([]byte(do(t, databases, reader, "GET databases", "application/json;as=Table;g=meta.k8s.io;v=v1").body), &table))

	var names []string
	for _, column := range table.ColumnDefinitions {
		names = append(names, column.Name)
	}
	assert.Equal(t, []string{"Name", "Port", "Definition", "Sources", "Hash"}, names)
	assert.Equal(t, "more", table.Continue)
	require.Len(t, table.Rows, 3)
	assert.Equal(t, []any{"a", 5432.0, "Projection/p", "<none>", "h"}, table.Rows[0].Cells)
	assert.Equal(t, []any{"b", nil, "Projection/p", "<none>", "h"}, table.Rows[1].Cells)
	assert.Equal(t, []any{"c", nil, "Projection/p", "<none>", "h"}, table.Rows[2].Cells)
}

func TestAnErrorOfTheReaderReachesTheClient(t *testing.T) {
	got := do(t, databases, &scripted{err: apierrors.NewTooManyRequests("still loading", 1)}, "GET databases?watch=true", "")
	assert.Equal(t, http.StatusTooManyRequests, got.code)
	assert.Contains(t, got.body, "still loading")
}
