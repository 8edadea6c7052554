package translate

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubemirage/kubemirage/internal/model/input"
)

const (
	// Whoever may annotate an object writes its patterns, and they run for every namespace.
	maxRuleBytes = 32 << 10
	maxRuleSteps = 2000
)

var (
	plainName = regexp.MustCompile(`^[-a-z0-9]+$`)
	validGlob = regexp.MustCompile(`^[-a-z0-9*?]{1,63}$`)
	// dotNetOnly is a lookaround, a backreference, or the subtraction of a class, which RE2 would misread.
	dotNetOnly = regexp.MustCompile(`\(\?(<?[=!]|>)|\\[1-9k]|\[[^\]]*-\[`)
)

// rule picks the namespaces that any of its terms matches.
type rule struct {
	all   bool
	terms []term
	steps int
}

// term is one pattern, or a label selector.
type term struct {
	annotation, text string
	// At most one of these is set. With none, the term is broken and matches nothing.
	name       string
	expression *regexp.Regexp
	selector   labels.Selector
	// unanchored is an expression of reflector's as it is written. Its first match must cover the name too.
	unanchored *regexp.Regexp
	// fault says what is wrong, and what to write.
	fault string
}

func (r *rule) matches(namespace *input.Namespace) bool {
	return r.all || slices.ContainsFunc(r.terms, func(t term) bool { return t.matches(namespace) })
}

func (r *rule) seemsToMatch(namespace *input.Namespace) bool {
	return r.all || slices.ContainsFunc(r.terms, func(t term) bool { return t.seemsToMatch(namespace) })
}

func (r *rule) isBroken() bool { return slices.ContainsFunc(r.terms, term.isBroken) }

func (t term) isBroken() bool { return t.name == "" && t.expression == nil && t.selector == nil }

func (t term) matches(namespace *input.Namespace) bool {
	return t.seemsToMatch(namespace) && (t.unanchored == nil || firstMatchCovers(t.unanchored, namespace.Name))
}

// seemsToMatch is also true for a name that reflector misses by stopping at its first match.
func (t term) seemsToMatch(namespace *input.Namespace) bool {
	switch {
	case t.expression != nil:
		return t.expression.MatchString(namespace.Name)
	case t.selector != nil:
		return t.selector.Matches(labels.Set(namespace.Labels))
	}
	return t.name == namespace.Name
}

func (t term) warning(namespaces []*input.Namespace) string {
	fault := t.fault
	switch missed := t.firstMissed(namespaces); {
	case fault != "":
	case missed != "":
		fault = "does not match " + missed + ", since reflector stops at the first alternative that fits; if it should, write commas between the alternatives"
	case slices.ContainsFunc(namespaces, t.matches):
		return ""
	case t.selector != nil:
		fault = "matches no namespace; label one, or write a selector such as team=a"
	default:
		fault = "matches no namespace; write a namespace's name, or a regular expression for the whole name such as team-.*"
	}
	return fmt.Sprintf("%s: %.100q %s", t.annotation, t.text, fault)
}

// firstMissed returns the first by name of the namespaces that only seem to match, if any.
func (t term) firstMissed(namespaces []*input.Namespace) (name string) {
	if t.unanchored == nil {
		return ""
	}
	for _, namespace := range namespaces {
		if t.seemsToMatch(namespace) && !t.matches(namespace) && (name == "" || namespace.Name < name) {
			name = namespace.Name
		}
	}
	return name
}

func (r *rule) addSelector(annotation, text string) {
	t := term{annotation: annotation, text: text}
	selector, err := labels.Parse(text)
	switch {
	case err != nil || len(text) > maxRuleBytes:
		t.fault = "is not a label selector; write one such as team=a,env in (dev,test)"
	case selector.Empty():
		r.all = true
		return
	default:
		t.selector = selector
	}
	r.terms = append(r.terms, t)
}

func (r *rule) addPatterns(tool, annotation, list string) {
	if len(list) > maxRuleBytes {
		r.terms = append(r.terms, term{annotation: annotation, text: list, fault: "is longer than 32 KiB; write a label selector"})
		return
	}
	for text := range strings.SplitSeq(list, ",") {
		t := term{annotation: annotation, text: strings.TrimSpace(text)}
		switch {
		case t.text == "":
			continue
		case plainName.MatchString(t.text):
			t.name = t.text
		default:
			t.expression, t.fault = r.compile(tool, t.text)
			if tool == Reflector && t.expression != nil {
				// compile has parsed it.
				t.unanchored, _ = regexp.Compile(t.text)
			}
		}
		if validGlob.MatchString(t.text) && strings.Contains(t.text, "*") {
			t.fault = fmt.Sprintf("looks like a glob, but is read as a regular expression; write %q", strings.NewReplacer("*", ".*", "?", ".").Replace(t.text))
		}
		r.terms = append(r.terms, t)
	}
}

// compile anchors a pattern as its tool does: kubernetes-replicator does not group it first.
func (r *rule) compile(tool, text string) (_ *regexp.Regexp, fault string) {
	const invalid = "is not a regular expression; write a name, or a pattern such as team-.*, with commas only between patterns"
	anchored := "^" + text + "$"
	if tool == Reflector {
		if dotNetOnly.MatchString(text) {
			return nil, "cannot be honoured, since only .NET has lookarounds, backreferences and class subtraction; list the namespaces that are meant, or write a label selector"
		}
		if _, err := syntax.Parse(text, syntax.Perl); err != nil {
			return nil, invalid
		}
		anchored = "^(?:" + text + ")$"
	}
	tree, err := syntax.Parse(anchored, syntax.Perl)
	if err != nil {
		return nil, invalid
	}
	if r.steps += steps(tree); r.steps > maxRuleSteps {
		return nil, "cannot be honoured, since the patterns are too large together; write fewer or plain names, or a label selector"
	}
	expression, err := regexp.Compile(anchored)
	if err != nil {
		return nil, invalid
	}
	return expression, ""
}

// steps is about the size of an expression once it is compiled.
func steps(tree *syntax.Regexp) int {
	total := 1 + len(tree.Rune)
	for _, sub := range tree.Sub {
		total += steps(sub)
	}
	return total * max(1, tree.Min, tree.Max)
}
