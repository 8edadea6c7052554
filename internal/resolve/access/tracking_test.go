package access

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyWhatTracksOwnershipIsHiddenWhenNamed(t *testing.T) {
	for key, want := range map[string]keyClass{
		"team":                                   ordinary,
		"fluxcd.io":                              ordinary,
		"overwhelm.sh/chart":                     ordinary,
		"argocd.argoproj.io/secret-type":         directive,
		"reconcile.fluxcd.io/watch":              directive,
		"helm.sh/resource-policy":                directive,
		"kapp.k14s.io/versioned":                 directive,
		"argocd.argoproj.io/instance":            tracking,
		"argocd.argoproj.io/tracking-id":         tracking,
		"kustomize.toolkit.fluxcd.io/name":       tracking,
		"helm.toolkit.fluxcd.io/namespace":       tracking,
		"meta.helm.sh/release-name":              tracking,
		"kapp.k14s.io/original":                  tracking,
		"objectset.rio.cattle.io/applied":        tracking,
		"app.kubernetes.io/instance":             tracking,
		"kubemirage.dev/share-with":              tracking,
		"replicator.v1.mittwald.de/replicate-to": tracking,
	} {
		metadata := map[string]string{key: "x"}
		assert.Equal(t, want == directive, IsDirective(key), key)
		assert.Equal(t, want == ordinary, len(Visible(metadata, []string{"*"})) == 1, key)
		assert.Equal(t, want != tracking, len(Visible(metadata, []string{key})) == 1, key)
	}
}
