package driver

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOneNamespacesEventsCrowdOutNoOthers(t *testing.T) {
	e, noisy := newEvents(nil, "node"), pod{Namespace: "noisy"}
	for range eventsPerNamespace {
		require.True(t, e.record(noisy, notice{}))
	}
	assert.False(t, e.record(noisy, notice{}))
	assert.True(t, e.record(pod{Namespace: "quiet"}, notice{}))

	assert.Equal(t, "noisy", e.next().Namespace)
	assert.Equal(t, "quiet", e.next().Namespace)
	assert.True(t, e.record(noisy, notice{}))
	for range eventsPerNamespace {
		require.NotNil(t, e.next())
	}
	assert.Nil(t, e.next())
	assert.Empty(t, e.waiting)
}
