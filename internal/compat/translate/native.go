package translate

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/mark"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// Native holds stored definitions and Shares that do what annotations ask for.
type Native struct {
	Namespaces []*input.Namespace
	Objects    []runtime.Object
	// Warnings say where they do less.
	Warnings []string
}

// AddPush adds an object's ClusterProjections. They leave out the namespaces where a pull has its
// name, the contested ones, where another source or definition has it and must keep it, and the excluded ones.
func (n *Native) AddPush(a *Annotated, pullers, contested []string) {
	if !a.Pushes() {
		return
	}
	if len(contested) > 0 {
		n.warn(a, fmt.Sprintf("its definition leaves out the namespaces where another source or definition has its name: %.200s", strings.Join(contested, ", ")))
	}
	var matches []v1alpha1.NamespaceMatch
	exact := false
	if tools := slices.Collect(maps.Keys(a.pushes)); len(tools) == 1 {
		matches, exact = intersection(a.pushes[tools[0]])
	}
	left := slices.Concat([]string{a.Meta.Namespace}, pullers, contested, a.options.ExcludeNamespaces)
	for i := range matches {
		matches[i].Except = slices.Concat(matches[i].Except, left)
		exact = exact && len(matches[i].Except) <= maxNames
	}
	if !exact {
		matches = n.enumerate(a, func(namespace *input.Namespace) bool {
			return a.PushesTo(namespace) && !slices.Contains(left, namespace.Name)
		})
	}
	for i, match := range matches {
		n.addClusterProjection(a, numbered(a.pushName(), i), match, a.pushSpec())
	}
}

func (a *Annotated) pushName() string { return a.Meta.Namespace + "." + a.Meta.Name }

func (a *Annotated) withKind(name string) string { return strings.ToLower(a.Kind.Kind) + "." + name }

// IsPrintedPush reports whether marks name one of the definitions that AddPush makes for the object.
func (a *Annotated) IsPrintedPush(writer mark.Mark) bool {
	rest, found := strings.CutPrefix(writer.DefinitionName, a.withKind(a.pushName()))
	return found && writer.DefinitionKind == resolve.KindClusterProjection && (rest == "" || strings.HasPrefix(rest, ".part-"))
}

// intersection is exact if at most one rule restricts anything that the others do not.
func intersection(rules []*rule) (matches []v1alpha1.NamespaceMatch, exact bool) {
	matches, exact = (&rule{all: true}).native()
	restricted := false
	for _, r := range rules {
		if r.all {
			continue
		}
		next, isExact := r.native()
		if !isExact || restricted && !reflect.DeepEqual(matches, next) {
			return nil, false
		}
		matches, restricted = next, true
	}
	return matches, exact
}

// AddPull adds the definition for a pull that its source allows.
func (n *Native) AddPull(a *Annotated) {
	if !a.Kind.HoldsData() {
		// A Projection could copy this kind only if it were open to every tenant.
		n.addClusterProjection(a, "pull."+a.Meta.Namespace+"."+a.Meta.Name, v1alpha1.NamespaceMatch{Names: []string{a.Meta.Namespace}}, a.pullSpec())
	} else if kind, meta, valid := n.identify(a, resolve.KindProjection, a.Meta.Namespace, a.Meta.Name); valid {
		n.Objects = append(n.Objects, &v1alpha1.Projection{TypeMeta: kind, ObjectMeta: meta, Spec: a.pullSpec()})
	}
}

// AddShares adds an object's consent to pulls.
func (n *Native) AddShares(a *Annotated) {
	if !a.Kind.HoldsData() {
		return
	}
	var all []v1alpha1.NamespaceMatch
	for _, tool := range slices.Sorted(maps.Keys(a.grants)) {
		matches, exact := a.grants[tool].native()
		if !exact {
			matches = n.enumerate(a, a.grants[tool].matches)
		}
		all = append(all, matches...)
	}
	for i, match := range all {
		if kind, meta, valid := n.identify(a, "Share", a.Meta.Namespace, numbered(a.Meta.Name, i)); valid {
			n.Objects = append(n.Objects, &v1alpha1.Share{TypeMeta: kind, ObjectMeta: meta, Spec: v1alpha1.ShareSpec{
				Source: v1alpha1.ShareSource{Resource: a.Kind.Resource, Name: a.Meta.Name}, AllowedNamespaces: &match, Keys: []string{"*"},
			}})
		}
	}
}

func (n *Native) addClusterProjection(a *Annotated, name string, match v1alpha1.NamespaceMatch, spec v1alpha1.ProjectionSpec) {
	if kind, meta, valid := n.identify(a, resolve.KindClusterProjection, "", name); valid {
		n.Objects = append(n.Objects, &v1alpha1.ClusterProjection{
			TypeMeta: kind, ObjectMeta: meta, Spec: v1alpha1.ClusterProjectionSpec{Namespaces: match, ProjectionSpec: spec},
		})
	}
}

func (n *Native) identify(a *Annotated, kind, namespace, name string) (_ metav1.TypeMeta, _ metav1.ObjectMeta, valid bool) {
	name = a.withKind(name)
	if valid = len(validation.IsDNS1123Subdomain(name)) == 0; !valid {
		n.warn(a, fmt.Sprintf("no %s is printed, since %q is not a valid name for one; keep the annotations", kind, name))
	}
	return metav1.TypeMeta{APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: kind}, metav1.ObjectMeta{Namespace: namespace, Name: name}, valid
}

func numbered(name string, i int) string {
	if i == 0 {
		return name
	}
	return fmt.Sprintf("%s.part-%d", name, i+1)
}

func (n *Native) enumerate(a *Annotated, picks func(*input.Namespace) bool) (matches []v1alpha1.NamespaceMatch) {
	n.warn(a, "globs cannot say what its patterns do, so the namespaces that match today are listed; edit the list if new ones should match")
	var names []string
	for _, namespace := range n.Namespaces {
		if picks(namespace) {
			names = append(names, namespace.Name)
		}
	}
	for some := range slices.Chunk(names, maxNames) {
		matches = append(matches, v1alpha1.NamespaceMatch{Names: some})
	}
	return matches
}

func (n *Native) warn(a *Annotated, text string) {
	if warning := fmt.Sprintf("%s %s: %s", a.Kind.Kind, a.Name(), text); !slices.Contains(n.Warnings, warning) {
		n.Warnings = append(n.Warnings, warning)
	}
}
