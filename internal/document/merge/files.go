package merge

import (
	"github.com/kubemirage/kubemirage/internal/document"
	"github.com/kubemirage/kubemirage/internal/document/format"
)

// place is where in the result two values meet.
type place struct {
	// path shares its array with the places of siblings; copy it to keep it.
	path document.Pointer
	// format is that of the file that path is in, whose key is
	// path[fileDepth-1]. It is "" outside any file.
	format    format.Format
	fileDepth int
}

func (p place) child(segment string) place {
	p.path = append(p.path, segment)
	return p
}

func (p place) replacesWhole() bool { return p.format.ReplacesWhole(p.path[p.fileDepth:]) }

// admit reads a top-level PEM key as it arrives. Unlike any other file, it is
// checked even if no second source holds it.
func (r *Result) admit(n *node) *document.Error {
	if n.kind() == document.Null || n.pointed || r.options.formatOf(n.key) != format.PEM {
		return nil
	}
	at := place{path: document.Pointer{n.key}}
	if n.kind() != document.String {
		text, err := format.PEM.Write(n.value, r.options.MaxBytes)
		if err != nil {
			return blame(asError(err), at.path, n.origin)
		}
		n.value = document.NewString(text)
	}
	isEmpty, err := r.parse(n, format.PEM, at)
	if isEmpty {
		n.value, n.file = document.NewList(nil), &file{format: format.PEM, binary: n.value.IsBinary()}
	}
	return err
}

// enterFiles parses the values of a key if they are to be merged as files.
// settled means that one was empty, and that dst is now the other.
//
// A top-level key with a format is a file. Deeper down, a string is data
// whatever its key is called, unless a pointer goes on past it.
func (r *Result) enterFiles(dst, src *node, at place) (settled bool, err *document.Error) {
	isTopLevel := len(at.path) == 1
	mayEnter := isTopLevel || src.pointed || dst.pointed || dst.file != nil
	if !mayEnter || !mayBeFile(dst) || !mayBeFile(src) {
		return false, nil
	}
	f := r.options.formatOf(dst.key)
	if f == format.Text {
		return false, checkNotOpaque(dst, src, at)
	}
	dstIsEmpty, err := r.parse(dst, f, at)
	if err != nil {
		return false, err
	}
	srcIsEmpty, err := r.parse(src, f, at)
	if err != nil || dstIsEmpty && srcIsEmpty {
		return true, err
	}
	settled = dstIsEmpty || srcIsEmpty
	if !settled && dst.file == nil && src.file == nil {
		return false, nil // Neither was text, so the result is not.
	}
	merged := &file{format: f, binary: dst.isBinary() || src.isBinary()}
	if dstIsEmpty {
		dst.become(src)
	}
	dst.file, src.file = merged, merged
	if f == format.Properties {
		if err = r.flatten(at, dst); err == nil && !settled {
			err = r.flatten(at, src)
		}
	}
	return settled, err
}

// mayBeFile is false for a null, which removes a file without reading it.
func mayBeFile(n *node) bool {
	return n.file != nil || n.kind() == document.String || !n.value.IsScalar()
}

func (n *node) isBinary() bool { return n.value.IsBinary() || n.file != nil && n.binary }

// checkNotOpaque refuses a pointer into top-level text that has no format, which
// would otherwise replace a whole file with one field.
func checkNotOpaque(dst, src *node, at place) *document.Error {
	if len(at.path) > 1 || !src.pointed || dst.kind() != document.String || dst.isEmpty() {
		return nil
	}
	return failure(document.ParseError, "`into` leads into text that has no format; give the key one in merge.files", at.path, dst.origin, src.origin)
}

// parse replaces text with its content, unless it is an empty file.
func (r *Result) parse(n *node, f format.Format, at place) (isEmpty bool, failure *document.Error) {
	if n.file != nil || n.kind() != document.String {
		return false, nil
	}
	if err := r.spend(0); err != nil {
		return false, err
	}
	content, err := r.options.Cache.parse(f, n.value.Text(), r.options.MaxBytes)
	if err != nil {
		failure = blame(asError(err), at.path, n.origin)
		if len(at.path) > 1 {
			failure.Line = 0 // It is not a line of the top-level key.
		}
		return false, failure
	}
	if content == nil {
		return true, nil
	}
	r.spent += content.Size()
	n.value, n.file = content, &file{format: f, binary: n.value.IsBinary()}
	return false, nil
}
