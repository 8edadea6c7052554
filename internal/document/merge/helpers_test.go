package merge

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubemirage/kubemirage/internal/document"
	"github.com/kubemirage/kubemirage/internal/document/format"
)

// TestMain seeds the property tests; -rapid.seed and -rapid.checks override it.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "2000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

const (
	certificateA = "-----BEGIN CERTIFICATE-----\nQUFB\n-----END CERTIFICATE-----\n"
	certificateB = "-----BEGIN CERTIFICATE-----\nQkJC\n-----END CERTIFICATE-----\n"
	privateKey   = "-----BEGIN PRIVATE KEY-----\nQ0ND\n-----END PRIVATE KEY-----\n"
)

func parseYAML(t require.TestingT, text string) *document.Value {
	value, err := format.YAML.Parse(text, document.MaxBytes)
	require.NoError(t, err)
	if value == nil {
		return document.NewNull()
	}
	return value
}

func pointer(t require.TestingT, text string) document.Pointer {
	parsed, err := document.ParsePointer(text)
	require.NoError(t, err)
	return parsed
}

// layersOf gives each value its index as origin.
func layersOf(values ...*document.Value) []Layer {
	layers := make([]Layer, len(values))
	for i, value := range values {
		layers[i] = Layer{Origin: i, Value: value}
	}
	return layers
}

// yamlLayers makes each YAML text a whole source.
func yamlLayers(t require.TestingT, texts ...string) []Layer {
	var values []*document.Value
	for _, text := range texts {
		values = append(values, parseYAML(t, text))
	}
	return layersOf(values...)
}

// fileLayers makes each text a ConfigMap that holds it under key.
func fileLayers(key string, texts ...string) []Layer {
	var values []*document.Value
	for _, text := range texts {
		values = append(values, document.FromData(map[string]string{key: text}, nil))
	}
	return layersOf(values...)
}

func mergeText(layers []Layer, options Options) (*document.Value, error) {
	result, err := Merge(layers, options)
	if err != nil {
		return nil, err
	}
	return result.Text()
}

func mergeJSON(layers []Layer, options Options) (string, error) {
	result, err := Merge(layers, options)
	if err != nil {
		return "", err
	}
	raw, err := result.JSON()
	return string(raw), err
}

func failureOf(t require.TestingT, err error) *document.Error {
	var failure *document.Error
	require.ErrorAs(t, err, &failure)
	return failure
}

func fieldsOf(result *Result) []Field {
	var fields []Field
	result.VisitFields(func(field Field) {
		field.Path = slices.Clone(field.Path)
		fields = append(fields, field)
	})
	return fields
}

func describeFields(result *Result) []string {
	var lines []string
	for _, field := range fieldsOf(result) {
		line := fmt.Sprintf("%s from %d", field.Path, field.Origin)
		if field.Overrode != nil {
			line += fmt.Sprintf(" over %v", field.Overrode)
		}
		lines = append(lines, line)
	}
	return lines
}
