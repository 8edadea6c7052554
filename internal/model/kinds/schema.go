package kinds

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdvalidation "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// dataSchema is the schema of a kind's data, ready for use. Its parts describe the object
// around data, so that the paths in their errors start at data.
type dataSchema struct {
	structural *structuralschema.Structural
	values     validation.SchemaValidator
	rules      *cel.Validator // nil if there are none
}

func compileSchema(raw []byte, path *field.Path) (compiled *dataSchema, errs field.ErrorList) {
	// Every replica compiles every group at start, so a panic on one schema would keep them all down.
	defer func() {
		if cause := recover(); cause != nil {
			compiled, errs = nil, invalid(path, fmt.Sprint("cannot be compiled: ", cause))
		}
	}()

	declared, errs := parseSchema(raw, path)
	if len(errs) > 0 {
		return nil, errs
	}
	object := &apiextensionsv1.JSONSchemaProps{Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{"data": *declared}}
	root := &apiextensions.JSONSchemaProps{}
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(object, root, nil); err != nil {
		return nil, invalid(path, err.Error())
	}
	if errs := validateAsCRD(root, path); len(errs) > 0 {
		return nil, errs
	}
	structural, err := structuralschema.NewStructural(root)
	if err != nil {
		return nil, invalid(path, err.Error())
	}
	structural = structural.DeepCopy() // pruning changes the defaults in place
	if err := defaulting.PruneDefaults(structural); err != nil {
		return nil, invalid(path, err.Error())
	}
	if err := checkPublishable(structural); err != nil {
		return nil, invalid(path, "cannot be published as OpenAPI: "+err.Error())
	}
	values, _, err := validation.NewSchemaValidator(root)
	if err != nil {
		return nil, invalid(path, err.Error())
	}
	return &dataSchema{
		structural: structural,
		values:     values,
		rules:      cel.NewValidator(structural, true, celconfig.PerCallLimit),
	}, nil
}

// validateAsCRD refuses what kube-apiserver would refuse in a CRD, and reports it under path.
func validateAsCRD(root *apiextensions.JSONSchemaProps, path *field.Path) field.ErrorList {
	crd := &apiextensions.CustomResourceDefinition{
		Spec: apiextensions.CustomResourceDefinitionSpec{
			Group:                 "example.com",
			Scope:                 apiextensions.NamespaceScoped,
			Names:                 apiextensions.CustomResourceDefinitionNames{Kind: "Thing", ListKind: "ThingList", Plural: "things", Singular: "thing"},
			Versions:              []apiextensions.CustomResourceDefinitionVersion{{Name: "v1", Served: true, Storage: true}},
			Validation:            &apiextensions.CustomResourceValidation{OpenAPIV3Schema: root},
			PreserveUnknownFields: new(false),
		},
		Status: apiextensions.CustomResourceDefinitionStatus{StoredVersions: []string{"v1"}},
	}
	crd.Name = "things.example.com"

	const rootPath = "spec.validation.openAPIV3Schema"
	relocate := strings.NewReplacer(rootPath+".properties[data]", path.String(), rootPath, path.String())
	errs := crdvalidation.ValidateCustomResourceDefinition(context.Background(), crd)
	for _, err := range errs {
		err.Field, err.Detail = relocate.Replace(err.Field), relocate.Replace(err.Detail)
		if _, isText := err.BadValue.(string); !isText {
			err.BadValue = field.OmitValueType{} // a Go dump of the schema
		}
	}
	return errs
}

func invalid(path *field.Path, detail string) field.ErrorList {
	return field.ErrorList{field.Invalid(path, field.OmitValueType{}, detail)}
}
