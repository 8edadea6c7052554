// Package manifest says what a copy must be, and how a stored object differs from that. It is pure.
package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// FieldManager owns the fields of copies. It is part of their stored format.
const FieldManager = "kubemirage"

// Manifest is one copy as it must be.
type Manifest struct {
	kind            input.Kind
	namespace, name string
	labels          map[string]string
	annotations     map[string]string
	// owner is nil for a copy that is to outlive its definition, or whose definition is not stored.
	owner *metav1.OwnerReference
	// content is the object without apiVersion, kind and metadata, as decoded JSON.
	content map[string]any
}

// New makes the manifest of a definition's copy. Its error names a fault of the definition or its
// result, and shows no value. consent is the copy's record of that, or empty.
func New(spec *resolve.Definition, kind input.Kind, namespace string, result *resolve.Result, consent string) (*Manifest, error) {
	content, err := contentOf(result, kind, spec.Copy.Into)
	if err != nil {
		return nil, err
	}
	m := &Manifest{
		kind: kind, namespace: namespace, name: spec.Copy.Name, content: content,
		labels:      map[string]string{},
		annotations: spec.Mark().Annotations(namespace, spec.Copy.Name),
	}
	maps.Copy(m.labels, result.Labels)
	m.labels[v1alpha1.LabelManagedBy] = v1alpha1.ManagedBy
	maps.Copy(m.annotations, result.Annotations())
	m.annotations[v1alpha1.AnnotationCopyHash] = result.Hash()
	m.annotations = withMarks(m.annotations, map[string]string{v1alpha1.AnnotationCopyConsent: consent})
	if spec.DeletionPolicy() == v1alpha1.DeletionDelete && spec.Translation == nil {
		m.owner = &metav1.OwnerReference{APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: spec.Kind, Name: spec.Name, UID: spec.UID}
	}
	return m, nil
}

// Content is the object without apiVersion, kind and metadata, as decoded JSON. It must not be modified.
func (m *Manifest) Content() map[string]any { return m.content }

// Annotation returns the value that the copy is to have, or nothing.
func (m *Manifest) Annotation(key string) string { return m.annotations[key] }

// roomForMarks is kept free for the short marks that are patched on later.
const roomForMarks = 512

// withMarks removes the marks whose value is empty. It leaves a long one out if it would make the copy invalid.
func withMarks(annotations, marks map[string]string) map[string]string {
	all, size := maps.Clone(annotations), roomForMarks
	maps.DeleteFunc(all, func(key, _ string) bool { _, isMark := marks[key]; return isMark })
	for key, value := range all {
		size += len(key) + len(value)
	}
	for key, value := range marks {
		if value != "" && (len(value) < roomForMarks/8 || size+len(key)+len(value) <= validation.TotalAnnotationSizeLimitB) {
			all[key] = value
		}
	}
	return all
}

// Base is the state of an object that a write depends on. The zero Base is that there is no object.
type Base struct {
	UID             types.UID
	ResourceVersion string
}

// noObject is a resourceVersion that no object has. An apply that creates ignores it and one that
// updates fails with a conflict, which is the only way to say "create" in a server-side apply.
const noObject = "1"

// Apply returns the body of a server-side apply that fails unless the object is still as in base.
// marks are further annotations.
func (m *Manifest) Apply(base Base, marks map[string]string) ([]byte, error) {
	if base == (Base{}) {
		base.ResourceVersion = noObject
	}
	return m.encode(base, marks)
}

// Create returns the body of a request to create the copy.
func (m *Manifest) Create() ([]byte, error) { return m.encode(Base{}, nil) }

func (m *Manifest) encode(base Base, marks map[string]string) ([]byte, error) {
	meta := metav1.ObjectMeta{
		Namespace: m.namespace, Name: m.name, UID: base.UID, ResourceVersion: base.ResourceVersion,
		Labels: m.labels, Annotations: withMarks(m.annotations, marks),
	}
	if m.owner != nil {
		meta.OwnerReferences = []metav1.OwnerReference{*m.owner}
	}
	object := map[string]any{"apiVersion": m.kind.GroupVersion().String(), "kind": m.kind.Kind, "metadata": &meta}
	maps.Copy(object, m.content)
	body, err := json.Marshal(object)
	return escapeForYAML(body), err
}

// escapeForYAML keeps text byte for byte: kube-apiserver reads an apply as YAML, which refuses or folds
// some characters that JSON leaves unescaped.
func escapeForYAML(body []byte) []byte {
	unsafe := func(r rune) bool { return r >= 0x7f && r <= 0x9f || r == 0xfeff || r == 0xfffe || r == 0xffff }
	text := string(body)
	if !strings.ContainsFunc(text, unsafe) {
		return body
	}
	escaped := make([]byte, 0, len(body))
	for _, r := range text {
		if unsafe(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}
