package access_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubemirage/kubemirage/internal/resolve/access"
)

func TestShareFaults(t *testing.T) {
	// An empty want is that nothing is wrong.
	for _, c := range []struct{ annotation, value, want string }{
		{"share-with", "team-*, app-?,", ""},
		{"share-with", "", ""},
		{"share-with", "*, !private", "item 2 of kubemirage.dev/share-with .* share nothing"},
		{"share-with", "private other", "item 1 of"},
		{"share-with", "private-.*", "item 1 of"},
		{"share-with", "a,b,Private", "item 3 of"},
		{"share-selector", "tier in (a, b), !frozen", ""},
		{"share-selector", "", ""},
		{"share-selector", "private: web", "share-selector is not a label selector"},
		{"share-keys", "ca.*, API_KEY, .dockerconfigjson", ""},
		{"share-keys", " , ", "share-keys is empty"},
		{"share-keys", "*, !private", "item 2 of kubemirage.dev/share-keys .* neither shares nor excludes"},
		{"share-clusters", "prod-*.example.com", ""},
		{"share-clusters", "", ""},
		{"share-clusters", "a;private", "item 1 of kubemirage.dev/share-clusters .* no other cluster"},
	} {
		faults := access.ShareFaults(map[string]string{"kubemirage.dev/" + c.annotation: c.value})
		if c.want == "" {
			assert.Empty(t, faults, c)
		} else if assert.Len(t, faults, 1, c) {
			assert.Regexp(t, c.want, faults[0])
			assert.NotContains(t, faults[0], "rivate")
		}
	}
	assert.Len(t, access.ShareFaults(map[string]string{"kubemirage.dev/share-with": "!a", "kubemirage.dev/share-keys": ""}), 2)
}
