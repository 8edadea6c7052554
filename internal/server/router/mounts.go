package router

import (
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/kubemirage/kubemirage/internal/model/mount"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
	"github.com/kubemirage/kubemirage/pkg/registry"
)

// serveMount turns a request for mounts/KIND:NAME into one for that object, which the MountReader answers.
// The resource is not in discovery, since it has no kind of its own.
func (r *Router) serveMount(t *routingTable, info *request.RequestInfo, w http.ResponseWriter, req *http.Request) {
	if info.Verb != "get" && info.Verb != "watch" {
		r.fail(w, req, errors.NewMethodNotSupported(virtual.Resource(mount.Resource), info.Verb))
		return
	}
	if info.Namespace == "" || len(info.Parts) > 2 {
		r.fail(w, req, errNotFound)
		return
	}
	object, err := mount.ParseMountName(info.Name)
	if err != nil {
		r.fail(w, req, errors.NewBadRequest(err.Error()))
		return
	}
	found := t.resourceOf(object.Kind)
	if found == nil {
		notFound := errors.NewNotFound(virtual.Resource(mount.Resource), object.Name)
		notFound.ErrStatus.Message = fmt.Sprintf("%s not found: no VirtualGroup serves that kind", object)
		r.fail(w, req, notFound)
		return
	}

	forObject := *info
	forObject.Name = object.Name
	req = req.Clone(request.WithRequestInfo(req.Context(), &forObject))
	query := req.URL.Query()
	query.Set("fieldSelector", fields.OneTermEqualSelector("metadata.name", object.Name).String())
	req.URL.RawQuery = query.Encode()

	kind := found.kind
	described := registry.Kind{GroupVersionKind: kind.WithVersion(kind.Versions[0]), Plural: mount.Resource, Columns: kind.Columns}
	found.serve(registry.NewHandler(described, r.MountReader(kind)), &forObject, w, req)
}

// resourceOf returns a kind at any of its versions, which all serve the same objects, or nil.
func (t *routingTable) resourceOf(name schema.GroupKind) *resource {
	for gv, version := range t.versions {
		if gv.Group != name.Group {
			continue
		}
		for _, kind := range version.kinds {
			if kind.Kind == name.Kind {
				return version.resources[kind.Plural]
			}
		}
	}
	return nil
}
