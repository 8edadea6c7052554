package load

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	kjson "sigs.k8s.io/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubemirage/kubemirage/internal/model/input"
)

var crdKind = input.Kind{
	GroupVersionKind: apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"),
	Resource:         "customresourcedefinitions",
}

// builtInKinds lists Kubernetes' own kinds, each one's preferred version first. The signatures in
// client-go, such as CoreV1().Pods(namespace).Get, are the only record of plurals and scopes that needs no cluster.
var builtInKinds = sync.OnceValue(func() []storedKind {
	all := []storedKind{{Kind: crdKind, schema: schemaOf(reflect.TypeFor[apiextensionsv1.CustomResourceDefinition]())}}
	for group := range reflect.TypeFor[kubernetes.Interface]().Methods() {
		for resource := range group.Type.Out(0).Methods() {
			client := resource.Type.Out(0)
			if _, watchable := client.MethodByName("Watch"); !watchable {
				continue
			}
			get, _ := client.MethodByName("Get")
			goType := get.Type.Out(0).Elem()
			names, _, err := scheme.Scheme.ObjectKinds(reflect.New(goType).Interface().(runtime.Object))
			if err != nil {
				continue
			}
			all = append(all, storedKind{
				Kind:   input.Kind{GroupVersionKind: names[0], Resource: strings.ToLower(resource.Name), Namespaced: resource.Type.NumIn() == 1},
				schema: schemaOf(goType),
			})
		}
	}
	sortByPreference(all)
	return all
})

func sortByPreference(kinds []storedKind) {
	slices.SortStableFunc(kinds, func(a, b storedKind) int { return version.CompareKubeAwareVersionStrings(b.Version, a.Version) })
}

// schemaOf refuses an object that does not fit a Go type, and stores a Secret's stringData as kube-apiserver does.
func schemaOf(goType reflect.Type) schemaFunc {
	return func(m *unstructured.Unstructured) error {
		var err error
		switch m.GroupVersionKind() {
		case input.ConfigMaps.GroupVersionKind:
			err = checkData(m.Object, "data", "binaryData")
		case input.Secrets.GroupVersionKind:
			if err = checkData(m.Object, "stringData", "data"); err == nil {
				foldStringData(m.Object)
			}
		}
		if err != nil {
			return err
		}
		return decodeStrictly(m.Object, reflect.New(goType).Interface())
	}
}

func decodeStrictly(fields map[string]any, into any) error {
	raw, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	unknown, err := kjson.UnmarshalStrict(raw, into)
	if err != nil {
		return err
	}
	return joinInLine(unknown)
}

// checkData names the key at fault, which the JSON decoder would not, and never its value.
func checkData(fields map[string]any, plain, encoded string) error {
	for _, field := range []string{plain, encoded} {
		data, isMap := fields[field].(map[string]any)
		if !isMap && fields[field] != nil {
			return fmt.Errorf("%s must be a map", field)
		}
		for _, key := range slices.Sorted(maps.Keys(data)) {
			text, isText := data[key].(string)
			if !isText && data[key] != nil {
				return fmt.Errorf("%s[%s] must be a string; quote it, or write a file after |", field, key)
			}
			if field != encoded {
				continue
			}
			if _, err := base64.StdEncoding.DecodeString(text); err != nil {
				return fmt.Errorf("%s[%s] is not base64; encode it, or move it to %s", field, key, plain)
			}
		}
	}
	return nil
}

func foldStringData(secret map[string]any) {
	data, _ := secret["data"].(map[string]any)
	if data == nil {
		data = map[string]any{}
	}
	plain, _ := secret["stringData"].(map[string]any)
	for key, value := range plain {
		text, _ := value.(string)
		data[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	secret["data"] = data
	delete(secret, "stringData")
}

// joinInLine keeps one object's faults on one line, in a fixed order.
func joinInLine[E error](faults []E) error {
	if len(faults) == 0 {
		return nil
	}
	texts := make([]string, len(faults))
	for i, fault := range faults {
		texts[i] = fault.Error()
	}
	slices.Sort(texts)
	return errors.New(strings.Join(slices.Compact(texts), "; "))
}
