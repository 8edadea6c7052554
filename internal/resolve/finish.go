package resolve

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubemirage/kubemirage/internal/document"
	"github.com/kubemirage/kubemirage/internal/document/format"
	"github.com/kubemirage/kubemirage/internal/document/merge"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

// finish turns the merged document into a valid object of the virtual kind.
func (b *builder) finish() (*Result, *Failure) {
	result := &Result{definition: b.Definition, kind: b.kind, serial: input.NextSerial(), Searched: b.searched(), consents: b.consents()}
	finishContent := b.finishStructured
	if b.kind == kinds.ConfigMap || b.kind == kinds.Secret {
		finishContent = b.finishText
	}
	if failure := finishContent(result); failure != nil {
		return nil, failure
	}
	if failure := b.checkMetadata(); failure != nil {
		return nil, failure
	}
	result.Size += metadataSize(b.labels) + metadataSize(b.annotations)
	if len(b.labels) > 0 {
		result.Labels = b.labels
	}
	if len(b.annotations) > 0 {
		result.Annotations = b.annotations
	}
	if b.kind.Secret {
		// A copy, since a pointer into the builder would keep every input alive.
		result.secrecy = new(b.secrecy)
		result.secrecy.Compact()
	}
	result.status = virtual.Status{Definition: b.Definition.reference(), Sources: b.sources(), Stale: b.stale}
	result.sign(b.resolver.hashKey)
	return result, nil
}

// searched counts an upstream that a selector then dropped too, since its search had a say in that.
func (b *builder) searched() bool {
	return slices.ContainsFunc(b.plan.sources, func(source *sourcePlan) bool { return isSearch(source.Source) }) ||
		slices.ContainsFunc(b.used.outcomes, func(upstream *Outcome) bool { return upstream.Result.Searched })
}

func (b *builder) sources() []virtual.SourceReference {
	var references []virtual.SourceReference
	listed := map[virtual.SourceReference]bool{}
	for _, source := range b.found {
		for _, member := range source.members {
			if reference := referenceTo(member.View); !listed[reference] {
				listed[reference] = true
				references = append(references, reference)
			}
		}
	}
	return references
}

func (b *builder) finishText(result *Result) *Failure {
	text, err := b.merged.Text()
	if err != nil {
		return b.mergeFailure(err)
	}
	for _, member := range text.Members() {
		if len(validation.IsConfigMapKey(member.Key)) > 0 {
			return b.invalidKey(member.Key)
		}
		result.Size += len(member.Key) + len(member.Value.Text())
		if b.kind == kinds.Secret || member.Value.IsBinary() {
			result.binary = with(result.binary, member.Key, member.Value.Bytes())
		} else {
			result.text = with(result.text, member.Key, member.Value.Text())
		}
	}
	result.content = func() *document.Value { return text }
	if b.kind == kinds.Secret {
		return b.setType(result)
	}
	return nil
}

func with[K comparable, V any](entries map[K]V, key K, value V) map[K]V {
	if entries == nil {
		entries = map[K]V{}
	}
	entries[key] = value
	return entries
}

func (b *builder) invalidKey(key string) *Failure {
	subject := "the result"
	b.merged.VisitFields(func(leaf merge.Field) {
		if leaf.Path[0] == key {
			subject = b.origins[leaf.Origin].subject
		}
	})
	return fail(v1alpha1.ReasonInvalidResult,
		"%s: %s is not valid in a %s; use at most 253 letters, digits, '-', '_' and '.', or put the data under a key with into",
		subject, b.nameKey(key), b.kind.Kind)
}

func (b *builder) nameKey(key string) string {
	if b.secrecy.MayName(key) {
		return fmt.Sprintf("key %q", key)
	}
	return "a key that was made from secret data"
}

func (b *builder) setType(result *Result) *Failure {
	if result.Type = corev1.SecretType(b.Definition.virtual.Type); result.Type != "" {
		if need := unmetNeed(result.Type, result.binary); need != "" {
			return fail(v1alpha1.ReasonInvalidResult, "virtual.type: a Secret of type %s needs %s; add that, or change the type", result.Type, need)
		}
		return nil
	}
	var types []corev1.SecretType
	for _, source := range b.found {
		for _, member := range source.members {
			if member.Type() != "" {
				types = append(types, member.Type())
			}
		}
	}
	result.Type = corev1.SecretTypeOpaque
	if types = slices.Compact(types); len(types) == 1 && unmetNeed(types[0], result.binary) == "" {
		result.Type = types[0]
	}
	return nil
}

// unmetNeed says what kube-apiserver would miss in a Secret of a type, if anything.
func unmetNeed(secretType corev1.SecretType, data map[string][]byte) string {
	has := func(key string) bool { return data[key] != nil }
	jsonMap := func(key string) string {
		if json.Unmarshal(data[key], new(map[string]json.RawMessage)) != nil {
			return "a JSON map in the key " + key
		}
		return ""
	}
	switch {
	case secretType == corev1.SecretTypeDockercfg:
		return jsonMap(corev1.DockerConfigKey)
	case secretType == corev1.SecretTypeDockerConfigJson:
		return jsonMap(corev1.DockerConfigJsonKey)
	case secretType == corev1.SecretTypeBasicAuth && !has(corev1.BasicAuthUsernameKey) && !has(corev1.BasicAuthPasswordKey):
		return "the key username or password"
	case secretType == corev1.SecretTypeSSHAuth && len(data[corev1.SSHAuthPrivateKey]) == 0:
		return "a value in the key " + corev1.SSHAuthPrivateKey
	case secretType == corev1.SecretTypeTLS && (!has(corev1.TLSCertKey) || !has(corev1.TLSPrivateKeyKey)):
		return "the keys tls.crt and tls.key"
	}
	return ""
}

func (b *builder) finishStructured(result *Result) *Failure {
	raw, err := b.merged.JSON()
	if err != nil {
		return b.mergeFailure(err)
	}
	raw, faults := b.kind.Conform(raw)
	if len(faults) > 0 {
		return b.schemaFailure(faults)
	}
	result.json, result.Size = raw, len(raw)
	result.content = sync.OnceValue(func() *document.Value { return parseResult(raw) })
	return nil
}

func parseResult(raw []byte) *document.Value {
	content, err := format.ParseJSON(raw)
	if err != nil {
		// Only a schema's defaults could have made the document too deep to read back.
		return document.NewMap(nil)
	}
	return content
}

func (b *builder) schemaFailure(faults field.ErrorList) *Failure {
	if faults[0].Type == field.ErrorTypeTooLong && faults[0].Field == "data" {
		return documentFailure("the result with its defaults", document.TooLarge(document.MaxBytes), b.secretInput)
	}
	var messages []string
	for _, fault := range faults {
		message := fault.Error()
		if b.secretInput {
			message = b.topLevelField(fault.Field) + ": " + fault.Type.String()
		}
		messages = append(messages, message)
	}
	return fail(v1alpha1.ReasonInvalidResult, "the result breaks the schema of %s: %s; correct the sources, or the schema in VirtualGroup %s",
		b.kind.Kind, listOf(slices.Compact(messages)), b.kind.Group)
}

// topLevelField cuts a path such as data.db.host after its first key, since the rest may be secret.
func (b *builder) topLevelField(path string) string {
	key := strings.TrimLeft(strings.TrimPrefix(path, "data"), ".[")
	if end := strings.IndexAny(key, ".[]"); end >= 0 {
		key = key[:end]
	}
	if key == "" || !strings.HasPrefix(path, "data") || !b.secrecy.MayName(key) {
		return "data"
	}
	return "data." + key
}
