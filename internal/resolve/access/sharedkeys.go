package access

import (
	"slices"
	"strings"

	"github.com/kubemirage/kubemirage/internal/model/glob"
	"github.com/kubemirage/kubemirage/internal/model/input"
)

// maxNamedKeys keeps the record of a source with very many keys small.
const maxNamedKeys = 32

// SharedKeys returns the globs by which the object is shared. Only "*" covers its metadata too.
func (v *View) SharedKeys() []string {
	if v.keys == nil {
		return []string{"*"}
	}
	return v.keys
}

// PickedKeys names the top-level keys that a pick takes from the object. Where those are many, or the
// pick takes more than keys, it returns SharedKeys.
func (v *View) PickedKeys(pick Pick) []string {
	path := pick.From
	switch {
	case !pick.HasFrom:
	case v.object.HasData && len(path) > 0 && path[0] == "data":
		path = path[1:]
	case v.object.HasData || len(path) == 0 || path[0] == "metadata":
		return v.SharedKeys()
	}
	wanted := pick.Keys
	if len(path) > 0 {
		wanted = path[:1]
	}
	var keys []string
	for _, member := range v.content().Members() {
		if len(wanted) == 0 || slices.Contains(wanted, member.Key) {
			keys = append(keys, member.Key)
		}
	}
	if len(keys) > maxNamedKeys {
		return v.SharedKeys()
	}
	return keys
}

// AllowsKeys reports whether the request may read an object's keys, as PickedKeys gave them earlier.
// A glob among them must still be shared as it is spelled.
func (r *Request) AllowsKeys(meta *input.Meta, keys []string) bool {
	shared, allowed := r.sharedKeys(meta)
	if !allowed || shared == nil {
		return allowed
	}
	var meter glob.Meter
	globs := wildcards(shared)
	return !slices.ContainsFunc(keys, func(key string) bool {
		_, isListed := slices.BinarySearch(shared, key)
		return !isListed && (strings.ContainsAny(key, "*?") || !meter.MatchAny(globs, key))
	})
}
