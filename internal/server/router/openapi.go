package router

import (
	"net/http"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/klog/v2"
	"k8s.io/kube-openapi/pkg/cached"
	"k8s.io/kube-openapi/pkg/handler"
	"k8s.io/kube-openapi/pkg/handler3"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/server/openapi"
)

const openAPIV3Prefix = "/openapi/v3/"

// documents are one group version's OpenAPI, each built when it is first asked for.
type documents struct {
	v2 func() (*spec.Swagger, error)
	v3 func() (*handler3.OpenAPIService, error)
}

func newDocuments(gv schema.GroupVersion, served []*kinds.Kind) documents {
	return documents{
		v2: sync.OnceValues(func() (*spec.Swagger, error) { return openapi.V2(gv, served) }),
		v3: sync.OnceValues(func() (*handler3.OpenAPIService, error) {
			document, err := openapi.V3(gv, served)
			if err != nil {
				return nil, err
			}
			service := handler3.NewOpenAPIService()
			service.UpdateGroupVersion(openAPIV3Key(gv), document)
			return service, nil
		}),
	}
}

func openAPIV3Key(gv schema.GroupVersion) string { return "apis/" + gv.String() }

func openAPIV2Handler(versions map[schema.GroupVersion]*groupVersion) http.Handler {
	merged := cached.Once(cached.Func(func() (*spec.Swagger, string, error) {
		var all []*spec.Swagger
		for gv, served := range versions {
			document, err := served.v2()
			if err != nil {
				klog.ErrorS(err, "Leaving a group out of OpenAPI v2", "groupVersion", gv)
				continue
			}
			all = append(all, document)
		}
		return openapi.MergeV2(all), "once", nil
	}))
	paths := http.NewServeMux()
	handler.NewOpenAPIServiceLazy(merged).RegisterOpenAPIVersionedService("/openapi/v2", paths)
	return paths
}

// serveOpenAPIV3Root gives URLs without the usual content hash. The aggregator keeps this index for
// a minute, and clients cache a hashed URL for ever, so a changed schema would stay hidden that long.
func serveOpenAPIV3Root(t *routingTable, w http.ResponseWriter, _ *http.Request) {
	root := handler3.OpenAPIV3Discovery{Paths: map[string]handler3.OpenAPIV3DiscoveryGroupVersion{}}
	for gv := range t.versions {
		root.Paths[openAPIV3Key(gv)] = handler3.OpenAPIV3DiscoveryGroupVersion{ServerRelativeURL: openAPIV3Prefix + openAPIV3Key(gv)}
	}
	responsewriters.WriteRawJSON(http.StatusOK, root, w)
}

func (r *Router) serveOpenAPIV3(t *routingTable, w http.ResponseWriter, req *http.Request) {
	parts := strings.Split(strings.TrimPrefix(req.URL.Path, openAPIV3Prefix), "/")
	if len(parts) != 3 || parts[0] != "apis" || parts[1] == "" {
		r.fail(w, req, errNotFound)
		return
	}
	gv := schema.GroupVersion{Group: parts[1], Version: parts[2]}
	// A removed group stays in the aggregator's index for that minute too, and a 404 would fail
	// the clients that load every document in it. They get one without kinds.
	found := newDocuments(gv, nil)
	if served := t.versions[gv]; served != nil {
		found = served.documents
	}
	service, err := found.v3()
	if err != nil {
		r.fail(w, req, err)
		return
	}
	service.HandleGroupVersion(w, req)
}
