package resolve

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/internal/document"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/resolve/access"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

// Result is a virtual object without its namespace. It is immutable, and namespaces share it.
type Result struct {
	Labels, Annotations map[string]string
	// Type is set for a VirtualSecret.
	Type corev1.SecretType
	// Fingerprint covers all that a reader sees, and the definition's UID. It is keyed, and equal on all replicas.
	Fingerprint uint64
	// Size is the bytes of content, labels and annotations.
	Size int
	// Searched says that a source is a search, here or anywhere up a chain. No reader sees it, so
	// Fingerprint does not cover it.
	Searched bool

	definition *Definition
	kind       *kinds.Kind
	status     virtual.Status
	consents   []consent

	// A VirtualConfigMap has text and binary, a VirtualSecret binary, and any other kind json.
	text   map[string]string
	binary map[string][]byte
	json   []byte

	// These are for a chain. secrecy is nil unless the kind is secret.
	serial  uint64
	content func() *document.Value
	secrecy *access.Secrecy
}

// Name is the virtual object's name.
func (r *Result) Name() string { return r.definition.VirtualName }

// uidSpace is the name space of virtual objects' UIDs. Changing it would change them all.
var uidSpace = uuid.NewSHA1(uuid.NameSpaceDNS, []byte(virtual.GroupName))

// Meta returns the object's metadata in a namespace, without a resourceVersion.
func (r *Result) Meta(namespace *input.Namespace) metav1.ObjectMeta {
	d := r.definition
	identity := strings.Join([]string{string(d.UID), string(namespace.UID), r.kind.Plural, r.kind.Group, d.VirtualName}, "/")
	created := d.Created
	if namespace.Created.After(created) {
		created = namespace.Created
	}
	return metav1.ObjectMeta{
		Name:              d.VirtualName,
		Namespace:         namespace.Name,
		UID:               types.UID(uuid.NewSHA1(uidSpace, []byte(identity)).String()),
		CreationTimestamp: metav1.NewTime(created),
		Labels:            r.Labels,
		Annotations:       r.Annotations,
	}
}

// Object returns a *VirtualConfigMap, a *VirtualSecret, or for any other kind a *VirtualResource,
// with no TypeMeta. It shares the result's maps and bytes, so it must not be modified.
func (r *Result) Object(meta metav1.ObjectMeta) runtime.Object {
	switch r.kind {
	case kinds.ConfigMap:
		return &virtual.VirtualConfigMap{ObjectMeta: meta, Data: r.text, BinaryData: r.binary, Status: r.status}
	case kinds.Secret:
		return &virtual.VirtualSecret{ObjectMeta: meta, Data: r.binary, Type: r.Type, Status: r.status}
	}
	return &virtual.VirtualResource{ObjectMeta: meta, Data: runtime.RawExtension{Raw: r.json}, Status: r.status}
}

// asSource leaves the status out: a share of the object does not cover the names of its sources.
func (r *Result) asSource(kind input.Kind, namespace string) *input.Object {
	return &input.Object{
		Meta:        &input.Meta{Namespace: namespace, Name: r.Name(), Labels: r.Labels},
		Kind:        kind,
		Serial:      r.serial,
		Annotations: r.Annotations,
		HasData:     true,
		Content:     r.content(),
		Type:        r.Type,
	}
}

// sign sets status.hash and Fingerprint. Both are bound to the definition, or a tenant could have a
// guess hashed under the same key by a definition of their own.
func (r *Result) sign(key []byte) {
	d := r.definition
	content := digest{hmac.New(sha256.New, key)}
	content.add("content", string(d.UID), d.Kind, d.Namespace, d.Name, string(r.Type))
	addSorted(content, r.text, func(value string) { content.add(value) })
	addSorted(content, r.binary, content.addBytes)
	content.addBytes(r.json)
	r.status.Hash = hex.EncodeToString(content.Sum(nil)[:16])

	whole := digest{hmac.New(sha256.New, key)}
	whole.add("object", r.status.Hash, r.kind.Group, r.kind.Kind, r.kind.Plural, d.VirtualName, strconv.FormatBool(r.status.Stale))
	addSorted(whole, r.Labels, func(value string) { whole.add(value) })
	addSorted(whole, r.Annotations, func(value string) { whole.add(value) })
	for _, source := range r.status.Sources {
		whole.add(source.Cluster, source.Group, source.Kind, source.Namespace, source.Name)
	}
	r.Fingerprint = binary.BigEndian.Uint64(whole.Sum(nil))
}

// digest puts each length before its bytes, so that different inputs never run together alike.
type digest struct{ hash.Hash }

func (d digest) addLength(length int) { d.Write(binary.AppendUvarint(nil, uint64(length))) }

func (d digest) add(texts ...string) {
	for _, text := range texts {
		d.addLength(len(text))
		_, _ = io.WriteString(d.Hash, text) // A hash never fails.
	}
}

func (d digest) addBytes(value []byte) {
	d.addLength(len(value))
	d.Write(value)
}

func addSorted[V any](d digest, entries map[string]V, addValue func(V)) {
	d.addLength(len(entries))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		d.add(key)
		addValue(entries[key])
	}
}
