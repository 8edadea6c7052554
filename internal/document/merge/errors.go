package merge

import (
	"errors"
	"slices"

	"github.com/kubemirage/kubemirage/internal/document"
)

// newError returns an error at path. summary must be fixed text.
func newError(kind document.ErrorKind, summary string, path document.Pointer, origins ...int) *document.Error {
	return errorAt(&document.Error{Kind: kind, Summary: summary}, path, origins...)
}

// errorAt puts path in front of err's own, and sets the sources that caused it.
func errorAt(err *document.Error, path document.Pointer, origins ...int) *document.Error {
	err.Path, err.Origins = slices.Concat(path, err.Path), origins
	return err
}

// asError converts err. The message of a foreign error goes into Detail, since it might quote a secret.
func asError(err error) *document.Error {
	if typed, ok := errors.AsType[*document.Error](err); ok {
		return typed
	}
	return &document.Error{Kind: document.InvalidResult, Summary: "the sources cannot be merged", Detail: err.Error()}
}

// completeError sets the key and sorts the origins of an error that is about to leave the package.
func (m *merger) completeError(err *document.Error) error {
	if len(err.Path) > 0 && !m.nestedKeys[err.Path[0]] {
		err.Key = err.Path[0]
	}
	err.Origins = m.inMergeOrder(err.Origins)
	return err
}

// inMergeOrder returns each of origins once, earlier layers first.
func (m *merger) inMergeOrder(origins []int) []int {
	if len(origins) == 0 {
		return nil
	}
	ordered := slices.Clone(origins)
	slices.SortFunc(ordered, func(a, b int) int { return m.rank[a] - m.rank[b] })
	return slices.Compact(ordered)
}

func (m *merger) addOrigin(origin int) {
	if _, known := m.rank[origin]; !known {
		m.rank[origin] = len(m.rank)
	}
}
