// Package sharing makes the ClusterProjection or the Share that kubectl mirage share stands for. It is pure.
package sharing

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubemirage/kubemirage/internal/model/glob"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/plugin/phrase"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// An object with this annotation and value may be changed by a later request for the same source.
const (
	createdByAnnotation = "kubemirage.dev/created-by"
	createdBy           = "kubectl mirage share"
)

// Request is one command line.
type Request struct {
	Kind            input.Kind
	IsVirtual       bool
	Namespace, Name string
	// ObjectName is that of the ClusterProjection or Share.
	ObjectName   string
	With, Except []string
	Keys         []string
	Copy         v1alpha1.CopyWhen
	// DeletionPolicy is empty to leave it as it is.
	DeletionPolicy v1alpha1.DeletionPolicy
	Offer          bool
	// Replace drops what earlier requests asked for, in place of adding to it.
	Replace bool
}

var namespaceGlob = regexp.MustCompile(`^[-a-z0-9*?]{1,63}$`)

// DeletionPolicies are the values of Request.DeletionPolicy.
var DeletionPolicies = []string{string(v1alpha1.DeletionDelete), string(v1alpha1.DeletionWhenUnused), string(v1alpha1.DeletionRetain)}

// CheckFlags finds the faults that do not depend on the source.
func (r *Request) CheckFlags() error {
	switch {
	case len(r.With) == 0:
		return errors.New("name the namespaces with --with, such as --with 'team-*'")
	case r.Offer && r.Copy != "":
		return errors.New("--offer makes nothing appear, so there is nothing for --copy to copy")
	case r.DeletionPolicy != "" && r.Copy == "":
		return errors.New("--deletion-policy is for copies; add --copy=OnDemand or --copy=Always")
	case r.DeletionPolicy != "" && !slices.Contains(DeletionPolicies, string(r.DeletionPolicy)):
		return fmt.Errorf("--deletion-policy must be one of %s, not %q", strings.Join(DeletionPolicies, ", "), r.DeletionPolicy)
	case slices.Contains(r.Keys, ""):
		return errors.New("--keys has an empty item")
	}
	for _, pattern := range slices.Concat(r.With, r.Except) {
		if !namespaceGlob.MatchString(pattern) {
			return fmt.Errorf("%q must be a namespace's name, or a glob such as team-*", pattern)
		}
	}
	return nil
}

func (r *Request) isKind(kind *kinds.Kind) bool { return r.Kind.GroupKind() == kind.GroupKind }

// newMeta refuses an object that is there and that this command did not make.
func (r *Request) newMeta(kind, namespace string, existing metav1.Object) (metav1.ObjectMeta, error) {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: cmp.Or(r.ObjectName, r.Name), Annotations: map[string]string{createdByAnnotation: createdBy}}
	if existing.GetName() != "" && existing.GetAnnotations()[createdByAnnotation] != createdBy {
		return meta, taken(kind, existing, "was not made by this command")
	}
	return meta, nil
}

func taken(kind string, existing metav1.Object, why string) error {
	return fmt.Errorf("%s exists and %s, so it is left alone; choose another name with --name", phrase.Object(kind, existing.GetNamespace(), existing.GetName()), why)
}

// ClusterProjection returns the one to create, or else the next state of existing.
func (r *Request) ClusterProjection(existing *v1alpha1.ClusterProjection) (*v1alpha1.ClusterProjection, error) {
	const kind = "ClusterProjection"
	next := cmp.Or(existing, &v1alpha1.ClusterProjection{}).DeepCopy()
	meta, err := r.newMeta(kind, "", next)
	if err != nil {
		return nil, err
	}
	if existing == nil {
		next.ObjectMeta, next.Spec.ProjectionSpec = meta, r.newSpec()
	} else if len(next.Spec.Sources) != 1 || !r.isSource(next.Spec.Sources[0]) {
		return nil, taken(kind, existing, "has other sources")
	}
	next.TypeMeta = metav1.TypeMeta{APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: kind}

	source := &next.Spec.Sources[0]
	if !isAll(r.Keys) && slices.ContainsFunc(r.Keys, func(key string) bool { return strings.ContainsAny(key, "*?") }) {
		return nil, errors.New("--keys takes globs only with --offer; name the keys, or give '*' alone for all")
	}
	if source.Keys, err = r.keys(source.Keys, existing == nil); err != nil {
		return nil, err
	}
	if next.Spec.Copy, err = r.copy(next.Spec.Copy); err != nil {
		return nil, err
	}
	// In the source's own namespace a copy would meet the source, and a virtual source would read itself.
	if r.Namespace != "" && !slices.ContainsFunc(r.With, func(pattern string) bool { return pattern != r.Namespace }) {
		return nil, fmt.Errorf("%s is the source's own namespace; name others with --with", r.Namespace)
	}
	if err := r.addNamespaces(&next.Spec.Namespaces); err != nil {
		return nil, err
	}
	if match := &next.Spec.Namespaces; r.Namespace != "" && glob.MatchAny(match.Names, r.Namespace) && !glob.MatchAny(match.Except, r.Namespace) {
		match.Except = sortedSet(match.Except, []string{r.Namespace})
	}
	return next, nil
}

func (r *Request) newSpec() v1alpha1.ProjectionSpec {
	spec := v1alpha1.ProjectionSpec{Sources: []v1alpha1.Source{{Group: r.Kind.Group, Kind: r.Kind.Kind, Namespace: r.Namespace, Name: r.Name}}}
	var virtual v1alpha1.Virtual
	if cmp.Or(r.ObjectName, r.Name) != r.Name {
		virtual.Name = r.Name
	}
	if r.IsVirtual && r.Kind.Group != kinds.ConfigMap.Group {
		virtual.Group, virtual.Kind = r.Kind.Group, r.Kind.Kind
	}
	if virtual.Name != "" || virtual.Kind != "" {
		spec.Virtual = &virtual
	}
	return spec
}

