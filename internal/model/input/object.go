package input

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kubemirage/kubemirage/internal/document"
)

// Object is one state of one object, unfiltered. Definitions see it only through package access.
type Object struct {
	Meta *Meta
	Kind Kind
	// Serial is unique to this Object. Cache keys hold it instead of a pointer, which would keep the content
	// in memory.
	Serial uint64

	// Annotations are all but the last-applied configurations.
	Annotations map[string]string
	Owners      []metav1.OwnerReference
	// OtherMetadata is metadata without name, namespace, labels, annotations and managedFields.
	OtherMetadata []document.Member

	// HasData says that Content is the data of a ConfigMap, Secret or virtual object. Otherwise it is
	// the object's top-level fields without apiVersion, kind and metadata.
	HasData bool
	Content *document.Value
	// Type is set for Secrets, real or virtual.
	Type corev1.SecretType
	// TooDeep says that the object nests past the limit, so that Content is empty.
	TooDeep bool
	// Weight is that of all the object's values.
	Weight int
}

// Memory is about the bytes that the object takes.
func (o *Object) Memory() int {
	const fixed, owner = 600, 200
	return fixed + owner*len(o.Owners) + o.Content.Memory() + document.NewMap(o.OtherMetadata).Memory() +
		document.MapMemory(o.Annotations) + o.Meta.Memory()
}

var serials atomic.Uint64

// NextSerial returns a number that this process has not used before.
func NextSerial() uint64 { return serials.Add(1) }

// Decode reads an object's JSON. It keeps no reference to raw, and its error shows none of it.
func Decode(kind Kind, raw []byte) (*Object, error) {
	object, err := decode(kind, raw)
	if err != nil {
		return nil, fmt.Errorf("the JSON is not a well-formed %s", kind.Kind)
	}
	return object, nil
}

func decode(kind Kind, raw []byte) (*Object, error) {
	object := &Object{Kind: kind, Serial: NextSerial(), HasData: true}
	var metadata metav1.ObjectMeta
	switch kind.GroupKind() {
	case ConfigMaps.GroupKind():
		var configMap corev1.ConfigMap
		if err := json.Unmarshal(raw, &configMap); err != nil {
			return nil, err
		}
		metadata, object.Content = configMap.ObjectMeta, document.FromData(configMap.Data, configMap.BinaryData)
	case Secrets.GroupKind():
		var secret corev1.Secret
		if err := json.Unmarshal(raw, &secret); err != nil {
			return nil, err
		}
		metadata, object.Content = secret.ObjectMeta, document.FromSecretData(secret.Data)
		object.Type = cmp.Or(secret.Type, corev1.SecretTypeOpaque)
	default:
		var partial metav1.PartialObjectMetadata
		if err := json.Unmarshal(raw, &partial); err != nil {
			return nil, err
		}
		metadata, object.HasData = partial.ObjectMeta, false
		if err := object.setFields(raw); err != nil {
			return nil, err
		}
	}
	if metadata.Name == "" {
		return nil, errors.New("no name")
	}
	return object, object.setMetadata(metadata)
}

func (o *Object) setFields(raw []byte) error {
	var fields map[string]any
	if err := json.Unmarshal(raw, &fields); err != nil {
		return err
	}
	delete(fields, "apiVersion")
	delete(fields, "kind")
	delete(fields, "metadata")
	var err error
	if o.Content, err = document.FromGo(fields); err != nil {
		// Only depth can fail here. An error would reveal the object to a definition that may not read it.
		o.Content, o.TooDeep = document.NewMap(nil), true
	}
	return nil
}

func (o *Object) setMetadata(metadata metav1.ObjectMeta) error {
	o.Meta = NewMeta(&metadata)
	o.Annotations = withoutLastApplied(metadata.Annotations)
	o.Owners = metadata.OwnerReferences

	metadata.Name, metadata.Namespace = "", ""
	metadata.Labels, metadata.Annotations, metadata.ManagedFields = nil, nil, nil
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&metadata)
	if err != nil {
		return err
	}
	other, err := document.FromGo(fields)
	if err != nil {
		return err
	}
	o.OtherMetadata = other.Members()
	o.Weight = o.Content.Weight() + other.Weight() + len(o.Meta.Labels) + document.FromData(o.Annotations, nil).Weight()
	return nil
}

// withoutLastApplied drops the annotations in which deployment tools keep a copy of the whole object.
func withoutLastApplied(annotations map[string]string) map[string]string {
	kept := maps.Clone(annotations)
	maps.DeleteFunc(kept, func(key, _ string) bool {
		return strings.Contains(key, "last-applied") ||
			strings.HasPrefix(key, "kapp.k14s.io/original") ||
			key == "objectset.rio.cattle.io/applied"
	})
	return kept
}
