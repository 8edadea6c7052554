package kinds

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/version"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// Compile returns the usable kinds of a group, and what is wrong with the others.
// A kind in known whose declaration is unchanged is returned as it is.
func Compile(group *v1alpha1.VirtualGroup, known ...*Kind) ([]*Kind, error) {
	if Reserved(group.Name) {
		return nil, fmt.Errorf("the group %q is reserved", group.Name)
	}
	var (
		usable   []*Kind
		allErrs  field.ErrorList
		versions = Versions(group)
		taken    = nameOwners{}
	)
	for i := range group.Spec.Kinds {
		declared := group.Spec.Kinds[i].DeepCopy()
		path := field.NewPath("spec", "kinds").Key(declared.Kind)

		kind := unchanged(known, group.Name, versions, declared)
		var errs field.ErrorList
		if kind == nil {
			kind, errs = compileKind(group.Name, versions, declared, path)
		}
		// An invalid kind keeps its names, so that fixing it later cannot take a name from a kind that is served.
		errs = append(errs, taken.add(kind, path)...)
		if len(errs) > 0 {
			allErrs = append(allErrs, errs...)
			continue
		}
		usable = append(usable, kind)
	}
	return usable, allErrs.ToAggregate()
}

// Versions lists a group's versions in Kubernetes' order of preference: v2, v1, v1beta1, v1alpha1.
func Versions(group *v1alpha1.VirtualGroup) []string {
	if len(group.Spec.Versions) == 0 {
		return []string{"v1alpha1"}
	}
	return slices.SortedFunc(slices.Values(group.Spec.Versions), func(a, b string) int {
		return version.CompareKubeAwareVersionStrings(b, a)
	})
}

func unchanged(known []*Kind, group string, versions []string, declared *v1alpha1.VirtualKind) *Kind {
	for _, kind := range known {
		if kind.Group == group && slices.Equal(kind.Versions, versions) && equality.Semantic.DeepEqual(kind.declared, declared) {
			return kind
		}
	}
	return nil
}

func compileKind(group string, versions []string, declared *v1alpha1.VirtualKind, path *field.Path) (*Kind, field.ErrorList) {
	kind := &Kind{
		GroupKind:         schema.GroupKind{Group: group, Kind: declared.Kind},
		Plural:            declared.Plural,
		ShortNames:        declared.ShortNames,
		Versions:          versions,
		Secret:            declared.Secret,
		AllowedNamespaces: declared.AllowedNamespaces,
		Columns:           declared.AdditionalPrinterColumns,
		declared:          declared,
	}
	var errs field.ErrorList
	if declared.Schema != nil && len(declared.Schema.Raw) > 0 {
		kind.schema, errs = compileSchema(declared.Schema.Raw, path.Child("schema"))
	}
	if kind.Plural == "status" || kind.Plural == "finalize" {
		errs = append(errs, field.Invalid(path.Child("plural"), kind.Plural, "in an API path this word names a subresource of the namespace"))
	}
	return kind, sorted(append(errs, validateColumns(kind.Columns, path.Child("additionalPrinterColumns"))...))
}

// nameOwners maps each name that clients could look a kind up by to that kind.
type nameOwners map[string]string

func (n nameOwners) add(kind *Kind, path *field.Path) field.ErrorList {
	wanted := append([]string{kind.Kind, kind.ListKind(), kind.Plural, kind.Singular()}, kind.ShortNames...)
	for _, name := range wanted {
		if owner, ok := n[name]; ok {
			return field.ErrorList{field.Invalid(path, name, "this name is already in use by the kind "+owner)}
		}
	}
	for _, name := range wanted {
		n[name] = kind.Kind
	}
	return nil
}

// sorted undoes the map order in which validators report, so that every replica writes the same message.
func sorted(errs field.ErrorList) field.ErrorList {
	slices.SortFunc(errs, func(a, b *field.Error) int {
		return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Type, b.Type), cmp.Compare(a.Detail, b.Detail))
	})
	return errs
}
