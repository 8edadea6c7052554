package mark

import (
	"crypto/hmac"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// Terms say how a copy with no owner reference is to be removed. The zero Terms are that it never is.
type Terms struct {
	Policy v1alpha1.DeletionPolicy
	// Migrated says that it may hold its user's own keys, which stay.
	Migrated bool
}

const migratedSuffix = "+Migrate"

// Subject is the one object, and the one definition, for which a proof holds.
type Subject struct {
	Address                        string
	UID                            types.UID
	DefinitionKind, DefinitionName string
}

// Prove returns the mark that shows that the server wrote a copy, or nothing for the zero Terms.
func (k *Key) Prove(of Subject, terms Terms) string {
	if terms == (Terms{}) {
		return ""
	}
	text := string(terms.Policy)
	if terms.Migrated {
		text += migratedSuffix
	}
	return text + ":" + k.Digest("proof", of.Address, string(of.UID), of.DefinitionKind, of.DefinitionName, text)
}

// Verify returns the zero Terms for a proof that is forged, or is of another object.
func (k *Key) Verify(of Subject, proof string) Terms {
	text, _, _ := strings.Cut(proof, ":")
	policy, migrated := strings.CutSuffix(text, migratedSuffix)
	if terms := (Terms{v1alpha1.DeletionPolicy(policy), migrated}); hmac.Equal([]byte(proof), []byte(k.Prove(of, terms))) {
		return terms
	}
	return Terms{}
}
