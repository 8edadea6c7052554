package registry

import (
	"bytes"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1beta1 "k8s.io/apimachinery/pkg/apis/meta/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/yaml"

	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

var configMaps = Kind{GroupVersionKind: configMapKind, Plural: "virtualconfigmaps"}

// awkward is what JSON, YAML or the code between them could get wrong.
var awkward = []string{
	"", "a", "A-b.c/d_e", " ", "\n", "\r\n", "\t", `"`, `\`, `\"`, `\u0041`, "{", "}", "[", "]", ",", ":", ": ", " #", "- ", "? ", "---", "<<", "&a", "*a", "!", "|", "%", "'", "=",
	"y", "No", "on", "null", "~", "true", "0", "010", "0x1f", "1e3", "1_000", ".inf", "NaN", "12:30", "2026-01-01",
	"\x00", "\x1b", "\x7f", "\u0085", "\u00a0", "é", "\u2028", "\ufeff", "\ufffd", "\uffff", "😀", strings.Repeat("k", 126), strings.Repeat("\u0085", 63), strings.Repeat("long ", 250),
}

// generator makes objects out of awkward strings.
type generator struct{ *rand.Rand }

func (g generator) text() (text string) {
	for range 1 + g.IntN(2)*g.IntN(4) {
		text += awkward[g.IntN(len(awkward))]
	}
	return text
}

func randomMap[V any](g generator, value func() V) map[string]V {
	entries := map[string]V{}
	for range g.IntN(4) {
		entries[g.text()] = value()
	}
	return entries
}

func (g generator) value(depth int) any {
	if depth == 0 {
		return []any{nil, true, -12, 0.5, 1e21, g.text(), g.text(), g.text()}[g.IntN(8)]
	}
	if g.IntN(2) == 0 {
		return randomMap(g, func() any { return g.value(g.IntN(depth)) })
	}
	items := make([]any, g.IntN(4))
	for i := range items {
		items[i] = g.value(g.IntN(depth))
	}
	return items
}

func (g generator) object(t *testing.T, kind Kind) runtime.Object {
	metadata := metav1.ObjectMeta{
		Name: g.text(), Namespace: g.text(), UID: types.UID(g.text()), ResourceVersion: "5", CreationTimestamp: metav1.Unix(g.Int64N(1<<30)+1, 0),
		Labels: randomMap(g, g.text), Annotations: randomMap(g, g.text),
	}
	status := virtual.Status{Definition: virtual.DefinitionReference{Kind: "Projection", Name: "p"}, Hash: g.text()}
	binary := randomMap(g, func() []byte { return []byte(g.text()) })
	switch kind.GroupVersionKind {
	case configMapKind:
		return &virtual.VirtualConfigMap{ObjectMeta: metadata, Data: randomMap(g, g.text), BinaryData: binary, Status: status}
	case secretKind:
		return &virtual.VirtualSecret{ObjectMeta: metadata, Data: binary, Type: corev1.SecretType(g.text()), Status: status}
	default:
		return &virtual.VirtualResource{ObjectMeta: metadata, Data: runtime.RawExtension{Raw: toJSON(t, g.value(7))}, Status: status}
	}
}

// inPieces encodes an object, and cuts its JSON at random.
func (g generator) inPieces(t *testing.T, object runtime.Object) *Encoded {
	encoded, err := encode(object)
	require.NoError(t, err)
	for _, pieces := range []*[]string{&encoded.MetadataJSON, &encoded.ContentJSON} {
		rest := []rune(strings.Join(*pieces, ""))
		*pieces = nil
		for len(rest) > 0 {
			n := min(len(rest), g.IntN(40))
			*pieces, rest = append(*pieces, string(rest[:n])), rest[n:]
		}
	}
	return encoded
}

func toJSON(t *testing.T, value any) []byte {
	encoded, err := json.Marshal(value)
	require.NoError(t, err)
	return encoded
}

func as(kind schema.GroupVersionKind, object runtime.Object) runtime.Object {
	object = object.DeepCopyObject()
	object.GetObjectKind().SetGroupVersionKind(kind)
	return object
}

func metadataOf(object runtime.Object, version schema.GroupVersion) *metav1.PartialObjectMetadata {
	partial := meta.AsPartialObjectMetadata(object.DeepCopyObject().(metav1.Object))
	partial.SetGroupVersionKind(version.WithKind(metadataKind))
	return partial
}

func stockSerializer(mediaType string) runtime.SerializerInfo {
	info, _ := runtime.SerializerInfoForMediaType(codecs.SupportedMediaTypes(), mediaType)
	return info
}

func stockEncoding(t *testing.T, encoder runtime.Encoder, object runtime.Object) string {
	encoded, err := runtime.Encode(encoder, object)
	require.NoError(t, err)
	return string(encoded)
}

func stockEvents(t *testing.T, mediaType string, events ...watch.Event) string {
	var out bytes.Buffer
	info := stockSerializer(mediaType)
	encoder := streaming.NewEncoder(info.StreamSerializer.NewFrameWriter(&out), info.StreamSerializer.Serializer)
	for _, event := range events {
		raw := runtime.RawExtension{Raw: []byte(stockEncoding(t, info.Serializer, event.Object))}
		require.NoError(t, encoder.Encode(&metav1.WatchEvent{Type: string(event.Type), Object: raw}))
	}
	return out.String()
}

// sample is a few objects of one kind, to be read in every form.
type sample struct {
	t       *testing.T
	kind    Kind
	objects []runtime.Object
	served  []runtime.Object
}

var (
	listMeta   = metav1.ListMeta{ResourceVersion: "7", Continue: "more"}
	errTooOld  = apierrors.NewResourceExpired("too old")
	statusKind = schema.GroupVersionKind{Version: "v1", Kind: "Status"}
)

func (s sample) read(path, accept string) string {
	reader := &scripted{objects: s.served, err: errTooOld}
	for _, object := range s.served {
		reader.events = append(reader.events, Event{Type: watch.Added, Object: object})
	}
	client := newClient()
	client.read()
	client.send(s.t.Context(), s.kind, reader, path, accept)
	require.Equal(s.t, http.StatusOK, client.Code, client.Body)
	return client.Body.String()
}

// expectText wants JSON byte for byte, and YAML that decodes to the same.
func (s sample) expectText(path, parameters string, want runtime.Object) {
	stock := stockSerializer(runtime.ContentTypeJSON)
	compact := stockEncoding(s.t, stock.Serializer, want)
	require.Equal(s.t, compact, s.read(path, runtime.ContentTypeJSON+parameters))
	require.Equal(s.t, stockEncoding(s.t, stock.PrettySerializer, want), s.read(path, runtime.ContentTypeJSON+parameters+";pretty=1"))

	written := s.read(path, runtime.ContentTypeYAML+parameters)
	decoded, err := yaml.YAMLToJSONStrict([]byte(written))
	require.NoError(s.t, err, written)
	require.JSONEq(s.t, compact, string(decoded), written)
}

func (s sample) expectEvents(mediaType, parameters string, convert func(runtime.Object) runtime.Object) {
	var events []watch.Event
	for _, object := range s.objects {
		events = append(events, watch.Event{Type: watch.Added, Object: convert(object)})
	}
	events = append(events, watch.Event{Type: watch.Error, Object: as(statusKind, &errTooOld.ErrStatus)})
	require.Equal(s.t, stockEvents(s.t, mediaType, events...), s.read("?watch=true", mediaType+parameters))
}

func (s sample) expectWhole() {
	withKind := func(object runtime.Object) runtime.Object { return as(s.kind.GroupVersionKind, object) }
	list := &metav1.List{ListMeta: listMeta, Items: []runtime.RawExtension{}}
	for _, object := range s.objects {
		if s.kind.Group != virtual.GroupName {
			object = withKind(object)
		}
		list.Items = append(list.Items, runtime.RawExtension{Object: object})
	}
	s.expectText("", "", as(s.kind.GroupVersion().WithKind(s.kind.Kind+"List"), list))
	if len(s.objects) > 0 {
		s.expectText("/a", "", withKind(s.objects[0]))
		s.expectEvents(runtime.ContentTypeJSON, "", withKind)
	}
}

func (s sample) expectMetadata(version schema.GroupVersion) {
	const protobuf = runtime.ContentTypeProtobuf
	one, many := ";g=meta.k8s.io;v="+version.Version+";as="+metadataKind, ";g=meta.k8s.io;v="+version.Version+";as="+metadataListKind
	items := []metav1.PartialObjectMetadata{}
	for _, object := range s.objects {
		items = append(items, *metadataOf(object, version))
	}
	list := as(version.WithKind(metadataListKind), &metav1.PartialObjectMetadataList{ListMeta: listMeta, Items: items})
	s.expectText("", many, list)
	if version == metav1beta1.SchemeGroupVersion {
		list = as(version.WithKind(metadataListKind), &metav1beta1.PartialObjectMetadataList{ListMeta: listMeta, Items: items})
	}
	// The order of a message's fields means nothing, so this one is decoded and encoded again.
	stock, decoded := stockSerializer(protobuf).Serializer, reflect.New(reflect.TypeOf(list).Elem()).Interface().(runtime.Object)
	require.NoError(s.t, runtime.DecodeInto(stock, []byte(s.read("", protobuf+many)), decoded))
	require.Equal(s.t, stockEncoding(s.t, stock, list), stockEncoding(s.t, stock, as(version.WithKind(metadataListKind), decoded)))
	if len(items) == 0 {
		return
	}
	s.expectText("/a", one, &items[0])
	require.Equal(s.t, stockEncoding(s.t, stock, &items[0]), s.read("/a", protobuf+one))
	for _, mediaType := range []string{runtime.ContentTypeJSON, protobuf} {
		s.expectEvents(mediaType, one, func(object runtime.Object) runtime.Object { return metadataOf(object, version) })
	}
}

// expectTable takes the cells as they come: other tests check them.
func (s sample) expectTable(include metav1.IncludeObjectPolicy) {
	path := "?includeObject=" + string(include)
	var table metav1.Table
	require.NoError(s.t, json.Unmarshal([]byte(s.read(path, runtime.ContentTypeJSON+asTable)), &table))
	require.Len(s.t, table.Rows, len(s.objects))
	table.ListMeta = listMeta
	for i, object := range s.objects {
		require.Len(s.t, table.Rows[i].Cells, len(table.ColumnDefinitions))
		require.Equal(s.t, object.(metav1.Object).GetName(), table.Rows[i].Cells[0])
		table.Rows[i].Object = runtime.RawExtension{Object: map[metav1.IncludeObjectPolicy]runtime.Object{
			metav1.IncludeObject: as(s.kind.GroupVersionKind, object), metav1.IncludeMetadata: metadataOf(object, metav1.SchemeGroupVersion),
		}[include]}
	}
	s.expectText(path, asTable, as(metav1.SchemeGroupVersion.WithKind(tableKind), &table))
	if len(s.objects) > 0 {
		table.ListMeta, table.Rows = metav1.ListMeta{ResourceVersion: "5"}, table.Rows[:1]
		s.expectText("/a"+path, asTable, &table)
	}
}

const (
	asTable        = ";g=meta.k8s.io;v=v1;as=Table"
	asMetadata     = ";g=meta.k8s.io;v=v1;as=PartialObjectMetadata"
	asMetadataList = asMetadata + "List"
)

func TestEveryFormIsWhatTheStockEncodersGive(t *testing.T) {
	for seed := range uint64(120) {
		g := generator{rand.New(rand.NewPCG(seed, 0))}
		s := sample{t: t, kind: []Kind{configMaps, secrets, databases}[seed%3]}
		for range g.IntN(4) {
			object := g.object(t, s.kind)
			s.objects, s.served = append(s.objects, object), append(s.served, g.inPieces(t, object))
		}
		s.expectWhole()
		s.expectMetadata(metav1.SchemeGroupVersion)
		s.expectMetadata(metav1beta1.SchemeGroupVersion)
		for _, include := range []metav1.IncludeObjectPolicy{metav1.IncludeNone, metav1.IncludeMetadata, metav1.IncludeObject} {
			s.expectTable(include)
		}
	}
}

func TestDataThatIsNestedDeeply(t *testing.T) {
	objects := []runtime.Object{database("main", strings.Repeat(`{"a":[`, 200)+strings.Repeat("]}", 200))}
	sample{t: t, kind: databases, objects: objects, served: objects}.expectWhole()
}

func TestAReaderMayGiveAnyMetadata(t *testing.T) {
	owned := database("main", `{}`)
	owned.Generation, owned.Finalizers, owned.OwnerReferences = 3, []string{"a"}, []metav1.OwnerReference{{Name: "owner"}}
	nameless := &virtual.VirtualResource{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"a": "b"}}, Data: owned.Data}
	for _, want := range []*virtual.VirtualResource{owned, nameless} {
		var got virtual.VirtualResource
		require.NoError(t, json.Unmarshal([]byte(sample{t: t, kind: databases, served: []runtime.Object{want}}.read("/a", "")), &got))
		assert.Equal(t, as(databases.GroupVersionKind, want), &got)
	}
}

