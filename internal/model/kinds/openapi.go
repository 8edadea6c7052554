package kinds

import (
	"encoding/json"

	gnosticv2 "github.com/google/gnostic-models/openapiv2"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	openapiv2 "k8s.io/apiextensions-apiserver/pkg/controller/openapi/v2"
	"k8s.io/kube-openapi/pkg/util/proto"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// DataOpenAPIV3 describes the data of a custom kind, or of a VirtualResource, in OpenAPI v3.
func (k *Kind) DataOpenAPIV3() *spec.Schema { return k.dataStructure().Unfold().ToKubeOpenAPI() }

// DataOpenAPIV2 is DataOpenAPIV3 without what v2 cannot say.
func (k *Kind) DataOpenAPIV2() *spec.Schema { return toOpenAPIV2(k.dataStructure()) }

// dataStructure returns a copy, since unfolding works in place.
func (k *Kind) dataStructure() *structuralschema.Structural {
	data := structuralschema.Structural{
		Generic:    structuralschema.Generic{Type: "object"},
		Extensions: structuralschema.Extensions{XPreserveUnknownFields: true},
	}
	if k.schema != nil {
		data = k.schema.structural.Properties["data"]
	}
	if data.Description == "" {
		data.Description = "data is the merged document."
	}
	return data.DeepCopy()
}

func toOpenAPIV2(s *structuralschema.Structural) *spec.Schema {
	return openapiv2.ToStructuralOpenAPIV2(s).ToKubeOpenAPI()
}

// checkPublishable reads a schema as kube-apiserver and kubectl will. The cluster has one OpenAPI v2
// document, and a schema that they cannot read, say for a control character, breaks it for everyone.
func checkPublishable(s *structuralschema.Structural) error {
	encoded, err := json.Marshal(&spec.Swagger{SwaggerProps: spec.SwaggerProps{
		Swagger:     "2.0",
		Info:        &spec.Info{InfoProps: spec.InfoProps{Title: "check", Version: "v1"}},
		Paths:       &spec.Paths{},
		Definitions: spec.Definitions{"schema": *toOpenAPIV2(s)},
	}})
	if err != nil {
		return err
	}
	document, err := gnosticv2.ParseDocument(encoded)
	if err != nil {
		return err
	}
	_, err = proto.NewOpenAPIData(document)
	return err
}
