package resolve

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/kubemirage/kubemirage/internal/document"
	"github.com/kubemirage/kubemirage/internal/resolve/expression"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// Failure says why a virtual object is not served. Its message holds nothing secret.
type Failure struct {
	Reason, Message string
	// SourceGone says that what the definition asks for is absent or not shared. It is false when an
	// object that a selector or a search found fails itself, since anyone may have put that object there.
	SourceGone bool
}

func (f *Failure) Error() string { return f.Reason + ": " + f.Message }

const maxMessage = 1024

func fail(reason, format string, args ...any) *Failure {
	message := strings.Map(printable, fmt.Sprintf(format, args...))
	if len(message) > maxMessage {
		// A message starts with the place and ends with the fix, so the middle is what can go.
		const kept = maxMessage/2 - 2
		message = strings.ToValidUTF8(message[:kept]+"..."+message[len(message)-kept:], "")
	}
	return &Failure{Reason: reason, Message: message}
}

func sourceGone(format string, args ...any) *Failure {
	failure := fail(v1alpha1.ReasonSourceNotFound, format, args...)
	failure.SourceGone = true
	return failure
}

// printable keeps what a message quotes from starting a line of its own in a log or a terminal.
func printable(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}

var documentReasons = map[document.ErrorKind]string{
	document.ParseError:    v1alpha1.ReasonParseError,
	document.Conflict:      v1alpha1.ReasonMergeConflict,
	document.LimitExceeded: v1alpha1.ReasonLimitExceeded,
	document.MissingPath:   v1alpha1.ReasonKeyNotFound,
	document.InvalidResult: v1alpha1.ReasonInvalidResult,
}

// documentFailure reports an error of package merge or format.
func documentFailure(subject string, err error, secretInput bool) *Failure {
	fault, ok := errors.AsType[*document.Error](err)
	if !ok {
		return fail(v1alpha1.ReasonInvalidResult, "%s cannot be read as a document", subject)
	}
	message := fault.Detailed()
	if secretInput {
		message = fault.Error()
	}
	if fault.Kind == document.MissingPath {
		message += "; add it to the source, correct the definition, or set optional: true"
	}
	return fail(documentReasons[fault.Kind], "%s: %s", subject, message)
}

// expressionFailure reports an error of Program.Eval.
func expressionFailure(subject string, err error, secretInput bool) *Failure {
	if errors.Is(err, expression.ErrCostLimit) {
		return costFailure(subject)
	}
	fault, ok := errors.AsType[*expression.Error](err)
	switch {
	case !ok:
		return documentFailure(subject, err, secretInput)
	case secretInput:
		return fail(v1alpha1.ReasonExpressionError, "%s: %s", subject, fault.Error())
	}
	return fail(v1alpha1.ReasonExpressionError, "%s: %s", subject, fault.Detailed())
}

func costFailure(subject string) *Failure {
	return fail(v1alpha1.ReasonLimitExceeded,
		"%s: the CEL cost of the result, chains included, is over 1,000,000; loop over less, or give expressions less input", subject)
}

// listOf joins at most ten items, and counts the rest.
func listOf(items []string) string {
	const shown = 10
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}
