package source

import (
	"cmp"
	"slices"

	"github.com/kubemirage/kubemirage/internal/model/input"
)

// maxSearched bounds the matches that are remembered, since tenants choose the selectors.
const maxSearched = 1 << 19

type searchKey struct {
	name, selector string
	orAlias        bool
}

type search struct {
	query input.Query
	found []*input.Meta
}

func (k *kindCache) find(query input.Query) ([]*input.Meta, error) {
	if query.Namespace == "" && k.kind.Namespaced {
		return k.search(query)
	}
	k.mu.RLock()
	defer k.mu.RUnlock()
	if k.err != nil {
		return nil, k.err
	}
	return k.metas.appendMatches(nil, query.Namespace, query), nil
}

func (k *kindCache) search(query input.Query) ([]*input.Meta, error) {
	key := searchKey{name: query.Name, orAlias: query.OrAlias}
	if query.Selector != nil {
		key.selector = query.Selector.String()
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.err != nil {
		return nil, k.err
	}
	s, known := k.searches[key]
	if !known {
		for namespace := range k.metas {
			s.found = k.metas.appendMatches(s.found, namespace, query)
		}
		s.query, s.found = query, sortMetas(s.found)
		if k.searched += len(s.found); k.searched > maxSearched {
			k.searched = len(s.found)
			clear(k.searches)
		}
		k.searches[key] = s
	}
	return s.found, nil
}

func sortMetas(metas []*input.Meta) []*input.Meta {
	slices.SortFunc(metas, func(a, b *input.Meta) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return slices.Clip(metas)
}
