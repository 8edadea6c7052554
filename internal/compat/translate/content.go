package translate

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/mark"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// Fields returns the top-level fields of a kind that a migrated copy takes from its source. It is empty for
// a kind that neither tool handles.
func Fields(kind input.Kind) []string {
	switch kind {
	case input.ConfigMaps:
		return []string{"data", "binaryData"}
	case input.Secrets:
		return []string{"data"}
	case roles:
		return []string{"rules"}
	case roleBindings:
		return []string{"subjects", "roleRef"}
	case serviceAccounts:
		return []string{"imagePullSecrets"}
	}
	return nil
}

// IsReplicators reports whether kubernetes-replicator's rules hold for an object.
func IsReplicators(object *unstructured.Unstructured) bool {
	return hasAny(object.GetAnnotations(), replicateFrom, replicatedAt, replicatedVersion, replicatedKeys)
}

// Fill gives a migrated copy a source's fields, and reports whether it has keys of its user's own as well.
func Fill(kind input.Kind, object *unstructured.Unstructured, source map[string]any) (hasOwnKeys bool) {
	annotations := object.GetAnnotations()
	if !kind.HoldsData() || !IsReplicators(object) {
		for _, field := range Fields(kind) {
			if field != "roleRef" || !hasAny(annotations, replicateFrom) {
				setField(object, field, source[field])
			}
		}
		return false
	}

	var keys []string
	for _, field := range Fields(kind) {
		given, _ := source[field].(map[string]any)
		keys = slices.AppendSeq(keys, maps.Keys(given))
	}
	slices.Sort(keys)
	replaced := map[string]bool{}
	for _, key := range slices.Concat(keys, strings.Split(annotations[replicatedKeys], ",")) {
		replaced[key] = true
	}
	for _, field := range Fields(kind) {
		stored, _ := object.Object[field].(map[string]any)
		given, _ := source[field].(map[string]any)
		next := map[string]any{}
		maps.Copy(next, stored)
		maps.DeleteFunc(next, func(key string, _ any) bool { return replaced[key] })
		hasOwnKeys = hasOwnKeys || len(next) > 0
		maps.Copy(next, given)
		setField(object, field, next)
	}
	annotations[replicatedKeys] = strings.Join(keys, ",")
	object.SetAnnotations(annotations)
	return hasOwnKeys
}

func setField(object *unstructured.Unstructured, field string, value any) {
	if keys, isMap := value.(map[string]any); value == nil || isMap && len(keys) == 0 {
		delete(object.Object, field)
	} else {
		object.Object[field] = value
	}
}

// blanks stand in for the keys that a Secret of some types cannot be without.
var blanks = map[corev1.SecretType]map[string]string{
	corev1.SecretTypeTLS:              {corev1.TLSCertKey: "", corev1.TLSPrivateKeyKey: ""},
	corev1.SecretTypeDockerConfigJson: {corev1.DockerConfigJsonKey: "{}"},
	corev1.SecretTypeDockercfg:        {corev1.DockerConfigKey: "{}"},
	corev1.SecretTypeBasicAuth:        {corev1.BasicAuthUsernameKey: ""},
	corev1.SecretTypeSSHAuth:          {corev1.SSHAuthPrivateKey: "\n"},
}

func addBlanks(secret *unstructured.Unstructured) {
	secretType, _ := secret.Object["type"].(string)
	data, _ := secret.Object["data"].(map[string]any)
	for key, blank := range blanks[corev1.SecretType(secretType)] {
		if _, has := data[key]; !has {
			data[key] = base64.StdEncoding.EncodeToString([]byte(blank))
		}
	}
}

// Withdraw takes what came from the source out of a pushed copy, and all marks with it. It reports
// whether keys of its user's own are left, for whose sake the object must stay.
func Withdraw(kind input.Kind, object *unstructured.Unstructured) (hasOwnKeys bool) {
	if hasOwnKeys = Fill(kind, object, nil); hasOwnKeys && kind == input.Secrets {
		addBlanks(object)
	}
	Unmark(object)
	return hasOwnKeys
}

// Unmark removes all that says that an object is a pushed copy, and leaves its content.
func Unmark(object *unstructured.Unstructured) {
	annotations, labels := object.GetAnnotations(), object.GetLabels()
	for _, key := range append([]string{replicatedKeys, replicatedAt, replicatedVersion, reflects, autoReflects}, mark.Annotations...) {
		delete(annotations, key)
	}
	delete(labels, v1alpha1.LabelManagedBy)
	object.SetAnnotations(annotations)
	object.SetLabels(labels)
}
