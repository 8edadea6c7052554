package input

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var widgets = Kind{GroupVersionKind: schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}}

func TestDecodeKeepsNoCopyOfASecretInItsMetadata(t *testing.T) {
	object, err := Decode(Secrets, []byte(`{"data": {"password": "aHVudGVyMg=="}, "metadata": {"name": "db", "annotations": {
		"kubectl.kubernetes.io/last-applied-configuration": "hunter2", "note": "a", "kubemirage.dev/order": "1"}}}`))
	require.NoError(t, err)
	assert.Equal(t, "hunter2", object.Content.Get("password").Text())
	assert.Equal(t, map[string]string{"note": "a", "kubemirage.dev/order": "1"}, object.Annotations)
	assert.Equal(t, map[string]string{"kubemirage.dev/order": "1"}, object.Meta.Annotations)
	assert.Empty(t, object.OtherMetadata)
}

func TestDecodeErrorQuotesNothing(t *testing.T) {
	for _, raw := range []string{`{"metadata": {"name": "db"}, "data": {"password": "hunter2!"}}`, `{"data": hunter2}`, `{}`} {
		_, err := Decode(Secrets, []byte(raw))
		assert.EqualError(t, err, "the JSON is not a well-formed Secret", raw)
	}
}

func TestDecodeKeepsLongIntegers(t *testing.T) {
	object, err := Decode(widgets, []byte(`{"metadata": {"name": "a"}, "id": 9007199254740993}`))
	require.NoError(t, err)
	assert.Equal(t, "9007199254740993", object.Content.Get("id").Text())
}

// An error here would tell a reader with no share that the object exists.
func TestDecodeMarksWhatIsTooDeep(t *testing.T) {
	object, err := Decode(widgets, []byte(`{"metadata": {"name": "a"}, "spec": `+strings.Repeat("[", 100)+strings.Repeat("]", 100)+`}`))
	require.NoError(t, err)
	assert.True(t, object.TooDeep)
}
