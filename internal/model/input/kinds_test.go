package input

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestKindsAreFoundAtThePreferredVersionUnlessOneIsGiven(t *testing.T) {
	dog := func(group, version string) Kind {
		return Kind{GroupVersionKind: schema.GroupVersionKind{Group: group, Version: version, Kind: "Dog"}, Resource: "dogs"}
	}
	all := Kinds{dog("a", "v2"), dog("b", "v1"), dog("a", "v1")}
	for wanted, want := range map[Kind]Kind{
		dog("a", ""): all[0], dog("a", "v1"): all[2], dog("b", ""): all[1], dog("a", "v3"): {}, dog("", ""): {},
	} {
		got, found := all.Find(wanted.GroupVersionKind)
		assert.Equal(t, want, got, wanted)
		assert.Equal(t, want != Kind{}, found, wanted)
	}
	byPlural, _ := all.FindResource(schema.GroupResource{Group: "a", Resource: "dogs"})
	assert.Equal(t, all[0], byPlural)
	assert.True(t, all.IsPreferred(all[1]))
	assert.False(t, all.IsPreferred(all[2]))
}
