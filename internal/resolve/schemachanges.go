package resolve

import (
	"slices"
	"strconv"

	"github.com/kubemirage/kubemirage/internal/document"
	"github.com/kubemirage/kubemirage/internal/document/merge"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

var schemaDefault = virtual.SourceReference{Kind: "Default", Name: "schema"}

// schemaChanges is what a kind's schema did to the merged document.
type schemaChanges struct {
	origin int
	// pruned are the paths at and below which the merge's fields no longer hold.
	pruned    pathSet
	defaulted []merge.Field
}

func (b *builder) schemaChanges(result *Result) *schemaChanges {
	changes := &schemaChanges{}
	if !b.kind.HasSchema() {
		return changes
	}
	// The same merge has been written before, so there is no error.
	if merged, err := b.merged.Document(); err == nil {
		changes.origin = b.addOrigin(origin{reference: schemaDefault})
		changes.compare(nil, merged, result.decode().data)
	}
	return changes
}

// compare takes what was merged at a path and what the schema left there. The first may be nil.
func (c *schemaChanges) compare(path document.Pointer, before, after *document.Value) {
	switch {
	case before != nil && (before.Kind() == document.Null && after.Kind() != document.Null ||
		before.Kind() == document.Map && len(before.Members()) == 0 && len(after.Members()) > 0):
		c.pruned.add(path)
		c.compare(path, nil, after)
	case before == nil && len(after.Members()) == 0:
		c.defaulted = append(c.defaulted, merge.Field{Path: slices.Clone(path), Origin: c.origin})
	case after.Kind() == document.Map:
		unmatched := map[string]*document.Value{}
		if before != nil {
			for _, member := range before.Members() {
				unmatched[member.Key] = member.Value
			}
		}
		for _, member := range after.Members() {
			c.compare(append(path, member.Key), unmatched[member.Key], member.Value)
			delete(unmatched, member.Key)
		}
		for key := range unmatched {
			c.pruned.add(append(path, key))
		}
	case after.Kind() == document.List && len(before.Items()) == len(after.Items()):
		for i, item := range after.Items() {
			c.compare(append(path, strconv.Itoa(i)), before.Items()[i], item)
		}
	}
}

// pathSet is a tree of paths.
type pathSet struct {
	member bool
	below  map[string]*pathSet
}

func (s *pathSet) add(path document.Pointer) {
	for _, segment := range path {
		if s.below[segment] == nil {
			s.below = with(s.below, segment, &pathSet{})
		}
		s = s.below[segment]
	}
	s.member = true
}

// covers reports whether a path is in the set, or below one that is.
func (s *pathSet) covers(path document.Pointer) bool {
	for ; s != nil && !s.member && len(path) > 0; path = path[1:] {
		s = s.below[path[0]]
	}
	return s != nil && s.member
}
