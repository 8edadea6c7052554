package kinds

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func withSchema(t *testing.T, schema string) *Kind {
	t.Helper()
	compiled, err := Compile(group(t, `kinds: [{kind: A, plural: as, schema: `+schema+`}]`))
	require.NoError(t, err)
	return compiled[0]
}

const databaseSchema = `{type: object, required: [host],
  properties: {
    host: {type: string},
    port: {type: integer, default: 5432, maximum: 65535},
    ratio: {type: number},
    tags: {type: array, x-kubernetes-list-type: set, items: {type: string}},
    options: {type: object, additionalProperties: true},
    pool: {type: object, properties: {min: {type: integer, default: 1}, max: {type: integer, default: 10}},
      x-kubernetes-validations: [{rule: "self.min <= self.max", message: "min is above max"}]}}}`

func TestConformPrunesAndDefaults(t *testing.T) {
	kind := withSchema(t, databaseSchema)
	for data, want := range map[string]string{
		`{"host":"<db>"}`: `{"host":"<db>","port":5432}`,
		`{"host":"db","port":1,"kind":"x","metadata":{},"stray":1}`:     `{"host":"db","port":1}`,
		`{"host":"db","port":null,"ratio":null}`:                        `{"host":"db","port":5432}`,
		`{"host":"db","pool":{"max":2,"stray":1}}`:                      `{"host":"db","pool":{"max":2,"min":1},"port":5432}`,
		`{"host":"db","ratio":1.10}`:                                    `{"host":"db","port":5432,"ratio":1.10}`,
		`{"host":"db","options":{"a":{"b":[12345678901234567890123]}}}`: `{"host":"db","options":{"a":{"b":[12345678901234567890123]}},"port":5432}`,
	} {
		conformed, errs := kind.Conform([]byte(data))
		require.Empty(t, errs, data)
		assert.Equal(t, want, string(conformed))
	}
}

func TestConformNamesTheField(t *testing.T) {
	kind := withSchema(t, databaseSchema)
	for data, want := range map[string]string{
		`{}`:                              "data.host: Required value",
		`[]`:                              "data: Invalid value: must be a map",
		`{"host":1}`:                      "data.host: Invalid value",
		`{"host":"db","port":"5432"}`:     "data.port: Invalid value",
		`{"host":"db","port":70000}`:      "data.port: Invalid value: 70000",
		`{"host":"db","ratio":1e999}`:     "out of range",
		`{"host":"db","tags":["a","a"]}`:  "data.tags[1]: Duplicate value",
		`{"host":"db","pool":{"min":11}}`: "min is above max",
	} {
		conformed, errs := kind.Conform([]byte(data))
		assert.Nil(t, conformed, data)
		assert.ErrorContains(t, errs.ToAggregate(), want, data)
	}
}

func TestWithoutASchemaDataPassesAsItIs(t *testing.T) {
	conformed, errs := Resource.Conform([]byte(`{"z":1.10,"a":null}`))
	assert.Empty(t, errs)
	assert.Equal(t, `{"z":1.10,"a":null}`, string(conformed))
}

func TestDefaultsCannotMultiplyPastTheLimit(t *testing.T) {
	kind := withSchema(t, `{type: object, properties: {list: {type: array, items: {type: object, properties: {
		text: {type: string, default: `+strings.Repeat("a", 100_000)+`}}}}}}`)
	_, errs := kind.Conform([]byte(`{"list":[{}` + strings.Repeat(",{}", 20_000) + `]}`)) // 2 GB with its defaults
	assert.ErrorContains(t, errs.ToAggregate(), "data: Too long")
}
