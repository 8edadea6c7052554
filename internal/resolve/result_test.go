package resolve

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
)

// Clients take another UID for another object, so it must be the same in every release.
func TestAUIDNeverChanges(t *testing.T) {
	result := &Result{name: "app", definitionUID: "6ba7b810-9dad-51d1-80b4-00c04fd430c8", kind: kinds.ConfigMap}
	namespace := &input.Namespace{Name: "a", UID: "7ba7b810-9dad-51d1-80b4-00c04fd430c8"}
	assert.EqualValues(t, "c67e7c5b-1a93-5958-842e-abbe95bf0c9b", result.Identity(namespace).UID)
}