func TestFormsThatAreRefused(t *testing.T) {
	for _, test := range []struct {
		path, accept string
		code         int
	}{
		{"", "application/json" + asMetadata, http.StatusNotAcceptable},
		{"/a", "application/json" + asMetadataList, http.StatusNotAcceptable},
		{"/a/explanation", "application/json" + asTable, http.StatusNotAcceptable},
		{"?watch=true", "application/yaml", http.StatusNotAcceptable},
		{"?includeObject=All", "application/json" + asTable, http.StatusBadRequest},
	} {
		assert.Equal(t, test.code, do(t, databases, &scripted{}, "GET namespaces/team/databases"+test.path, test.accept).code, test)
	}
}

type discard struct{ http.ResponseWriter }

func (discard) Write(p []byte) (int, error)      { return len(p), nil }
func (discard) Flush()                           {}
func (discard) SetWriteDeadline(time.Time) error { return nil }

func BenchmarkTenThousandObjects(b *testing.B) {
	object := &Encoded{
		Name: "app", Namespace: "team-1234", UID: "6ba7b810-9dad-51d1-80b4-00c04fd430c8", ResourceVersion: "332041393326771929", Created: metav1.Now(),
		MetadataJSON: []string{`,"labels":{"tier":"app"}`}, ContentJSON: []string{`"data":{"a":"` + strings.Repeat("x", 1000) + `"},`, `"status":{}`},
	}
	var (
		objects []runtime.Object
		events  []Event
	)
	for range 10_000 {
		objects, events = append(objects, object), append(events, Event{Type: watch.Added, Object: object, More: true})
	}
	for _, form := range []struct{ name, path, accept string }{
		{"list", "", ""},
		{"watch", "?watch=true", ""},
		{"table", "", runtime.ContentTypeJSON + asTable},
		{"protobuf", "", runtime.ContentTypeProtobuf + asMetadataList},
		{"yaml", "", runtime.ContentTypeYAML},
		{"pretty", "?pretty=true", ""},
	} {
		b.Run(form.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				serve(b.Context(), discard{newClient()}, configMaps, &scripted{objects: objects, events: events, err: io.EOF}, form.path, form.accept)
			}
		})
	}
}
