package format

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/kubemirage/kubemirage/internal/document"
)

const (
	maxTagBytes      = 256
	maxTagDirectives = 100
)

// tagDirective finds the prefix of a %TAG directive, after any line break that
// the library knows and Decode leaves. Block scalars are indented, and so
// never match.
var tagDirective = regexp.MustCompile(`(?:\A|[\n\x{85}\x{2028}\x{2029}])\x{FEFF}*%TAG[ \t]+[!-~]+[ \t]+([!-~]+)`)

// checkTagDirectives must come before loading: the library copies a prefix into
// every node that uses it, and searches all directives for each tag.
func checkTagDirectives(text string) *document.Error {
	if !strings.Contains(text, "%TAG") {
		return nil
	}
	for i, match := range tagDirective.FindAllStringSubmatchIndex(text, maxTagDirectives+1) {
		switch start, end := match[2], match[3]; {
		case end-start > maxTagBytes:
			return tagTooLong(lineAt(text, start))
		case i == maxTagDirectives:
			return &document.Error{Kind: document.LimitExceeded, Line: lineAt(text, start), Summary: fmt.Sprintf("the file has more than %d %%TAG directives", maxTagDirectives)}
		}
	}
	return nil
}

func tagTooLong(line int) *document.Error {
	return &document.Error{Kind: document.LimitExceeded, Line: line, Summary: fmt.Sprintf("a YAML tag is longer than %d bytes", maxTagBytes)}
}
