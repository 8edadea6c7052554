package load

import (
	"context"
	"fmt"
	"io/fs"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubemirage/kubemirage/artifacts"
	"github.com/kubemirage/kubemirage/internal/model/input"
)

// ownKinds are those of the CRDs that install kubemirage.
var ownKinds = sync.OnceValues(func() ([]storedKind, error) {
	names, err := fs.Glob(artifacts.CRDs, "crds/*")
	if err != nil {
		return nil, err
	}
	var all []storedKind
	for _, name := range names {
		content, err := artifacts.CRDs.ReadFile(name)
		if err != nil {
			return nil, err
		}
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err := yaml.Unmarshal(content, crd); err != nil {
			return nil, err
		}
		all = append(all, customKinds(crd)...)
	}
	return all, nil
})

// customKinds lists a CRD's served versions, the preferred one first. Each schema is compiled when it is first needed.
func customKinds(crd *apiextensionsv1.CustomResourceDefinition) []storedKind {
	var served []storedKind
	for _, version := range crd.Spec.Versions {
		if !version.Served {
			continue
		}
		compiled := sync.OnceValues(func() (*objectSchema, error) { return compileSchema(version.Schema) })
		kind := input.Kind{
			GroupVersionKind: schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind},
			Resource:         crd.Spec.Names.Plural,
			Namespaced:       crd.Spec.Scope != apiextensionsv1.ClusterScoped,
		}
		served = append(served, storedKind{Kind: kind, schema: func(m *unstructured.Unstructured) error {
			s, err := compiled()
			if err != nil {
				return fmt.Errorf("the schema of the CustomResourceDefinition %s cannot be used: %w", crd.Name, err)
			}
			return s.admit(m, kind.Namespaced)
		}})
	}
	sortByPreference(served)
	return served
}

// objectSchema is one version of a CRD, ready for use.
type objectSchema struct {
	structural *structuralschema.Structural
	values     validation.SchemaValidator
	rules      *cel.Validator // nil if there are none
}

func compileSchema(declared *apiextensionsv1.CustomResourceValidation) (*objectSchema, error) {
	if declared == nil || declared.OpenAPIV3Schema == nil {
		return nil, field.Required(field.NewPath("schema", "openAPIV3Schema"), "")
	}
	root := &apiextensions.JSONSchemaProps{}
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(declared.OpenAPIV3Schema, root, nil); err != nil {
		return nil, err
	}
	structural, err := structuralschema.NewStructural(root)
	if err != nil {
		return nil, err
	}
	if err := joinInLine(structuralschema.ValidateStructural(nil, structural)); err != nil {
		return nil, err
	}
	values, _, err := validation.NewSchemaValidator(root)
	if err != nil {
		return nil, err
	}
	return &objectSchema{structural, values, cel.NewValidator(structural, true, celconfig.PerCallLimit)}, nil
}

// admit defaults and validates an object as kube-apiserver does on create, with strict field validation.
func (s *objectSchema) admit(m *unstructured.Unstructured, namespaced bool) error {
	_, _, unknown, err := objectmeta.GetObjectMetaWithOptions(m.Object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return err
	}
	unknown = append(unknown, pruning.PruneWithOptions(m.Object, s.structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	var misspelt []error
	for _, path := range unknown {
		misspelt = append(misspelt, fmt.Errorf("unknown field %q", path))
	}
	if len(misspelt) > 0 {
		return joinInLine(misspelt)
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(m.Object, s.structural)
	defaulting.Default(m.Object, s.structural)

	ctx := context.Background()
	errs := metavalidation.ValidateObjectMetaAccessor(m, namespaced, metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
	errs = append(errs, validation.ValidateCustomResource(nil, m.Object, s.values)...)
	errs = append(errs, objectmeta.Validate(ctx, nil, m.Object, s.structural, false)...)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, s.structural, m.Object)...)
	// Rules rely on the types and bounds that the rest of the schema gives.
	if len(errs) == 0 && s.rules != nil {
		errs, _ = s.rules.Validate(ctx, nil, s.structural, m.Object, nil, celconfig.RuntimeCELCostBudget)
	}
	return joinInLine(errs)
}
