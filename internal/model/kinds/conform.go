package kinds

import (
	"bytes"
	"context"
	"encoding/json"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// The limits of every result.
const (
	maxDataBytes = 1 << 20
	maxRuleCost  = 1_000_000
)

var dataPath = field.NewPath("data")

// HasSchema is false if Conform returns every document as it is.
func (k *Kind) HasSchema() bool { return k.schema != nil }

// Conform prunes, defaults and validates a JSON data document. Numbers keep their spelling.
// The errors are sorted, and their paths start at data. They may hold values, and their paths
// may hold keys: do not show them for secret input.
func (k *Kind) Conform(data []byte) ([]byte, field.ErrorList) {
	if k.schema == nil {
		return data, nil
	}
	conformed, errs := k.schema.pruneAndDefault(data)
	if len(errs) == 0 {
		errs = k.schema.validate(conformed)
	}
	if len(errs) > 0 {
		return nil, sorted(errs)
	}
	return conformed, nil
}

func (s *dataSchema) pruneAndDefault(data []byte) ([]byte, field.ErrorList) {
	var document map[string]any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&document); err != nil || document == nil {
		return nil, invalid(dataPath, "must be a map")
	}
	object := map[string]any{"data": document}
	pruning.Prune(object, s.structural, false)
	defaulting.PruneNonNullableNullsWithoutDefaults(object, s.structural)

	tooLong := field.ErrorList{field.TooLong(dataPath, nil, maxDataBytes)}
	if budget := sizeBudget(maxDataBytes); !budget.fitsDefaulted(object["data"], new(s.structural.Properties["data"])) {
		return nil, tooLong
	}
	defaulting.Default(object, s.structural)

	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(object["data"]); err != nil {
		return nil, invalid(dataPath, err.Error())
	}
	conformed := bytes.TrimSuffix(out.Bytes(), []byte("\n"))
	if len(conformed) > maxDataBytes {
		return nil, tooLong
	}
	return conformed, nil
}

func (s *dataSchema) validate(data []byte) field.ErrorList {
	var document map[string]any
	if err := kjson.Unmarshal(data, &document); err != nil {
		return invalid(dataPath, "holds a number that is out of range")
	}
	ctx, object := context.Background(), map[string]any{"data": document}
	errs := validation.ValidateCustomResource(nil, object, s.values)
	errs = append(errs, objectmeta.Validate(ctx, nil, object, s.structural, false)...)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, s.structural, object)...)
	// Rules rely on the types and bounds that the rest of the schema gives.
	if len(errs) == 0 && s.rules != nil {
		errs, _ = s.rules.Validate(ctx, nil, s.structural, object, nil, maxRuleCost)
	}
	return errs
}

// sizeBudget counts down a lower bound of a document's size in JSON.
type sizeBudget int

// fitsDefaulted measures a value as it would be after defaulting, without building it: defaults
// inside lists multiply, so that a small schema and a small document can make gigabytes.
func (b *sizeBudget) fitsDefaulted(value any, s *structuralschema.Structural) bool {
	if s == nil {
		s = &structuralschema.Structural{}
	}
	if value == nil && !s.Nullable {
		value = s.Default.Object
	}
	*b--
	switch value := value.(type) {
	case string:
		*b -= sizeBudget(len(value))
	case []any:
		for _, item := range value {
			if !b.fitsDefaulted(item, s.Items) {
				return false
			}
		}
	case map[string]any:
		for key, member := range value {
			if *b -= sizeBudget(len(key)); !b.fitsDefaulted(member, memberSchema(s, key)) {
				return false
			}
		}
		for key, property := range s.Properties {
			if _, present := value[key]; present || property.Default.Object == nil {
				continue
			}
			if *b -= sizeBudget(len(key)); !b.fitsDefaulted(property.Default.Object, memberSchema(s, key)) {
				return false
			}
		}
	}
	return *b >= 0
}

func memberSchema(s *structuralschema.Structural, key string) *structuralschema.Structural {
	if property, ok := s.Properties[key]; ok {
		return &property
	}
	if s.AdditionalProperties != nil {
		return s.AdditionalProperties.Structural
	}
	return nil
}
