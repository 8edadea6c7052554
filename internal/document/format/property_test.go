package format

import (
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/require"
	yamlv2 "go.yaml.in/yaml/v2"
	yamlv3 "go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/kubemirage/kubemirage/internal/document"
)

// TestMain seeds the property tests; -rapid.seed and -rapid.checks override it.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// awkwardText is made of what some format gives a meaning to.
var awkwardText = rapid.Custom(func(t *rapid.T) string {
	pieces := strings.Split("a|b|on|y|null|true|1|0x1|1e3|.|-|---|?|:|#|!|=|<<|~|'|\"|\\|$|`|[|{|,|&|*|>|%| |\t|\n|\r|\f|é|🙂|\u0085|\u00a0|\u2028|\uFEFF|\x7f|2026-01-02", "|")
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 4).Draw(t, "pieces"), "")
})

func tree(depth int) *rapid.Generator[any] {
	choices := []*rapid.Generator[any]{awkwardText.AsAny(), rapid.Bool().AsAny(), rapid.Int64().AsAny(), rapid.SampledFrom([]float64{1.5, -1e-9}).AsAny()}
	if depth > 0 {
		choices = append(choices, rapid.SliceOfN(tree(depth-1), 0, 3).AsAny(), rapid.MapOfN(awkwardText, tree(depth-1), 0, 3).AsAny())
	}
	return rapid.OneOf(choices...)
}

// stringKeys converts what a YAML 1.1 reader gives, and fails on a key that it
// took for something other than a string.
func stringKeys(t *rapid.T, value any) any {
	switch value := value.(type) {
	case []any:
		for i := range value {
			value[i] = stringKeys(t, value[i])
		}
	case map[any]any:
		converted := map[string]any{}
		for key, member := range value {
			text, ok := key.(string)
			require.True(t, ok, "the key %v is a %[1]T", key)
			converted[text] = stringKeys(t, member)
		}
		return converted
	}
	return value
}

func TestOtherReadersSeeWhatWasWritten(t *testing.T) {
	decodeJSON := func(text []byte, into any) error {
		decoder := json.NewDecoder(strings.NewReader(string(text)))
		decoder.UseNumber()
		return decoder.Decode(into)
	}
	readers := map[Format][]func([]byte, any) error{YAML: {yamlv2.Unmarshal, yamlv3.Unmarshal}, JSON: {decodeJSON}, TOML: {toml.Unmarshal}}
	maps := rapid.MapOfN(awkwardText, tree(3), 1, 4)
	for f, unmarshals := range readers {
		t.Run(string(f), rapid.MakeCheck(func(t *rapid.T) {
			value, err := document.FromGo(maps.Draw(t, "value"))
			require.NoError(t, err)
			text := mustWrite(t, f, value)
			again := mustParse(t, f, text)
			require.Equal(t, value.Go(), again.Go(), "%s", text)
			require.Equal(t, text, mustWrite(t, f, again))
			for _, unmarshal := range unmarshals {
				var decoded any
				require.NoError(t, unmarshal([]byte(text), &decoded), "%s", text)
				theirs, err := document.FromGo(stringKeys(t, decoded))
				require.NoError(t, err, "%s", text)
				require.Equal(t, value.Go(), theirs.Go(), "%s", text)
			}
		}))
	}
}

func TestFlatFormatsHoldAnyText(t *testing.T) {
	for f, keys := range map[Format]*rapid.Generator[string]{Properties: awkwardText, Dotenv: rapid.SampledFrom([]string{"A", "export", "a.b"})} {
		t.Run(string(f), rapid.MakeCheck(func(t *rapid.T) {
			value, err := document.FromGo(rapid.MapOfN(keys, awkwardText, 1, 3).Draw(t, "value"))
			require.NoError(t, err)
			text := mustWrite(t, f, value)
			again := mustParse(t, f, text)
			require.Equal(t, value.Go(), again.Go(), "%s", text)
			require.Equal(t, text, mustWrite(t, f, again))
		}))
	}
}
