package translate

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// The bounds of a NamespaceMatch.
const (
	maxNames        = 256
	maxRequirements = 32
)

// native returns matches that do not overlap, and that together select the same namespaces as the rule, future ones too.
// exact is false if no such matches exist.
func (r *rule) native() (matches []v1alpha1.NamespaceMatch, exact bool) {
	if r.all {
		return []v1alpha1.NamespaceMatch{{Names: []string{"*"}}}, true
	}
	var names []string
	var selector *v1alpha1.LabelSelector
	for _, t := range r.terms {
		switch {
		case t.name != "":
			names = append(names, t.name)
		case t.expression != nil:
			globs := globsOf(t.expression)
			isExact := globs != nil
			if isExact && t.unanchored != nil {
				globs, isExact = firstMatchGlobs(t.unanchored, globs)
			}
			if !isExact {
				return nil, false
			}
			names = append(names, globs...)
		case t.selector != nil:
			if selector = nativeSelector(t.selector); selector == nil {
				return nil, false
			}
		}
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > 0 {
		matches = append(matches, v1alpha1.NamespaceMatch{Names: names})
	}
	if selector != nil {
		matches = append(matches, v1alpha1.NamespaceMatch{Selector: selector, Except: names})
	}
	return matches, len(names) <= maxNames && !slices.ContainsFunc(names, func(name string) bool { return !validGlob.MatchString(name) })
}

var manyStars = regexp.MustCompile(`\*+`)

// globsOf returns nil unless a few globs match the same names as the expression.
func globsOf(expression *regexp.Regexp) []string {
	tree, err := syntax.Parse(expression.String(), syntax.Perl)
	if err != nil {
		return nil
	}
	globs := expandToGlobs(tree)
	for i, text := range globs {
		// Add * where the expression has no ^ or $.
		if !strings.HasPrefix(text, "^") {
			text = "*" + text
		}
		if !strings.HasSuffix(text, "$") {
			text += "*"
		}
		globs[i] = manyStars.ReplaceAllString(strings.TrimRight(strings.TrimLeft(text, "^"), "$"), "*")
	}
	return globs
}

// expandToGlobs returns an expression's alternatives as globs, with ^ and $ for its anchors, or nil.
func expandToGlobs(tree *syntax.Regexp) []string {
	switch tree.Op {
	case syntax.OpEmptyMatch:
		return []string{""}
	case syntax.OpBeginText:
		return []string{"^"}
	case syntax.OpEndText:
		return []string{"$"}
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return []string{"?"}
	case syntax.OpLiteral:
		if text := string(tree.Rune); plainName.MatchString(text) {
			return []string{text}
		}
	case syntax.OpCharClass:
		return spellClass(tree.Rune)
	case syntax.OpCapture:
		return expandToGlobs(tree.Sub[0])
	case syntax.OpQuest:
		if some := expandToGlobs(tree.Sub[0]); some != nil {
			return append(some, "")
		}
	case syntax.OpStar, syntax.OpPlus:
		switch repeated := strings.Join(expandToGlobs(tree.Sub[0]), ","); {
		case repeated == "?" && tree.Op == syntax.OpPlus:
			return []string{"?*"}
		case repeated == "?":
			return []string{"*"}
		case repeated == "^" && tree.Op == syntax.OpStar:
			return []string{""}
		}
	case syntax.OpConcat, syntax.OpAlternate:
		return spellParts(tree)
	default:
	}
	return nil
}

func spellClass(ranges []rune) (characters []string) {
	const most = 10
	for bounds := range slices.Chunk(ranges, 2) {
		for r := bounds[0]; r <= bounds[1]; r++ {
			if characters = append(characters, string(r)); len(characters) > most || !plainName.MatchString(string(r)) {
				return nil
			}
		}
	}
	return characters
}

func spellParts(tree *syntax.Regexp) []string {
	all := expandToGlobs(tree.Sub[0])
	for _, sub := range tree.Sub[1:] {
		next := expandToGlobs(sub)
		if all == nil || next == nil || len(all)*len(next) > maxNames {
			return nil
		}
		if tree.Op == syntax.OpAlternate {
			all = append(all, next...)
			continue
		}
		var joined []string
		for _, head := range all {
			for _, tail := range next {
				joined = append(joined, head+tail)
			}
		}
		all = joined
	}
	return all
}

var nativeOperators = map[selection.Operator]metav1.LabelSelectorOperator{
	selection.Equals: metav1.LabelSelectorOpIn, selection.DoubleEquals: metav1.LabelSelectorOpIn, selection.In: metav1.LabelSelectorOpIn,
	selection.NotEquals: metav1.LabelSelectorOpNotIn, selection.NotIn: metav1.LabelSelectorOpNotIn,
	selection.Exists: metav1.LabelSelectorOpExists, selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
}

// nativeSelector returns nil for one that compares numbers, or is too long.
func nativeSelector(selector labels.Selector) *v1alpha1.LabelSelector {
	requirements, _ := selector.Requirements()
	native := &v1alpha1.LabelSelector{}
	for _, requirement := range requirements {
		next := v1alpha1.LabelRequirement{Key: requirement.Key(), Operator: nativeOperators[requirement.Operator()]}
		for _, value := range requirement.Values().List() {
			next.Values = append(next.Values, v1alpha1.LabelValue(value))
		}
		if next.Operator == "" || len(next.Values) > maxNames || len(requirements) > maxRequirements {
			return nil
		}
		native.MatchExpressions = append(native.MatchExpressions, next)
	}
	return native
}
