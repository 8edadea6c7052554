package mark_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/model/mark"
)

// These are in users' clusters. A release that cannot read them would disown every copy.
var stored = map[string]string{
	"kubemirage.dev/copy":            "team-a/regcred",
	"kubemirage.dev/copy-definition": "ClusterProjection/pull.secret",
	"kubemirage.dev/copy-of":         "VirtualSecret.virtual.kubemirage.dev/registry",
}

func TestStoredFormat(t *testing.T) {
	want := mark.Mark{
		DefinitionKind: "ClusterProjection", DefinitionName: "pull.secret",
		VirtualKind: schema.GroupKind{Group: "virtual.kubemirage.dev", Kind: "VirtualSecret"}, VirtualName: "registry",
	}
	got, isCopy := mark.Read("team-a", "regcred", stored)
	assert.True(t, isCopy)
	assert.Equal(t, want, got)
	assert.Equal(t, stored, want.Annotations("team-a", "regcred"))
}

func TestOtherObjectsAreNoCopies(t *testing.T) {
	for _, c := range []struct {
		namespace, name string
		annotations     map[string]string
	}{
		{"team-b", "regcred", stored},
		{"team-a", "clone", stored},
		{"team-a", "regcred", nil},
		{"team-a", "regcred", map[string]string{"kubemirage.dev/copy": "team-a/regcred"}},
	} {
		_, isCopy := mark.Read(c.namespace, c.name, c.annotations)
		assert.False(t, isCopy, c)
	}
}

var (
	key, otherKey = mark.NewKey([]byte("key")), mark.NewKey([]byte("other"))
	subject       = mark.Subject{Address: "Secret/team-a/regcred", UID: "uid", DefinitionKind: "Projection", DefinitionName: "app"}
)

func TestAProofHoldsForOneObjectOnly(t *testing.T) {
	terms := mark.Terms{Policy: "WhenUnused"}
	proof := key.Prove(subject, terms)
	assert.Equal(t, "WhenUnused:34b4038091966e582779376c7538139c", proof, "the stored format")
	assert.Equal(t, terms, key.Verify(subject, proof))

	assert.Zero(t, otherKey.Verify(subject, proof))
	for _, change := range []func(*mark.Subject){
		func(s *mark.Subject) { s.Address = "Secret/team-b/regcred" },
		func(s *mark.Subject) { s.UID = "recreated" },
		func(s *mark.Subject) { s.DefinitionName = "other" },
	} {
		other := subject
		change(&other)
		assert.Zero(t, key.Verify(other, proof), other)
	}
	migrated := key.Prove(subject, mark.Terms{Policy: "Delete", Migrated: true})
	assert.Equal(t, mark.Terms{Policy: "Delete", Migrated: true}, key.Verify(subject, migrated))
	for _, forged := range []string{"", "WhenUnused", "WhenUnused:", strings.Replace(migrated, "Delete+Migrate", "WhenUnused", 1)} {
		assert.Zero(t, key.Verify(subject, forged), forged)
	}
}

func TestASealedTextOpensForOneObjectOnly(t *testing.T) {
	sealed := key.Seal(subject.Address, []byte("text"))
	assert.Equal(t, "QDylY4c4ZDw2Qs14rwv45s9XOEkZeo4A7x/sUt8II3A", sealed, "the stored format")
	text, opens := key.Open(subject.Address, sealed)
	assert.True(t, opens)
	assert.Equal(t, "text", string(text))

	_, opens = key.Open("Secret/team-b/regcred", sealed)
	assert.False(t, opens)
	_, opens = otherKey.Open(subject.Address, sealed)
	assert.False(t, opens)
	for _, damaged := range []string{"", "none", "!", sealed[1:]} {
		_, opens = key.Open(subject.Address, damaged)
		assert.False(t, opens, damaged)
	}
}
