package kinds

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Schemas end up in the cluster's own OpenAPI documents, which every client and controller may load.
const (
	maxSchemaBytes = 256 << 10
	maxSchemaDepth = 32
	maxRuleBytes   = 4 << 10
)

var (
	schemaKeywords = jsonNames[apiextensionsv1.JSONSchemaProps]()
	ruleKeywords   = jsonNames[apiextensionsv1.ValidationRule]()
	usesOldSelf    = regexp.MustCompile(`\boldSelf\b`)
)

func jsonNames[T any]() sets.Set[string] {
	names := sets.New[string]()
	for member := range reflect.TypeFor[T]().Fields() {
		name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		names.Insert(name)
	}
	return names
}

// parseSchema decodes a schema that the VirtualGroup's own CRD stored unchecked.
func parseSchema(raw []byte, path *field.Path) (*apiextensionsv1.JSONSchemaProps, field.ErrorList) {
	if len(raw) > maxSchemaBytes {
		return nil, field.ErrorList{field.TooLong(path, nil, maxSchemaBytes)}
	}
	var tree map[string]any
	if err := kjson.Unmarshal(raw, &tree); err != nil {
		return nil, invalid(path, err.Error())
	}
	errs := normalize(tree, path, 1)
	if tree["type"] != "object" {
		errs = append(errs, field.Required(path.Child("type"), "must be object, since data is a map"))
	}
	if len(errs) > 0 {
		return nil, errs
	}
	declared := &apiextensionsv1.JSONSchemaProps{}
	normalized, err := json.Marshal(tree)
	if err == nil {
		err = kjson.Unmarshal(normalized, declared)
	}
	if err != nil {
		return nil, invalid(path, err.Error())
	}
	return declared, nil
}

// normalize reports what decoding would drop in silence, and rewrites what is unsafe to publish.
func normalize(value any, path *field.Path, depth int) field.ErrorList {
	node, ok := value.(map[string]any)
	if !ok {
		return invalid(path, "must be a schema")
	}
	if depth > maxSchemaDepth {
		return invalid(path, fmt.Sprintf("schemas may be nested at most %d deep", maxSchemaDepth))
	}
	errs := unknownKeywords(node, schemaKeywords, path)

	// A published boolean additionalProperties has crashed kube-controller-manager's type checker.
	if allowed, ok := node["additionalProperties"].(bool); ok {
		delete(node, "additionalProperties")
		node["x-kubernetes-preserve-unknown-fields"] = true
		if !allowed {
			errs = append(errs, field.Forbidden(path.Child("additionalProperties"), "cannot be false; leave it out, and unknown fields are pruned"))
		}
	}

	properties, _ := node["properties"].(map[string]any)
	for name, child := range properties {
		errs = append(errs, normalize(child, path.Child("properties").Key(name), depth+1)...)
	}
	for _, keyword := range []string{"items", "additionalProperties", "not"} {
		if child, ok := node[keyword]; ok {
			errs = append(errs, normalize(child, path.Child(keyword), depth+1)...)
		}
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		children, _ := node[keyword].([]any)
		for i, child := range children {
			errs = append(errs, normalize(child, path.Child(keyword).Index(i), depth+1)...)
		}
	}
	rules, _ := node["x-kubernetes-validations"].([]any)
	for i, item := range rules {
		at := path.Child("x-kubernetes-validations").Index(i)
		rule, _ := item.(map[string]any)
		errs = append(errs, unknownKeywords(rule, ruleKeywords, at)...)
		for _, keyword := range []string{"rule", "messageExpression"} {
			if text, _ := rule[keyword].(string); len(text) > maxRuleBytes {
				errs = append(errs, field.TooLong(at.Child(keyword), nil, maxRuleBytes))
			}
		}
		if text, _ := rule["rule"].(string); usesOldSelf.MatchString(text) {
			errs = append(errs, field.Forbidden(at.Child("rule"), "cannot use oldSelf, since a virtual object has no earlier state"))
		}
	}
	return errs
}

func unknownKeywords(node map[string]any, known sets.Set[string], path *field.Path) field.ErrorList {
	var errs field.ErrorList
	for keyword := range node {
		if !known.Has(keyword) {
			errs = append(errs, field.Forbidden(path.Child(keyword), "unknown keyword"))
		}
	}
	return errs
}
