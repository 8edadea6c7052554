package access

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubemirage/kubemirage/internal/model/glob"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// share is an owner's consent for one namespace, from annotations or from a Share.
type share struct {
	// keys are globs; nil stands for all keys.
	keys  []string
	alias string
}

// annotatedShare reads an object's share annotations. One that is empty or malformed shares
// nothing, even if the others are sound: leaving a restriction out would share too much.
func annotatedShare(meta *input.Meta, target *input.Namespace) (share, bool) {
	names, hasNames := meta.Annotations[v1alpha1.AnnotationShareWith]
	selector, hasSelector := meta.Annotations[v1alpha1.AnnotationShareSelector]
	if !hasNames && !hasSelector ||
		hasNames && !namesAllow(names, target) ||
		hasSelector && !selectorAllows(selector, target) {
		return share{}, false
	}
	consent := share{alias: meta.Alias()}
	if keys, limited := meta.Annotations[v1alpha1.AnnotationShareKeys]; limited {
		if consent.keys = splitList(keys); consent.keys == nil {
			return share{}, false
		}
	}
	return consent, true
}

func namesAllow(list string, target *input.Namespace) bool {
	patterns := splitList(list)
	return !slices.ContainsFunc(patterns, isMalformedGlob) && glob.MatchAny(patterns, target.Name)
}

// clustersAllow reads share-clusters. A server that has no name matches no list, not even "*".
func clustersAllow(meta *input.Meta, reader string) bool {
	list, limited := meta.Annotations[v1alpha1.AnnotationShareClusters]
	patterns := splitList(list)
	return !limited || reader != "" && !slices.ContainsFunc(patterns, isMalformedClusterGlob) && glob.MatchAny(patterns, reader)
}

// isMalformedGlob catches what was meant as something else, such as the "!prod" in "*, !prod".
func isMalformedGlob(pattern string) bool {
	return strings.Trim(pattern, "abcdefghijklmnopqrstuvwxyz0123456789-*?") != ""
}

func isMalformedClusterGlob(pattern string) bool {
	return isMalformedGlob(strings.ReplaceAll(pattern, ".", ""))
}

func isMalformedKeyGlob(pattern string) bool {
	return isMalformedClusterGlob(strings.ToLower(strings.ReplaceAll(pattern, "_", "")))
}

// ShareFaults says what is wrong with an object's share annotations. It quotes none of them, since
// an event reaches people who may not read the object. To share with nobody, by an empty value, is no fault.
func ShareFaults(annotations map[string]string) (faults []string) {
	checkItems := func(key string, isMalformed func(string) bool, what string) {
		if i := slices.IndexFunc(splitList(annotations[key]), isMalformed); i >= 0 {
			faults = append(faults, fmt.Sprintf("item %d of %s is not a glob of %s; separate the items with commas, and use no pattern but * and ?", i+1, key, what))
		}
	}
	checkItems(v1alpha1.AnnotationShareWith, isMalformedGlob, "namespace names, so the annotations share nothing")
	if selector, given := annotations[v1alpha1.AnnotationShareSelector]; given {
		if _, err := labels.Parse(selector); err != nil {
			faults = append(faults, v1alpha1.AnnotationShareSelector+" is not a label selector, so the annotations share nothing; write it as for kubectl get -l")
		}
	}
	if keys, given := annotations[v1alpha1.AnnotationShareKeys]; given && splitList(keys) == nil {
		faults = append(faults, v1alpha1.AnnotationShareKeys+" is empty, so the annotations share nothing; list the keys, or remove it to share all")
	}
	checkItems(v1alpha1.AnnotationShareKeys, isMalformedKeyGlob, "data keys, so it neither shares nor excludes one")
	checkItems(v1alpha1.AnnotationShareClusters, isMalformedClusterGlob, "cluster names, so no other cluster may read the object")
	return faults
}

func selectorAllows(text string, target *input.Namespace) bool {
	selector, err := labels.Parse(text)
	return err == nil && !selector.Empty() && selector.Matches(labels.Set(target.Labels))
}

func splitList(list string) []string {
	var items []string
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// covers reports whether a Share is about the object. It never is about a cluster-scoped one.
func covers(declared *v1alpha1.Share, kind input.Kind, meta *input.Meta) bool {
	source := declared.Spec.Source
	return kind.Namespaced && declared.Namespace == meta.Namespace &&
		source.Group == kind.Group && source.Resource == kind.Resource &&
		(source.Name == "" || source.Name == meta.Name)
}

func declaredShare(declared *v1alpha1.Share, kind input.Kind, target *input.Namespace) (share, bool) {
	if !MatchesNamespace(declared.Spec.AllowedNamespaces, target) {
		return share{}, false
	}
	consent := share{alias: declared.Spec.Alias}
	if len(declared.Spec.Keys) > 0 {
		consent.keys = declared.Spec.Keys
	} else if isSecret(kind) || isVirtual(kind, "VirtualSecret") {
		return share{}, false
	}
	return consent, true
}

// publicKeys are declared for every reader, so it does not matter whom a Share allows.
func publicKeys(meta *input.Meta, shares []*v1alpha1.Share) []string {
	keys := splitList(meta.Annotations[v1alpha1.AnnotationPublicKeys])
	for _, declared := range shares {
		if covers(declared, input.Secrets, meta) {
			keys = append(keys, declared.Spec.PublicKeys...)
		}
	}
	slices.Sort(keys)
	return slices.Clone(slices.Compact(keys)) // frees the room of duplicates
}