func (r *Request) isSource(source v1alpha1.Source) bool {
	return source.Group == r.Kind.Group && cmp.Or(source.Kind, input.ConfigMaps.Kind) == r.Kind.Kind &&
		source.Namespace == r.Namespace && source.Name == r.Name && source.Cluster == "" && source.Search == nil
}

func (r *Request) copy(before *v1alpha1.Copy) (*v1alpha1.Copy, error) {
	holdsData := r.Kind.HoldsData() || r.isKind(kinds.ConfigMap) || r.isKind(kinds.Secret)
	switch {
	case r.Copy == "" && r.Replace:
		return nil, nil
	case r.Copy == "":
		return before, nil
	case r.DeletionPolicy == v1alpha1.DeletionWhenUnused && !holdsData:
		return nil, fmt.Errorf("--deletion-policy=WhenUnused is for ConfigMaps and Secrets, and not for a %s", r.Kind.Kind)
	case before != nil:
		before.When, before.DeletionPolicy = r.Copy, cmp.Or(r.DeletionPolicy, before.DeletionPolicy)
		return before, nil
	case holdsData:
		return &v1alpha1.Copy{When: r.Copy, DeletionPolicy: r.DeletionPolicy}, nil
	case r.IsVirtual || !r.Kind.Namespaced:
		return nil, fmt.Errorf("a %s cannot be written into a namespace; leave --copy out, or write a ClusterProjection that sets copy.kind", r.Kind.Kind)
	}
	return &v1alpha1.Copy{When: r.Copy, Group: r.Kind.Group, Kind: r.Kind.Kind, DeletionPolicy: r.DeletionPolicy}, nil
}

// Share returns the one to create, or else the next state of existing.
func (r *Request) Share(existing *v1alpha1.Share) (*v1alpha1.Share, error) {
	const kind = "Share"
	next := cmp.Or(existing, &v1alpha1.Share{}).DeepCopy()
	meta, err := r.newMeta(kind, r.Namespace, next)
	if err != nil {
		return nil, err
	}
	source := v1alpha1.ShareSource{Group: r.Kind.Group, Resource: r.Kind.Resource, Name: r.Name}
	if existing == nil {
		next.ObjectMeta, next.Spec.Source = meta, source
	} else if next.Spec.Source != source {
		return nil, taken(kind, existing, "shares something else")
	}
	next.TypeMeta = metav1.TypeMeta{APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: kind}
	if next.Spec.Keys, err = r.keys(next.Spec.Keys, existing == nil); err != nil {
		return nil, err
	}
	if len(next.Spec.Keys) == 0 && (r.Kind == input.Secrets || r.isKind(kinds.Secret)) {
		return nil, fmt.Errorf("to offer a %s, name its keys with --keys; --keys '*' offers all", r.Kind.Kind)
	}
	next.Spec.AllowedNamespaces = cmp.Or(next.Spec.AllowedNamespaces, &v1alpha1.NamespaceMatch{})
	return next, r.addNamespaces(next.Spec.AllowedNamespaces)
}

// keys returns the keys to share. They apply to every namespace, so a request that only adds namespaces may not change them.
func (r *Request) keys(before []string, isNew bool) ([]string, error) {
	given := sortedSet(r.Keys)
	if isAll(given) && !r.Offer {
		given = nil
	}
	switch {
	case r.Replace && len(r.Keys) == 0 && len(before) > 0:
		return nil, fmt.Errorf("it is shared with only the keys %s; with --replace, name them again with --keys, or give --keys '*' for all", strings.Join(before, ","))
	case isNew || r.Replace:
		return given, nil
	case len(r.Keys) == 0 || slices.Equal(given, sortedSet(before)):
		return before, nil
	}
	return nil, fmt.Errorf("it is shared already, with the keys %s; to change them for all its namespaces use --replace, or share it a second time with --name",
		cmp.Or(strings.Join(before, ","), "*"))
}

func isAll(keys []string) bool { return slices.Equal(keys, []string{"*"}) }

func (r *Request) addNamespaces(match *v1alpha1.NamespaceMatch) error {
	if r.Replace {
		*match = v1alpha1.NamespaceMatch{}
	}
	if match.Selector != nil {
		return errors.New("it is shared already, by a selector that more names would only narrow; edit that, or use --replace")
	}
	if err := r.checkExceptions(match); err != nil {
		return err
	}
	match.Names, match.Except = sortedSet(match.Names, r.With), sortedSet(match.Except, r.Except)
	for _, name := range r.With {
		if name != r.Namespace && !strings.ContainsAny(name, "*?") && glob.MatchAny(match.Except, name) {
			return fmt.Errorf("%s is among the exceptions, %s; state the namespaces, keys and copies anew with --replace", name, strings.Join(match.Except, ","))
		}
	}
	return nil
}

// checkExceptions refuses an --except that overlaps the namespaces of an earlier request, where it would delete copies that Pods use.
func (r *Request) checkExceptions(before *v1alpha1.NamespaceMatch) error {
	for _, exception := range r.Except {
		for _, name := range before.Names {
			if !slices.Contains(before.Except, exception) && !slices.Contains(r.With, name) && glob.Overlap(name, exception) {
				return fmt.Errorf("it is shared already with %s, and --except %s would hold there too; if you mean that, add %[1]s to --with", name, exception)
			}
		}
	}
	return nil
}

func sortedSet(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
