// Package limit caps what one user, and all users together, may have under way, so that no tenant can starve
// another or run the server out of memory.
package limit

import (
	"fmt"
	"net/http"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/kubemirage/kubemirage/internal/metrics"
	"github.com/kubemirage/kubemirage/pkg/registry"
)

// PerUser is how many requests one user may have under way on one replica.
type PerUser struct {
	// Requests does not count watches.
	Requests int
	Watches  int
}

// maxExplanations is low because each merges again, and so can take a core.
const maxExplanations = 2

// Filter answers 429 to a request for objects that would take its user over a cap, or all requests together over
// so many bytes of memory. It must come after authentication. Discovery, OpenAPI and health are never limited:
// the aggregator depends on them.
func Filter(next http.Handler, caps PerUser, bytes int64, serializer runtime.NegotiatedSerializer) http.Handler {
	requests := &counter{noun: "requests", limit: caps.Requests, inFlight: map[string]int{}}
	watches := &counter{noun: "watches", limit: caps.Watches, inFlight: map[string]int{}}
	explanations := &counter{noun: "explanations", limit: min(caps.Requests, maxExplanations), inFlight: map[string]int{}}
	memory := &budget{limit: bytes, tenants: map[string]*usage{}}

	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		info, hasInfo := request.RequestInfoFrom(req.Context())
		caller, hasCaller := request.UserFrom(req.Context())
		if !hasInfo || !hasCaller || !info.IsResourceRequest {
			next.ServeHTTP(w, req)
			return
		}
		refuse := func(err error) {
			responsewriters.ErrorNegotiated(err, serializer, schema.GroupVersion{Version: "v1"}, w, req)
		}
		tenant, exempt, limiter := tenantOf(caller), isControlPlane(caller), requests
		if info.Verb == "watch" {
			limiter = watches
		} else if info.Subresource != "" {
			limiter = explanations
		}
		if !exempt {
			if !limiter.acquire(tenant) {
				metrics.UserLimit.CountRefusal()
				refuse(errors.NewTooManyRequests(fmt.Sprintf("too many %s at once: the limit is %d for %s", limiter.noun, limiter.limit, tenant), 1))
				return
			}
			defer limiter.release(tenant)
		}

		charged := memory.open(tenant, exempt)
		defer charged.close()
		if err := charged.add(baseCost(req, info)); err != nil {
			refuse(err)
			return
		}
		meter := registry.Meter{Add: charged.add, Turn: charged.usage.turn}
		next.ServeHTTP(w, req.WithContext(registry.WithMeter(req.Context(), meter)))
	})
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
