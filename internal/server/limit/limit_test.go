package limit

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/kubernetes/scheme"
)

type call struct {
	user, group string
	// verb is empty for a request that is not for objects.
	verb        string
	subresource string
	selector    string
}

// nest makes each call while all before it are under way, and returns the answer to the last. It
// does so twice, so that a slot that is not given back shows.
func nest(t *testing.T, caps PerUser, bytes int64, calls ...call) (last *httptest.ResponseRecorder) {
	var (
		filter  http.Handler
		pending []call
	)
	next := func() {
		if len(pending) == 0 {
			return
		}
		c := pending[0]
		pending, last = pending[1:], httptest.NewRecorder()
		ctx := request.WithUser(t.Context(), &user.DefaultInfo{Name: c.user, Groups: []string{c.group}})
		ctx = request.WithRequestInfo(ctx, &request.RequestInfo{IsResourceRequest: c.verb != "", Verb: c.verb, Subresource: c.subresource, LabelSelector: c.selector})
		req := httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil)
		req.ProtoMajor = 2
		filter.ServeHTTP(last, req)
	}
	filter = Filter(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { next() }), caps, bytes, scheme.Codecs)
	for range 2 {
		pending = calls
		next()
		assert.Empty(t, pending, "an earlier call was refused")
	}
	return last
}

func TestCaps(t *testing.T) {
	get, watch := call{user: "ann", verb: "get"}, call{user: "ann", verb: "watch"}
	account := func(name string) call { return call{user: "system:serviceaccount:" + name, verb: "list"} }
	master, manager := call{user: "root", group: user.SystemPrivilegedGroup, verb: "get"}, call{user: user.KubeControllerManager, verb: "get"}
	explain := call{user: "ann", verb: "get", subresource: "explanation"}

	for name, test := range map[string]struct {
		calls   []call
		refusal string
	}{
		"requests":                   {[]call{get, get}, "too many requests at once: the limit is 1 for the user ann"},
		"watches":                    {[]call{watch, watch, watch}, "too many watches at once: the limit is 2 for the user ann"},
		"explanations":               {[]call{get, explain, explain}, "too many explanations at once"},
		"accounts of one namespace":  {[]call{account("a:one"), account("a:two")}, "the service accounts of the namespace a"},
		"accounts of two namespaces": {calls: []call{account("a:one"), account("b:one")}},
		"watches are counted apart":  {calls: []call{watch, watch, get}},
		"another user":               {calls: []call{get, {user: "bob", verb: "get"}}},
		"discovery":                  {calls: []call{get, {user: "ann"}}},
		"system:masters":             {calls: []call{master, master}},
		"the controller manager":     {calls: []call{manager, manager}},
		"controllers in kube-system": {calls: []call{account("kube-system:gc"), account("kube-system:gc")}},
	} {
		t.Run(name, func(t *testing.T) {
			assertAnswer(t, nest(t, PerUser{Requests: 1, Watches: 2}, 1<<30, test.calls...), test.refusal)
		})
	}
}

func assertAnswer(t *testing.T, response *httptest.ResponseRecorder, refusal string) {
	t.Helper()
	if refusal == "" {
		assert.Equal(t, http.StatusOK, response.Code)
		return
	}
	assert.Equal(t, http.StatusTooManyRequests, response.Code)
	assert.Equal(t, "1", response.Header().Get("Retry-After"))
	assert.Contains(t, response.Body.String(), refusal)
}
