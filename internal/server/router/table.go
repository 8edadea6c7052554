package router

import (
	"context"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/discovery"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/pkg/registry"
)

// routingTable is everything that is served at one moment. It shares what is unchanged with the one before.
type routingTable struct {
	root      http.Handler
	groups    map[string]http.Handler
	versions  map[schema.GroupVersion]*groupVersion
	openAPIV2 http.Handler
}

func (r *Router) newRoutingTable(groups []Group, previous *routingTable) *routingTable {
	t := &routingTable{groups: map[string]http.Handler{}, versions: map[schema.GroupVersion]*groupVersion{}}
	for _, group := range groups {
		t.groups[group.Name] = discovery.NewAPIGroupHandler(r.Serializer, apiGroup(group))
		for _, version := range group.Versions {
			gv := schema.GroupVersion{Group: group.Name, Version: version}
			t.versions[gv] = r.newGroupVersion(gv, group.Kinds, previous.versions[gv])
		}
	}
	t.root = r.rootDiscovery(groups, t.versions)
	t.openAPIV2 = openAPIV2Handler(t.versions)
	return t
}

// endWatches ends the watches of the resources that are not in the next table.
func (t *routingTable) endWatches(next *routingTable) {
	for gv, version := range t.versions {
		for plural, old := range version.resources {
			if next.versions[gv].resource(plural) != old {
				old.endWatches()
			}
		}
	}
}

type groupVersion struct {
	schema.GroupVersion
	kinds     []*kinds.Kind
	resources map[string]*resource
	documents
}

func (r *Router) newGroupVersion(gv schema.GroupVersion, served []*kinds.Kind, previous *groupVersion) *groupVersion {
	if previous != nil && slices.Equal(previous.kinds, served) {
		return previous // with the OpenAPI documents that it has built
	}
	v := &groupVersion{GroupVersion: gv, kinds: served, resources: map[string]*resource{}, documents: newDocuments(gv, served)}
	for _, kind := range served {
		if kept := previous.resource(kind.Plural); kept != nil && kept.kind == kind {
			v.resources[kind.Plural] = kept
		} else {
			v.resources[kind.Plural] = r.newResource(gv, kind)
		}
	}
	return v
}

func (v *groupVersion) resource(plural string) *resource {
	if v == nil {
		return nil
	}
	return v.resources[plural]
}

// resource is one kind at one version.
type resource struct {
	kind    *kinds.Kind
	handler http.Handler
	// lifetime ends when endWatches is called.
	lifetime   context.Context
	endWatches context.CancelFunc
}

func (r *Router) newResource(gv schema.GroupVersion, kind *kinds.Kind) *resource {
	described := registry.Kind{GroupVersionKind: gv.WithKind(kind.Kind), Plural: kind.Plural, Columns: kind.Columns}
	created := &resource{kind: kind, handler: registry.NewHandler(described, r.Reader(kind))}
	created.lifetime, created.endWatches = context.WithCancel(context.Background())
	return created
}

func (r *resource) serve(handler http.Handler, info *request.RequestInfo, w http.ResponseWriter, req *http.Request) {
	if info.Verb == "watch" {
		ctx, end := context.WithCancel(req.Context())
		defer end()
		defer context.AfterFunc(r.lifetime, end)()
		req = req.WithContext(ctx)
	}
	handler.ServeHTTP(w, req)
}
