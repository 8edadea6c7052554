package plugin

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

func resource(data string) runtime.Object {
	return &virtual.VirtualResource{Data: runtime.RawExtension{Raw: []byte(data)}}
}

func TestEnvironment(t *testing.T) {
	configMap := &virtual.VirtualConfigMap{Data: map[string]string{"HOME": "/srv", "a.b": "x=y\n"}, BinaryData: map[string][]byte{"logo": {0}}}
	variables, err := environment([]string{"HOME=/home/a", "LANG=C"}, configMap)
	require.NoError(t, err)
	assert.Equal(t, []string{"LANG=C", "HOME=/srv", "a.b=x=y\n"}, variables)

	_, err = environment(nil, &virtual.VirtualSecret{Data: map[string][]byte{"key": []byte("hunter2\x00")}})
	assert.ErrorContains(t, err, `the key "key" holds a NUL byte`)
	assert.NotContains(t, err.Error(), "hunter2")

	_, err = environment(nil, resource(`{"PATH=/tmp": ""}`))
	assert.ErrorContains(t, err, "cannot name a variable")
}
