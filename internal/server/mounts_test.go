package server

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestListsAccount(t *testing.T) {
	for username, want := range map[string]bool{
		"system:serviceaccount:team:web":        true,
		"system:serviceaccount:team:worker-1":   true,
		"system:serviceaccount:team:web-2":      false,
		"system:serviceaccount:other:web":       false,
		"system:serviceaccount:team:worker-1:x": false,
		"web":                                   false,
	} {
		assert.Equal(t, want, listsAccount([]string{"web", "worker-*"}, "team", username), username)
	}
	assert.False(t, listsAccount([]string{"*"}, "team", "system:node:a"))
	assert.False(t, listsAccount(nil, "team", "system:serviceaccount:team:web"))
}
