package merge

import (
	"slices"
	"strconv"

	"github.com/kubemirage/kubemirage/internal/document"
	"github.com/kubemirage/kubemirage/internal/document/format"
)

func (r *Result) mergeLists(dst, src *node, at place) *document.Error {
	strategy := r.options.Lists
	if dst.file != nil && dst.format == format.PEM {
		strategy = Union
	}
	if strategy == "" || strategy == Replace || strategy == ByKey && !(r.isKeyed(dst) && r.isKeyed(src)) {
		return r.choose(dst, src, at)
	}
	if err := r.open(dst, src); err != nil {
		return err
	}
	if err := r.chooseTag(dst, src, at); err != nil {
		return err
	}
	switch strategy {
	case Union:
		unite(dst, src)
	case ByIndex:
		return r.mergeByIndex(dst, src, at)
	case ByKey:
		return r.mergeByKey(dst, src, at)
	default:
		dst.ordered = append(dst.ordered, src.ordered...)
	}
	return nil
}

// unite keeps the first of equal items.
func unite(dst, src *node) {
	candidates := src.ordered
	if dst.byIdentity == nil {
		candidates = slices.Concat(dst.ordered, src.ordered)
		dst.ordered, dst.byIdentity = nil, map[string][]*node{}
	}
	for _, item := range candidates {
		identity := item.content().Identity()
		if equal := dst.byIdentity[identity]; equal != nil {
			equal[0].beat(item)
			continue
		}
		dst.ordered, dst.byIdentity[identity] = append(dst.ordered, item), []*node{item}
	}
}

func (r *Result) mergeByIndex(dst, src *node, at place) *document.Error {
	for i, item := range src.ordered {
		if i == len(dst.ordered) {
			dst.ordered = append(dst.ordered, item)
		} else if err := r.mergeValues(dst.ordered[i], item, at.child(strconv.Itoa(i))); err != nil {
			return err
		}
	}
	return nil
}

// mergeByKey pairs items by their key. Where a key repeats, the nth item with it
// meets the nth, so that a source is never merged with itself.
func (r *Result) mergeByKey(dst, src *node, at place) *document.Error {
	if dst.byIdentity == nil {
		dst.byIdentity = map[string][]*node{}
		for i, item := range dst.ordered {
			key := r.listKeyOf(item).Identity()
			item.position, dst.byIdentity[key] = i, append(dst.byIdentity[key], item)
		}
	}
	met := map[string]int{}
	for _, item := range src.ordered {
		key := r.listKeyOf(item).Identity()
		peers, nth := dst.byIdentity[key], met[key]
		met[key]++
		if nth == len(peers) {
			item.position = len(dst.ordered)
			dst.ordered, dst.byIdentity[key] = append(dst.ordered, item), append(peers, item)
		} else if err := r.mergeValues(peers[nth], item, at.child(strconv.Itoa(peers[nth].position))); err != nil {
			return err
		}
	}
	return nil
}

// isKeyed reports whether every item of list has the list key.
func (r *Result) isKeyed(list *node) bool {
	lacksKey := func(item *node) bool { return r.listKeyOf(item) == nil }
	if list.isOpen() {
		return list.byIdentity != nil || !slices.ContainsFunc(list.ordered, lacksKey)
	}
	return !slices.ContainsFunc(list.value.Items(), func(item *document.Value) bool { return lacksKey(&node{value: item}) })
}

func (r *Result) listKeyOf(item *node) *document.Value {
	var key *document.Value
	if !item.isOpen() {
		key = item.value.Get(r.options.ListKey)
	} else if member := item.byKey[r.options.ListKey]; member != nil {
		key = member.content()
	}
	if key == nil || key.Kind() == document.Null {
		return nil
	}
	return key
}

// mergeIntoItem follows a segment of `into`, which is src's key, into a list.
func (r *Result) mergeIntoItem(list, src *node, at place) *document.Error {
	at = at.child(src.key)
	item, err := r.itemAt(list, src, at)
	if item == nil {
		return err
	}
	return r.mergeValues(item, src, at)
}

// itemAt returns the item of list that src's key names. For "-" it appends src
// and returns nil.
func (r *Result) itemAt(list, src *node, at place) (*node, *document.Error) {
	if err := r.open(list); err != nil {
		return nil, err
	}
	list.byIdentity = nil
	if src.key == "-" {
		list.ordered = append(list.ordered, src)
		return nil, nil
	}
	index, ok := document.ListIndex(src.key, len(list.ordered))
	if !ok {
		return nil, failure(document.MissingPath, "`into` leads into a list; give the index of an item, or - to append", at.path, src.origin)
	}
	return list.ordered[index], nil
}
