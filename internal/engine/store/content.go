package store

import (
	"slices"
	"strings"

	"github.com/kubemirage/kubemirage/internal/model/input"
)

// content is a table's objects at one moment. Each is either in a spread or in its namespace's bucket.
type content struct {
	// buckets are sorted by namespace, and spreads by name. A name has at most one spread.
	buckets []*bucket
	spreads []spread
}

// bucket holds one namespace's objects, sorted by name. It is immutable, and never empty.
type bucket struct {
	namespace string
	objects   []Object
}

// spread is one object in many namespaces. Neither holding nor changing it costs anything for each of them.
type spread struct {
	*entry
	audience *Audience
}

// snapshot returns a content of its own, with the objects of one namespace or of all.
func (c *content) snapshot(namespace string) *content {
	if namespace == "" {
		return &content{slices.Clone(c.buckets), slices.Clone(c.spreads)}
	}
	if objects := c.in(namespace); len(objects) > 0 {
		return &content{buckets: []*bucket{{namespace, objects}}}
	}
	return &content{}
}

// get returns the zero Object if there is none.
func (c *content) get(namespace, name string) Object {
	objects := c.own(namespace)
	if i, found := searchObjects(objects, name); found {
		return objects[i]
	}
	s := c.spreadOf(name)
	if member := s.audience.Find(namespace); member != nil {
		return Object{member, s.entry}
	}
	return Object{}
}

// in returns a namespace's objects, sorted by name.
func (c *content) in(namespace string) []Object {
	var objects []Object
	for _, s := range c.spreads {
		if member := s.audience.Find(namespace); member != nil {
			objects = append(objects, Object{member, s.entry})
		}
	}
	return joinObjects(objects, c.own(namespace))
}

func (c *content) own(namespace string) []Object {
	if i, found := c.searchBuckets(namespace); found {
		return c.buckets[i].objects
	}
	return nil
}

func (c *content) spreadOf(name string) spread {
	if i, found := c.searchSpreads(name); found {
		return c.spreads[i]
	}
	return spread{}
}

// put makes changes to the object of one name, each in a namespace of its own.
func (c *content) put(name string, changes []change) {
	s := c.spreadOf(name)
	var leaving []*input.Namespace
	for _, change := range changes {
		namespace := change.namespace().Name
		if member := s.audience.Find(namespace); member != nil {
			leaving = append(leaving, member)
		}
		c.putOwn(namespace, name, change.after)
	}
	if len(leaving) > 0 {
		c.setSpread(name, spread{s.entry, s.audience.Change(leaving, nil)})
	}
}

// putSpread gives namespaces one object. Those that are left of the name's last spread keep theirs.
func (c *content) putSpread(next spread) {
	if last := c.spreadOf(next.name); last.audience != next.audience {
		for _, member := range last.audience.Namespaces() {
			if next.audience.Find(member.Name) == nil {
				c.putOwn(member.Name, next.name, Object{member, last.entry})
			}
		}
		for _, member := range next.audience.Namespaces() {
			c.putOwn(member.Name, next.name, Object{})
		}
	}
	c.setSpread(next.name, next)
}

func (c *content) setSpread(name string, next spread) {
	switch i, found := c.searchSpreads(name); {
	case next.audience == nil:
		c.spreads = slices.Delete(c.spreads, i, i+1)
	case found:
		c.spreads[i] = next
	default:
		c.spreads = slices.Insert(c.spreads, i, next)
	}
}

// putOwn stores an object in a bucket or, given the zero Object, removes it from there.
func (c *content) putOwn(namespace, name string, next Object) {
	var objects []Object
	at, exists := c.searchBuckets(namespace)
	if exists {
		objects = c.buckets[at].objects
	}
	i, found := searchObjects(objects, name)
	rest := objects[i:]
	if found {
		rest = rest[1:]
	}
	switch {
	case next.entry != nil:
		objects = slices.Concat(objects[:i], []Object{next}, rest)
	case found:
		objects = slices.Concat(objects[:i], rest)
	default:
		return
	}
	switch {
	case len(objects) == 0:
		c.buckets = slices.Delete(c.buckets, at, at+1)
	case exists:
		c.buckets[at] = &bucket{namespace, objects}
	default:
		c.buckets = slices.Insert(c.buckets, at, &bucket{namespace, objects})
	}
}

// undo takes a record back, in one namespace or in all.
func (c *content) undo(r *record, namespace string) {
	if only := r.runs[0]; namespace == "" && r.audience != nil && len(r.runs) == 1 && only.before != nil && only.oldNamespace == nil {
		c.putSpread(spread{only.before, r.audience})
		return
	}
	var reversed []change
	for done := range r.in(namespace).all() {
		reversed = append(reversed, change{before: done.after, after: done.before})
	}
	c.put(r.name, reversed)
}

func (c *content) searchBuckets(namespace string) (int, bool) {
	return slices.BinarySearchFunc(c.buckets, namespace, func(b *bucket, namespace string) int { return strings.Compare(b.namespace, namespace) })
}

func (c *content) searchSpreads(name string) (int, bool) {
	return slices.BinarySearchFunc(c.spreads, name, func(s spread, name string) int { return strings.Compare(s.name, name) })
}

func searchObjects(objects []Object, name string) (int, bool) {
	return slices.BinarySearchFunc(objects, name, func(o Object, name string) int { return strings.Compare(o.name, name) })
}

// joinObjects takes two sorted lists, and may write to the first.
func joinObjects(objects, more []Object) []Object {
	if len(objects) == 0 {
		return more
	}
	objects = append(objects, more...)
	if len(more) > 0 {
		slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.name, b.name) })
	}
	return objects
}
