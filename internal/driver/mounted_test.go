package driver

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubemirage/kubemirage/internal/volume"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

func writeObject(t *testing.T, m *mounted, object runtime.Object) error {
	data, err := volume.DataOf(object)
	require.NoError(t, err)
	_, err = m.write(content{data: data})
	return err
}

func TestFilesThatCouldNeverChangeAreRefusedUnwritten(t *testing.T) {
	object := &virtual.VirtualConfigMap{Data: map[string]string{}}
	for i := range maxFileBytes/os.Getpagesize() + 1 {
		object.Data[fmt.Sprint("k", i)] = "v"
	}
	m := newScript(t).open("a")
	defer m.close()
	err := writeObject(t, m, object)
	assert.Equal(t, invalid, causeOf(err))
	assert.ErrorContains(t, err, "more than 32 MiB")
	assert.False(t, volume.IsWritten(m.Path))

	m.Attributes.Keys = []string{"k1"}
	assert.NoError(t, writeObject(t, m, object))
}

func TestNoKeyOfAVirtualGroupsKindIsQuoted(t *testing.T) {
	for data, want := range map[string]cause{`{"hunter2/": 1}`: invalid, `{"hunter2.env": [1]}`: invalid, `{"hunter2": 1}`: unwritable} {
		object := &virtual.VirtualResource{Data: runtime.RawExtension{Raw: []byte(data)}}
		m := newScript(t).open("a")
		require.NoError(t, os.Mkdir(filepath.Join(m.Path, "hunter2"), 0o700))
		if want == invalid {
			assert.ErrorContains(t, writeObject(t, m, object), "hunter2", "a built-in kind's key is named")
		}
		m.Attributes.Kind.Group = "example.com"
		err := writeObject(t, m, object)
		require.Equal(t, want, causeOf(err))
		assert.NotContains(t, err.Error(), "hunter2")
		m.close()
	}
}
