package load_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubemirage/kubemirage/internal/offline/load"
)

func TestTheFirstUnknownFieldOfAListIsNamed(t *testing.T) {
	for range 20 {
		_, err := load.File{Content: []byte("{apiVersion: v1, kind: List, d: 1, c: 1, a: 1, b: 1}")}.Objects()
		require.ErrorContains(t, err, `unknown field "a"`)
	}
}
