// Package openapi describes one group version of virtual kinds in OpenAPI v2 and v3.
package openapi

import (
	"maps"

	"github.com/emicklei/go-restful/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiopenapi "k8s.io/apiserver/pkg/endpoints/openapi"
	"k8s.io/kube-openapi/pkg/builder"
	"k8s.io/kube-openapi/pkg/builder3"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/common/restfuladapter"
	"k8s.io/kube-openapi/pkg/handler"
	"k8s.io/kube-openapi/pkg/spec3"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/version"
)

// V2 describes the kinds at one group version.
func V2(gv schema.GroupVersion, served []*kinds.Kind) (*spec.Swagger, error) {
	service, err := routes(gv, served)
	if err != nil {
		return nil, err
	}
	document, err := builder.BuildOpenAPISpecFromRoutes(restfuladapter.AdaptWebServices([]*restful.WebService{service}), &common.Config{
		ProtocolList:          []string{"https"},
		Info:                  info(),
		GetOperationIDAndTags: apiopenapi.GetOperationIDAndTags,
		GetDefinitions:        definitions(gv, served, (*kinds.Kind).DataOpenAPIV2),
	})
	if err != nil {
		return nil, err
	}
	document.Definitions = handler.PruneDefaults(document.Definitions)
	return document, nil
}

// V3 describes the kinds at one group version.
func V3(gv schema.GroupVersion, served []*kinds.Kind) (*spec3.OpenAPI, error) {
	service, err := routes(gv, served)
	if err != nil {
		return nil, err
	}
	return builder3.BuildOpenAPISpecFromRoutes(restfuladapter.AdaptWebServices([]*restful.WebService{service}), &common.OpenAPIV3Config{
		Info:                  info(),
		GetOperationIDAndTags: apiopenapi.GetOperationIDAndTags,
		GetDefinitions:        definitions(gv, served, (*kinds.Kind).DataOpenAPIV3),
	})
}

// MergeV2 joins the documents of different group versions. A name that two of them share stands
// for the same thing in both.
func MergeV2(documents []*spec.Swagger) *spec.Swagger {
	merged := &spec.Swagger{SwaggerProps: spec.SwaggerProps{
		Swagger:     builder.OpenAPIVersion,
		Info:        info(),
		Paths:       &spec.Paths{Paths: map[string]spec.PathItem{}},
		Definitions: spec.Definitions{},
		Parameters:  map[string]spec.Parameter{},
	}}
	for _, document := range documents {
		maps.Copy(merged.Paths.Paths, document.Paths.Paths)
		maps.Copy(merged.Definitions, document.Definitions)
		maps.Copy(merged.Parameters, document.Parameters)
	}
	return merged
}

func info() *spec.Info {
	return &spec.Info{InfoProps: spec.InfoProps{Title: "kubemirage", Version: version.Version}}
}
