package merge

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubemirage/kubemirage/internal/document"
)

// alignProperties gives two maps in a properties file one form where one has the
// list hosts and the other the names hosts[0] and hosts[1].
func (r *Result) alignProperties(dst, src *node, at place) *document.Error {
	for _, n := range []*node{dst, src} {
		if err := r.flatten(at, n); err != nil {
			return err
		}
	}
	if err := r.alignLists(src, dst, at); err != nil {
		return err
	}
	return r.alignLists(dst, src, at)
}

// alignLists gathers the names in indexed into a list wherever listed has one,
// so that Options.Lists applies. Names that make no whole list, such as hosts[1]
// alone, stand for single items, so there the list is spread into names.
func (r *Result) alignLists(listed, indexed *node, at place) *document.Error {
	if !slices.ContainsFunc(listed.ordered, isList) {
		return nil
	}
	parts := map[string][]part{}
	for _, member := range indexed.ordered {
		if member.removed || !strings.Contains(member.key, "[") {
			continue
		}
		if err := r.spend(len(member.key)); err != nil {
			return err
		}
		if index := listIndex.FindStringIndex(member.key); index != nil {
			if name := member.key[:index[0]]; isList(listed.byKey[name]) && indexed.byKey[name] == nil {
				parts[name] = append(parts[name], part{member.key[index[0]:], member})
			}
		}
	}
	if len(parts) == 0 {
		return nil
	}
	replacements := map[*node][]*node{}
	for name, members := range parts {
		list := gather(members, 0)
		if list == nil || indexed.pointed {
			leaves, err := r.spread(nil, name, listed.byKey[name])
			if err != nil {
				return err
			}
			replacements[listed.byKey[name]] = leaves
			continue
		}
		for _, member := range members {
			replacements[member.node] = nil
		}
		list.key = name
		replacements[members[0].node] = []*node{list}
	}
	for _, n := range []*node{listed, indexed} {
		n.replaceMembers(replacements)
		if err := r.reflatten(n, at); err != nil {
			return err
		}
	}
	return nil
}

func isList(n *node) bool { return n != nil && n.kind() == document.List }

func (n *node) replaceMembers(replacements map[*node][]*node) {
	var members []*node
	for _, member := range n.ordered {
		if replacement, found := replacements[member]; found {
			members = append(members, replacement...)
		} else {
			members = append(members, member)
		}
	}
	n.ordered = members
}

var listIndex = regexp.MustCompile(`\[(0|[1-9][0-9]{0,8})\]`)

// part is a property, and what is left of its name below some place.
type part struct {
	rest string
	node *node
}

// gather returns the one value that parts spell, or nil if there is none.
func gather(parts []part, depth int) *node {
	first := parts[0]
	if len(parts) == 1 && first.rest == "" {
		return first.node
	}
	if !slices.ContainsFunc(parts, func(p part) bool { return !strings.HasPrefix(p.rest, ".") }) {
		item := &node{value: document.NewMap(nil), origin: first.node.origin, children: &children{byKey: map[string]*node{}, flat: true}}
		for _, p := range parts {
			item.addMember(p.node.renamed(p.rest[1:]))
		}
		return item
	}
	byIndex := map[string][]part{}
	for _, p := range parts {
		index, rest, closed := strings.Cut(p.rest, "]")
		if !closed || depth == document.MaxDepth {
			return nil
		}
		byIndex[index] = append(byIndex[index], part{rest, p.node})
	}
	items := make([]*node, len(byIndex))
	for i := range items {
		if item := byIndex["["+strconv.Itoa(i)]; item != nil {
			items[i] = gather(item, depth+1)
		}
		if items[i] == nil {
			return nil
		}
	}
	return &node{value: document.NewList(nil), origin: first.node.origin, children: &children{ordered: items}}
}

// renamed returns a copy, so that n is unchanged if gathering fails.
func (n *node) renamed(key string) *node {
	renamed := *n
	renamed.key, renamed.keySpelling = key, document.Spelling{}
	return &renamed
}

// spread appends the leaves of n, under the names that they are written with.
func (r *Result) spread(leaves []*node, name string, n *node) ([]*node, *document.Error) {
	if err := r.spend(len(name)); err != nil {
		return nil, err
	}
	if n.value.IsScalar() {
		return append(leaves, n.renamed(name)), nil
	}
	err := r.open(n)
	for i := 0; err == nil && i < len(n.ordered); i++ {
		suffix := "." + n.segment(i)
		if isList(n) {
			suffix = "[" + n.segment(i) + "]"
		}
		leaves, err = r.spread(leaves, name+suffix, n.ordered[i])
	}
	return leaves, err
}
