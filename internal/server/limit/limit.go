// Package limit caps what one user may have under way, so that no tenant can starve another.
package limit

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// PerUser is how many requests one user may have under way on one replica.
type PerUser struct {
	// Requests does not count watches.
	Requests int
	Watches  int
}

// Filter answers 429 to a request for objects that would take its user over a cap. It must come after
// authentication. Discovery, OpenAPI and health are never capped: the aggregator depends on them.
func (p PerUser) Filter(next http.Handler, serializer runtime.NegotiatedSerializer) http.Handler {
	requests := &counter{noun: "requests", limit: p.Requests, inFlight: map[string]int{}}
	watches := &counter{noun: "watches", limit: p.Watches, inFlight: map[string]int{}}
	costly := &counter{noun: "explanations and unstreamed lists", limit: min(p.Requests, costlyRequests), inFlight: map[string]int{}}

	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		info, hasInfo := request.RequestInfoFrom(req.Context())
		caller, hasCaller := request.UserFrom(req.Context())
		if !hasInfo || !hasCaller || !info.IsResourceRequest || isControlPlane(caller) {
			next.ServeHTTP(w, req)
			return
		}
		limiter, tenant := requests, tenantOf(caller)
		if info.Verb == "watch" {
			limiter = watches
		} else if isCostly(info, req) {
			limiter = costly
		}
		if !limiter.acquire(tenant) {
			err := errors.NewTooManyRequests(fmt.Sprintf("too many %s at once: the limit is %d for %s", limiter.noun, limiter.limit, tenant), 1)
			responsewriters.ErrorNegotiated(err, serializer, schema.GroupVersion{Version: "v1"}, w, req)
			return
		}
		defer limiter.release(tenant)
		next.ServeHTTP(w, req)
	})
}

// costlyRequests is low because each can take a core, or many times its namespace's content in memory.
const costlyRequests = 2

// isCostly is true for an explanation, which merges again, and for a list that is built whole before it is sent.
func isCostly(info *request.RequestInfo, req *http.Request) bool {
	unstreamed := strings.Contains(strings.ToLower(strings.Join(req.Header.Values("Accept"), ",")), "yaml") ||
		slices.Contains(req.URL.Query()["includeObject"], string(metav1.IncludeObject))
	return info.Subresource != "" || info.Verb == "list" && unstreamed
}

// isControlPlane is true for those whom kube-apiserver's own flow control exempts or puts first.
func isControlPlane(caller user.Info) bool {
	namespace, _, err := serviceaccount.SplitUsername(caller.GetName())
	return err == nil && namespace == metav1.NamespaceSystem ||
		caller.GetName() == user.KubeControllerManager ||
		slices.Contains(caller.GetGroups(), user.SystemPrivilegedGroup)
}

// tenantOf counts a namespace's service accounts as one, since its owner can make any number of them.
func tenantOf(caller user.Info) string {
	if namespace, _, err := serviceaccount.SplitUsername(caller.GetName()); err == nil {
		return "the service accounts of the namespace " + namespace
	}
	return "the user " + caller.GetName()
}

type counter struct {
	noun  string
	limit int

	mu       sync.Mutex
	inFlight map[string]int
}

func (c *counter) acquire(tenant string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.inFlight[tenant] >= c.limit {
		return false
	}
	c.inFlight[tenant]++
	return true
}

func (c *counter) release(tenant string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.inFlight[tenant]--; c.inFlight[tenant] == 0 {
		delete(c.inFlight, tenant)
	}
}
