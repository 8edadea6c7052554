package access

import (
	"slices"
	"strings"

	"github.com/kubemirage/kubemirage/internal/document"
)

// Secrecy says which top-level keys of a result secret data may have shaped. It errs towards
// secret: a key counts once secret data could have set it, whatever won in the end.
// The zero value is a result with nothing secret.
type Secrecy struct {
	keys map[string]bool
	// all says that secret data may have shaped any key.
	all bool
	// secretNames says that some keys got their very names from secret data. Then only those in
	// plainNames, which were met elsewhere as well, may be named.
	secretNames bool
	plainNames  map[string]bool
}

// Any reports whether anything is secret.
func (s *Secrecy) Any() bool { return s.all || len(s.keys) > 0 }

// IsSecret reports whether the value of a top-level key is secret.
func (s *Secrecy) IsSecret(key string) bool { return s.all || s.keys[key] }

// MayName reports whether a message or an explanation may show a top-level key.
func (s *Secrecy) MayName(key string) bool { return !s.secretNames || s.plainNames[key] }

// AddAll records that secret data has decided what the result is made of.
func (s *Secrecy) AddAll() { s.all = true }

// AddSecret records that a secret value may be put at a place in the result.
func (s *Secrecy) AddSecret(into document.Pointer) {
	if len(into) > 0 {
		s.addKey(into[0], true)
	} else {
		s.all, s.secretNames = true, true
	}
}

// AddPlain records that a value that is not secret is put at a place in the result.
func (s *Secrecy) AddPlain(value *document.Value, into document.Pointer) {
	if len(into) > 0 {
		s.addKey(into[0], false)
		return
	}
	for _, member := range value.Members() {
		s.addKey(member.Key, false)
	}
}

// AddPick records that part of a view is merged into the result.
func (s *Secrecy) AddPick(view *View, pick Pick, into document.Pointer) {
	switch {
	case len(into) > 0:
		_, secret := view.FirstSecret(pick)
		s.addKey(into[0], secret)
	case len(pick.Keys) > 0:
		for _, key := range pick.Keys {
			s.addKey(key, !view.isPublic(pick.child(key)))
		}
	case pick.isData():
		for _, member := range view.Default().Members() {
			if view.mayName(member.Key) {
				s.addKey(member.Key, !view.isPublicKey(member.Key))
			} else {
				s.AddSecret(nil)
			}
		}
		// Even the keys that such a source lacks were decided by secret data.
		s.all = s.all || view.secrecy != nil && view.secrecy.all
	case !view.isPublic(pick.path()):
		s.AddSecret(nil)
	}
}

// Compact returns a copy without what only the recording needed. It keeps no source alive.
func (s *Secrecy) Compact() *Secrecy {
	compact := &Secrecy{keys: cloneKeys(s.keys), all: s.all, secretNames: s.secretNames}
	if s.secretNames {
		compact.plainNames = cloneKeys(s.plainNames)
	}
	return compact
}

func cloneKeys(keys map[string]bool) map[string]bool {
	cloned := make(map[string]bool, len(keys))
	for key := range keys {
		cloned[strings.Clone(key)] = true
	}
	return cloned
}

// Memory is about the bytes that s takes. It accepts nil.
func (s *Secrecy) Memory() (bytes int) {
	const fixed, entry = 300, 48
	if s == nil {
		return 0
	}
	for _, keys := range []map[string]bool{s.keys, s.plainNames} {
		for key := range keys {
			bytes += entry + document.TextMemory(key)
		}
	}
	return fixed + bytes
}

func (s *Secrecy) addKey(key string, secret bool) {
	if s.plainNames == nil {
		s.keys, s.plainNames = map[string]bool{}, map[string]bool{}
	}
	s.plainNames[key] = true
	if secret {
		s.keys[key] = true
	}
}

// Pick is the part of an object that a source asks for.
type Pick struct {
	// HasFrom tells the pointer to the root from no pointer, which picks View.Default.
	HasFrom bool
	From    document.Pointer
	Keys    []string
}

var dataPointer = document.Pointer{"data"}

// path is exact for the secret kinds, all of which have data, and does not matter for the others.
func (p Pick) path() document.Pointer {
	if p.HasFrom {
		return p.From
	}
	return dataPointer
}

func (p Pick) isData() bool { return slices.Equal(p.path(), dataPointer) }

func (p Pick) child(key string) document.Pointer { return append(slices.Clip(p.path()), key) }

// FirstSecret reports whether a pick asks for something secret, and the first such data key if it
// may be named. For what the pick spells out, the answer does not depend on what the object holds.
func (v *View) FirstSecret(pick Pick) (key string, secret bool) {
	if !v.secret {
		return "", false
	}
	var paths []document.Pointer
	for _, key := range pick.Keys {
		paths = append(paths, pick.child(key))
	}
	if paths == nil && pick.isData() {
		for _, member := range v.object.Content.Members() {
			if v.isShared(member.Key) && !v.isPublicKey(member.Key) {
				if v.mayName(member.Key) {
					key = member.Key
				}
				return key, true
			}
		}
		return "", v.secrecy != nil && v.secrecy.all
	}
	if paths == nil {
		paths = append(paths, pick.path())
	}
	for _, path := range paths {
		if !v.isPublic(path) {
			if len(path) > 1 && path[0] == "data" {
				key = path[1]
			}
			return key, true
		}
	}
	return "", false
}

// isPublic reports whether all that is at or below a path of Document is public.
func (v *View) isPublic(path document.Pointer) bool {
	switch {
	case !v.secret:
		return true
	case len(path) == 0:
		return false
	case path[0] == "data":
		return len(path) > 1 && v.isPublicKey(path[1])
	case path[0] == "metadata":
		return len(path) > 1 && (path[1] == "name" || path[1] == "namespace")
	}
	return path[0] == "apiVersion" || path[0] == "kind" || path[0] == "type"
}

func (v *View) isPublicKey(key string) bool {
	if v.secrecy != nil {
		return !v.secrecy.IsSecret(key)
	}
	_, declared := slices.BinarySearch(v.publicKeys, key)
	return !v.secret || declared
}

func (v *View) mayName(key string) bool { return v.secrecy == nil || v.secrecy.MayName(key) }
