package registry

import (
	"bytes"
	"errors"
	"io"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
)

// codecs write an object with the TypeMeta that it has. Their scheme is empty, since one Go type
// stands for any number of kinds.
var codecs = withEventFramer(serializer.NewCodecFactory(runtime.NewScheme(), serializer.WithStreamingCollectionEncodingToJSON()).WithoutConversion())

type codecSet struct {
	runtime.NegotiatedSerializer
	mediaTypes []runtime.SerializerInfo
}

func (c codecSet) SupportedMediaTypes() []runtime.SerializerInfo { return c.mediaTypes }

func withEventFramer(base runtime.NegotiatedSerializer) runtime.NegotiatedSerializer {
	mediaTypes := slices.Clone(base.SupportedMediaTypes())
	for i, info := range mediaTypes {
		if info.MediaType == runtime.ContentTypeJSON {
			stream := *info.StreamSerializer
			stream.Serializer = eventFramer{stream.Serializer}
			mediaTypes[i].StreamSerializer = &stream
		}
	}
	return codecSet{base, mediaTypes}
}

// eventFramer writes a watch event around an object that is JSON already. encoding/json would parse
// the object again, which costs several times as much as encoding it did.
type eventFramer struct{ runtime.Serializer }

func (f eventFramer) Encode(object runtime.Object, w io.Writer) error {
	event, is := object.(*metav1.WatchEvent)
	if !is || bytes.IndexByte(event.Object.Raw, '\n') != len(event.Object.Raw)-1 {
		// An indented object goes this way too, to be compacted: clients expect one event on each line.
		return f.Serializer.Encode(object, w)
	}
	_, err := w.Write(slices.Concat([]byte(`{"type":"`+event.Type+`","object":`), bytes.TrimSpace(event.Object.Raw), []byte("}\n")))
	return err
}

// textSerializers leave protobuf to PartialObjectMetadata and Status. Virtual objects have no
// protobuf form, and a client that prefers it gets its next choice.
func textSerializers() []runtime.SerializerInfo {
	return slices.DeleteFunc(slices.Clone(codecs.SupportedMediaTypes()), func(info runtime.SerializerInfo) bool {
		return !info.EncodesAsText
	})
}

// noConversion converts nothing, since all versions of a kind serve the same objects.
type noConversion struct{}

func (noConversion) Convert(_, _, _ any) error {
	return errors.New("virtual objects are never converted")
}

func (noConversion) ConvertToVersion(in runtime.Object, _ runtime.GroupVersioner) (runtime.Object, error) {
	return in, nil
}

func (noConversion) ConvertFieldLabel(_ schema.GroupVersionKind, label, value string) (string, string, error) {
	return label, value, nil
}

// list is the list of any virtual kind. The streaming encoder needs exactly these fields and tags.
type list struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []runtime.Object `json:"items"`
}

func (l *list) DeepCopyObject() runtime.Object {
	out := &list{TypeMeta: l.TypeMeta, ListMeta: *l.ListMeta.DeepCopy(), Items: make([]runtime.Object, len(l.Items))}
	for i, item := range l.Items {
		out.Items[i] = item.DeepCopyObject()
	}
	return out
}
