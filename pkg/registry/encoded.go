package registry

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

// Encoded is a virtual object whose JSON is ready, so that any number of clients are served from one copy.
// The JSON is compact, and comes in pieces that are written one after another. No piece ends within a character.
type Encoded struct {
	// These differ between objects that share their pieces, and so are encoded for each client.
	Name, Namespace string
	UID             types.UID
	ResourceVersion string
	Created         metav1.Time

	// MetadataJSON is the other members of metadata, each after a comma: `,"labels":{"a":"b"}`. It must never be modified.
	MetadataJSON []string
	// ContentJSON is the members after metadata: `"data":{},"status":{}`.
	ContentJSON []string

	// A table shows these. Keys is the number of keys in data and binaryData.
	Keys   int
	Type   corev1.SecretType
	Status virtual.Status

	endsInitialEvents bool
}

// GetObjectKind returns no kind: an object has the one that it is served as.
func (*Encoded) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object.
func (e *Encoded) DeepCopyObject() runtime.Object {
	out := *e
	out.MetadataJSON, out.ContentJSON, out.Status = slices.Clone(e.MetadataJSON), slices.Clone(e.ContentJSON), *e.Status.DeepCopy()
	return &out
}

// encode brings whatever a Reader gives into the one shape that responses are written from.
func encode(object runtime.Object) (*Encoded, error) {
	switch o := object.(type) {
	case *Encoded:
		return o, nil
	case *virtual.VirtualConfigMap:
		content := virtual.VirtualConfigMap{Data: o.Data, BinaryData: o.BinaryData, Status: o.Status}
		return Encoded{Keys: len(o.Data) + len(o.BinaryData), Status: o.Status}.with(o.ObjectMeta, content)
	case *virtual.VirtualSecret:
		content := virtual.VirtualSecret{Data: o.Data, Type: o.Type, Status: o.Status}
		return Encoded{Keys: len(o.Data), Type: o.Type, Status: o.Status}.with(o.ObjectMeta, content)
	case *virtual.VirtualResource:
		return Encoded{Status: o.Status}.with(o.ObjectMeta, virtual.VirtualResource{Data: o.Data, Status: o.Status})
	case *virtual.Explanation:
		content := *o
		content.TypeMeta, content.ObjectMeta = metav1.TypeMeta{}, metav1.ObjectMeta{}
		return Encoded{}.with(o.ObjectMeta, content)
	default:
		return nil, fmt.Errorf("%T is not a virtual object", object)
	}
}

// with adds metadata, and the members of content, which is an object with no kind and no metadata.
func (e Encoded) with(meta metav1.ObjectMeta, content any) (*Encoded, error) {
	e.Name, e.Namespace, e.UID, e.ResourceVersion, e.Created = meta.Name, meta.Namespace, meta.UID, meta.ResourceVersion, meta.CreationTimestamp
	meta.Name, meta.Namespace, meta.UID, meta.ResourceVersion, meta.CreationTimestamp = "", "", "", "", metav1.Time{}
	e.endsInitialEvents = meta.Annotations[metav1.InitialEventsAnnotationKey] == "true"

	members, err := marshal(meta)
	if err != nil {
		return nil, err
	}
	if members != "{}" {
		e.MetadataJSON = []string{",", members[1 : len(members)-1]}
	}
	members, err = marshal(content)
	if err != nil {
		return nil, err
	}
	e.ContentJSON = []string{members[len(`{"metadata":{},`) : len(members)-1]}
	return &e, nil
}

// whole returns the object's JSON. typeMembers is empty, or from typeJSON.
func (e *Encoded) whole(typeMembers string) text {
	t := e.metadata(typeMembers)
	if len(e.ContentJSON) > 0 {
		t.middle, t.content = "},", e.ContentJSON
	}
	return t
}

// metadata returns the JSON of the object without its content. It is written by hand, since
// encoding/json would take longer than all else that an item of a list needs.
func (e *Encoded) metadata(typeMembers string) text {
	head := append(make([]byte, 0, 512), '{')
	head = append(append(head, typeMembers...), `"metadata":{`...)
	empty := len(head)
	head = appendMember(head, `"name":`, e.Name)
	head = appendMember(head, `"namespace":`, e.Namespace)
	head = appendMember(head, `"uid":`, string(e.UID))
	head = appendMember(head, `"resourceVersion":`, e.ResourceVersion)
	if !e.Created.IsZero() {
		head = append(e.Created.UTC().AppendFormat(append(head, `"creationTimestamp":"`...), time.RFC3339), `",`...)
	}
	if len(head) > empty {
		head = head[:len(head)-len(",")]
	} else if len(e.MetadataJSON) > 0 {
		head = append(head, `"name":""`...) // for the comma to follow
	}
	return text{head: string(head), metadata: e.MetadataJSON, middle: "}", tail: "}"}
}

// appendMember adds a member and a comma, unless the value is empty.
func appendMember(out []byte, key, value string) []byte {
	if value == "" {
		return out
	}
	out = append(out, key...)
	for _, c := range []byte(value) {
		if (c < 'a' || c > 'z') && (c < '-' || c > '9') {
			quoted, _ := json.Marshal(value) // a string always encodes
			return append(append(out, quoted...), ',')
		}
	}
	return append(append(append(out, '"'), value...), `",`...)
}

// typeJSON returns the members that begin an object. The name of a kind or a group needs no escaping.
func typeJSON(kind schema.GroupVersionKind) string {
	return `"kind":"` + kind.Kind + `","apiVersion":"` + kind.GroupVersion().String() + `",`
}

func marshal(value any) (string, error) {
	encoded, err := json.Marshal(value)
	return string(encoded), err
}
