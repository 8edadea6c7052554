package registry

import (
	"context"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"
	"k8s.io/apiserver/pkg/registry/rest"

	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

const (
	tableKind        = "Table"
	metadataKind     = "PartialObjectMetadata"
	metadataListKind = "PartialObjectMetadataList"
)

var (
	// codecs list the media types, and write statuses.
	codecs = serializer.NewCodecFactory(runtime.NewScheme()).WithoutConversion()

	// The scopes only say what may be asked for. Virtual objects have no protobuf form, and a client
	// that prefers it gets its next choice.
	textTypes        = slices.DeleteFunc(slices.Clone(codecs.SupportedMediaTypes()), func(info runtime.SerializerInfo) bool { return !info.EncodesAsText })
	explanationScope = &handlers.RequestScope{StandardSerializers: textTypes, MetaGroupVersion: metav1.SchemeGroupVersion}
	objectScope      = &handlers.RequestScope{
		StandardSerializers: textTypes, MetaGroupVersion: metav1.SchemeGroupVersion, TableConvertor: rest.NewDefaultTableConvertor(schema.GroupResource{}),
	}
)

// form is how a client wants its objects: whole, as metadata or as a table, and in which media type.
type form struct {
	mediaType string
	pretty    bool
	kind      schema.GroupVersionKind
	// as is empty for whole objects.
	as schema.GroupVersionKind
	// These are from typeJSON, for a whole object and for its metadata.
	objectType, metadataType string

	// These are nil except for a table.
	layout *layout
	table  *metav1.TableOptions
}

func negotiate(r *response, kind Kind) (*form, error) {
	scope, isList := objectScope, r.info.Verb == "list"
	if kind.GroupVersionKind == explanationKind {
		scope = explanationScope
	}
	wanted, info, err := negotiation.NegotiateOutputMediaType(r.req, codecs, scope)
	if err == nil && r.info.Verb == "watch" {
		_, err = negotiation.NegotiateOutputMediaTypeStream(r.req, codecs, scope)
	}
	if err != nil {
		return nil, err
	}
	f := &form{
		mediaType: info.MediaType, pretty: info.Serializer == info.PrettySerializer,
		kind: kind.GroupVersionKind, objectType: typeJSON(kind.GroupVersionKind),
	}
	if wanted.Convert == nil {
		return f, nil
	}
	f.as, f.metadataType = *wanted.Convert, typeJSON(wanted.Convert.GroupVersion().WithKind(metadataKind))
	switch {
	case f.as.Kind == metadataKind && isList:
		return nil, notAcceptable("you requested PartialObjectMetadata, but the requested object is a list")
	case f.as.Kind == metadataListKind && !isList:
		return nil, notAcceptable("you requested PartialObjectMetadataList, but the requested object is not a list")
	case f.as.Kind == tableKind:
		f.table, err = tableOptions(r.req)
		if err != nil {
			return nil, err
		}
		f.layout, err = newLayout(r.ctx, kind)
	}
	return f, err
}

func notAcceptable(message string) error {
	return &errors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusNotAcceptable, Reason: metav1.StatusReasonNotAcceptable, Message: message,
	}}
}

func (f *form) isProtobuf() bool { return f.mediaType == runtime.ContentTypeProtobuf }

// body returns functions that write the body of a get or a list, and end it. Unless that is protobuf, they take JSON.
func (f *form) body(r *response) (write func(string), end func()) {
	r.w.Header().Set("Content-Type", f.mediaType)
	write = r.write
	switch {
	case f.mediaType == runtime.ContentTypeYAML:
		write = (&yamlWriter{out: r.write}).write
	case f.pretty:
		return (&indenter{out: r.write}).write, func() {}
	case f.isProtobuf():
		return write, func() {}
	}
	return write, func() { r.write("\n") }
}

// single returns an object by itself, as a get or a watch event has it.
func (f *form) single(ctx context.Context, object *Encoded) (text, error) {
	switch {
	case f.isProtobuf():
		message, err := metadataMessage(ctx, object)
		before, after := envelope(f.as, len(message))
		return text{head: message}.within(before, after), err
	case f.table != nil:
		head, err := f.listHead(metav1.ListMeta{ResourceVersion: object.ResourceVersion})
		if err != nil {
			return text{}, err
		}
		f.table.NoHeaders = true // only the first event of a watch has them
		row, err := f.row(ctx, object)
		return row.within(head, listTail), err
	case f.as.Empty():
		return object.whole(f.objectType), nil
	default:
		return object.metadata(f.metadataType), nil
	}
}

const listTail = "]}"

// listHead returns the JSON of a list or a table up to its first item.
func (f *form) listHead(meta metav1.ListMeta) (string, error) {
	kind, members := f.as, `"items":[`
	if kind.Empty() {
		kind = f.kind.GroupVersion().WithKind(f.kind.Kind + "List")
	}
	if f.table != nil {
		var headers columns
		if !f.table.NoHeaders {
			headers = f.layout.headers
		}
		definitions, err := marshal(headers)
		if err != nil {
			return "", err
		}
		members = `"columnDefinitions":` + definitions + `,"rows":[`
	}
	metadata, err := marshal(meta)
	return "{" + typeJSON(kind) + `"metadata":` + metadata + "," + members, err
}

// item returns the JSON of an object in a list or a table.
func (f *form) item(ctx context.Context, object *Encoded) (text, error) {
	switch {
	case f.table != nil:
		return f.row(ctx, object)
	case !f.as.Empty():
		return object.metadata(f.metadataType), nil
	case f.kind.Group == virtual.GroupName:
		// Items name their kind in the list of a custom resource, and not in that of a built-in one.
		return object.whole(""), nil
	default:
		return object.whole(f.objectType), nil
	}
}

func (f *form) row(ctx context.Context, object *Encoded) (text, error) {
	cells, err := f.layout.cells(ctx, object)
	if err != nil {
		return text{}, err
	}
	included := text{head: "null"}
	switch {
	case f.table.IncludeObject == metav1.IncludeObject:
		included = object.whole(f.objectType)
	case f.table.IncludeObject != metav1.IncludeNone, object.endsInitialEvents:
		included = object.metadata(f.metadataType)
	}
	return included.within(`{"cells":`+cells+`,"object":`, "}"), nil
}
