package translate

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// firstMatchCovers is reflector's test of a name. It takes the first match that it finds, and then
// compares lengths, so app|app-prod finds app in app-prod and does not match it.
func firstMatchCovers(pattern *regexp.Regexp, name string) bool {
	match := pattern.FindStringIndex(name)
	return match != nil && match[1]-match[0] == len(name)
}

// firstMatchGlobs narrows the globs of all that a pattern could cover to what firstMatchCovers accepts.
// It returns false if it cannot be sure of that.
func firstMatchGlobs(pattern *regexp.Regexp, globs []string) (_ []string, exact bool) {
	tree, err := syntax.Parse(pattern.String(), syntax.Perl)
	if err != nil || isLazy(tree) {
		return nil, false
	}
	alternatives := expandToGlobs(tree)
	for i, open := range alternatives {
		for j, other := range alternatives {
			if i != j && hasWildcard(open) && mayCutShort(other, open) {
				return nil, false
			}
		}
	}
	return slices.DeleteFunc(globs, func(text string) bool {
		return plainName.MatchString(text) && !firstMatchCovers(pattern, text)
	}), alternatives != nil
}

func isLazy(tree *syntax.Regexp) bool {
	repeats := tree.Op == syntax.OpStar || tree.Op == syntax.OpPlus || tree.Op == syntax.OpQuest
	return repeats && tree.Flags&syntax.NonGreedy != 0 || slices.ContainsFunc(tree.Sub, isLazy)
}

func hasWildcard(text string) bool { return strings.ContainsAny(text, "*?") }

// mayCutShort is false only if one alternative cannot match just the start of a name that another covers.
func mayCutShort(one, another string) bool {
	if strings.HasSuffix(one, "*") || strings.HasSuffix(one, "$") {
		return false
	}
	a, b := fixedStart(one), fixedStart(another)
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}

// fixedStart is the text before an alternative's first wildcard.
func fixedStart(alternative string) string {
	text := strings.TrimLeft(alternative, "^")
	if end := strings.IndexAny(text, "*?^$"); end >= 0 {
		return text[:end]
	}
	return text
}
