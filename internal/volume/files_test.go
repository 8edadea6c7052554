package volume

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

func resource(data string) runtime.Object {
	return &virtual.VirtualResource{Data: runtime.RawExtension{Raw: []byte(data)}}
}

func TestDocumentsAreSpelledAsInAVirtualConfigMap(t *testing.T) {
	values, err := Files(resource(`{"host": "db", "id": 12345678901234567890, "v": 1.10, "tls": true, "pool": {"b": 1, "a": [2]}, "app.yaml": {"on": "yes"}}`))
	require.NoError(t, err)
	assert.Equal(t, map[string][]byte{
		"host": []byte("db"), "id": []byte("12345678901234567890"), "v": []byte("1.10"), "tls": []byte("true"),
		"pool": []byte(`{"b":1,"a":[2]}`), "app.yaml": []byte("\"on\": \"yes\"\n"),
	}, values)

	_, err = Files(resource(`{"app.env": ["a"]}`))
	assert.EqualError(t, err, `key "app.env": a dotenv file must be a map`)
}

func TestAllKeysShareOneLimitAndOnlyTheChosenCount(t *testing.T) {
	// A properties file repeats the name for each item, which makes 10 MB of this.
	value := `{"` + strings.Repeat("n", 10_000) + `": [` + strings.Repeat("0,", 1000) + `0]}`
	data, err := DataOf(resource(`{"a.properties": ` + value + `, "b.properties": ` + value + `, "c.env": ["bad"], "d": 1}`))
	require.NoError(t, err)
	assert.Equal(t, []string{"a.properties", "b.properties", "c.env", "d"}, data.Keys())

	files, err := data.Files([]string{"a.properties", "d"})
	require.NoError(t, err)
	assert.Len(t, files, 2)
	_, err = data.Files([]string{"a.properties", "b.properties"})
	assert.ErrorIs(t, err, errTooLarge)
}
