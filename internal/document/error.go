package document

import (
	"fmt"
	"strings"
)

// ErrorKind says what went wrong, for callers that report a reason.
type ErrorKind uint8

const (
	// ParseError is a file that is malformed or ambiguous.
	ParseError ErrorKind = iota + 1
	// Conflict is two sources that disagree where the options forbid it.
	Conflict
	// LimitExceeded is a document that is too large or too deep.
	LimitExceeded
	// MissingPath is a pointer or key that the document does not have.
	MissingPath
	// InvalidResult is a value that the target format cannot hold.
	InvalidResult
)

// Error is every failure to read, merge or write a document. Error() is safe to
// show for secret input; Detailed() is not.
type Error struct {
	Kind ErrorKind
	// Origins are the sources involved, earlier first. It is empty if the
	// result as a whole is at fault.
	Origins []int
	// Key is the top-level key or file concerned. It is empty if there is
	// none, or if that name itself came from inside a value.
	Key string
	// Line counts from 1 within the file Key. It is 0 if unknown.
	Line int
	// Summary is fixed text that gives the cause and the fix.
	Summary string

	// Path is where it happened. It may quote the input.
	Path Pointer
	// Detail adds to Summary. It may quote the input.
	Detail string
}

// Error returns fixed text, the top-level key and the line, and nothing else.
func (e *Error) Error() string { return e.render(nil, "") }

// Detailed returns the whole message, for input that is not secret.
func (e *Error) Detailed() string { return e.render(e.Path, e.Detail) }

// maxQuoted keeps a huge key or token from filling a status.
const maxQuoted = 256

func (e *Error) render(path Pointer, detail string) string {
	var location []string
	if e.Key != "" {
		location = append(location, fmt.Sprintf("key %q", shorten(e.Key)))
	}
	if e.Line > 0 {
		location = append(location, fmt.Sprintf("line %d", e.Line))
	}
	if len(path) > 1 || len(path) == 1 && path[0] != e.Key {
		location = append(location, "path "+shorten(path.String()))
	}
	message := e.Summary
	if len(location) > 0 {
		message = strings.Join(location, ", ") + ": " + message
	}
	if detail != "" {
		message += " (" + shorten(detail) + ")"
	}
	return message
}

func shorten(text string) string {
	if len(text) > maxQuoted {
		text = text[:maxQuoted] + "..."
	}
	return strings.ToValidUTF8(text, "?")
}
