package registry

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1beta1 "k8s.io/apimachinery/pkg/apis/meta/v1beta1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubemirage/kubemirage/internal/model/weakcache"
)

// fieldHead returns what comes before a protobuf field that is a string or a message of some length.
func fieldHead(number byte, length int) string {
	const lengthDelimited = 2
	return string(binary.AppendUvarint([]byte{number<<3 | lengthDelimited}, uint64(length)))
}

func field(number byte, value string) string { return fieldHead(number, len(value)) + value }

// envelope returns the runtime.Unknown that Kubernetes puts around a message of some length.
func envelope(kind schema.GroupVersionKind, length int) (before, after string) {
	typeMeta := field(1, kind.GroupVersion().String()) + field(2, kind.Kind)
	return "k8s\x00" + field(1, typeMeta) + fieldHead(2, length), field(3, "") + field(4, "")
}

func marshalMessage(message interface{ Marshal() ([]byte, error) }) (string, error) {
	encoded, err := message.Marshal()
	return string(encoded), err
}

// decodedMetadata is keyed by the address of a MetadataJSON. It saves decoding that for each reader and each namespace.
var decodedMetadata weakcache.Cache[*string, decoded]

type decoded struct {
	metav1.ObjectMeta
	isValid bool
}

// metadataMessage returns an object's PartialObjectMetadata.
func metadataMessage(ctx context.Context, object *Encoded) (string, error) {
	marshal := func(meta metav1.ObjectMeta) (string, error) {
		meta.Name, meta.Namespace, meta.UID = object.Name, object.Namespace, object.UID
		meta.ResourceVersion, meta.CreationTimestamp = object.ResourceVersion, object.Created
		return marshalMessage(&metav1.PartialObjectMetadata{ObjectMeta: meta})
	}
	if len(object.MetadataJSON) == 0 {
		return marshal(metav1.ObjectMeta{})
	}
	// The object's own members follow one that means nothing, since each begins with a comma.
	members := text{head: `{"":0`, metadata: object.MetadataJSON, tail: "}"}
	return inTurn(ctx, turnsFor(members), func() (string, error) {
		shared := decodedMetadata.Get(&object.MetadataJSON[0], func() *decoded {
			d := &decoded{}
			d.isValid = json.Unmarshal(members.join(), &d.ObjectMeta) == nil
			return d
		})
		if !shared.isValid {
			return "", errors.New("the metadata of an object is not valid JSON") // the decoder's error could quote it
		}
		return marshal(shared.ObjectMeta)
	})
}

// writeMetadataList writes a PartialObjectMetadataList. That begins with its length, so each item is
// converted twice, rather than held.
func writeMetadataList(r *response, kind schema.GroupVersionKind, meta metav1.ListMeta, page Page) error {
	metaField, itemField := byte(1), byte(2)
	if kind.GroupVersion() == metav1beta1.SchemeGroupVersion {
		metaField, itemField = 2, 1
	}
	head, err := marshalMessage(&meta)
	if err != nil {
		return err
	}
	head = field(metaField, head)

	length, largest := len(head), 0
	err = eachItem(r, page, func(_ int, object *Encoded) error {
		message, err := metadataMessage(r.ctx, object)
		length, largest = length+len(fieldHead(itemField, len(message)))+len(message), max(largest, len(message))
		return err
	})
	if err != nil {
		return err
	}
	return holding(r.ctx, largest, func() error {
		before, after := envelope(kind, length)
		r.write(before + head)
		err := eachItem(r, page, func(_ int, object *Encoded) error {
			message, err := metadataMessage(r.ctx, object)
			if err == nil {
				r.write(fieldHead(itemField, len(message)))
				r.write(message)
			}
			return err
		})
		if err == nil {
			r.write(after)
		}
		return err
	})
}

func statusMessage(status *metav1.Status) (text, error) {
	message, err := marshalMessage(status)
	return text{head: message}.within(envelope(status.GroupVersionKind(), len(message))), err
}

// eventMessage returns the WatchEvent around an object.
func eventMessage(kind watch.EventType, object text) text {
	raw := fieldHead(1, object.size())
	return object.within(field(1, string(kind))+fieldHead(2, len(raw)+object.size())+raw, "")
}

// lengthPrefix separates the messages of a watch.
func lengthPrefix(message text) string {
	return string(binary.BigEndian.AppendUint32(nil, uint32(message.size())))
}
