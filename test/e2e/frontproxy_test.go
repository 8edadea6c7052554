package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

// frontProxyName is the plane's only allowed name.
const frontProxyName = "front-proxy-client"

// withToken returns a client that has a service account's token, and no certificate.
func withToken(h *harness.Test, namespace, account string) *harness.Client {
	token := strings.TrimSpace(h.Kubectl("create", "token", "-n", namespace, account))
	client := anonymous(h.Client).With(func(config *rest.Config) { config.BearerToken = token })
	client.UserName = "system:serviceaccount:" + namespace + ":" + account
	return client
}

// It runs alone, because it counts all reviews.
func TestOnlyADirectRequestIsReviewed(t *testing.T) {
	h := harness.Alone(t).Test
	team, reader := oneOfEachKind(h), h.User("reader")
	h.Grant(reader, team, "edit")
	reviews := func() (sum int) {
		for _, replica := range h.Replicas() {
			sum += metricOf(replica, `apiserver_delegated_authz_request_total\{.*\}`)
		}
		return sum
	}
	secrets := builtInGroupPath + "/namespaces/" + team + "/virtualsecrets"

	before := reviews()
	for _, path := range []string{
		secrets, secrets + "/app", secrets + "/app/explanation", secrets + "?watch=true&timeoutSeconds=1",
		builtInGroupPath, "/openapi/v3" + builtInGroupPath,
	} {
		assert.Equal(t, http.StatusOK, reader.Do(http.MethodGet, path, nil).Code, path)
	}
	assert.Equal(t, http.StatusOK, h.Do(http.MethodGet, secrets, nil, "Impersonate-User", reader.UserName).Code)
	assert.Equal(t, before, reviews(), "through kube-apiserver")

	assert.Equal(t, http.StatusOK, reader.Replicas()[0].Do(http.MethodGet, secrets+"/app", nil).Code)
	assert.Equal(t, before+1, reviews(), "straight to a replica")
}

func TestOnlyTheFrontProxyIsBelieved(t *testing.T) {
	h := harness.New(t)
	team, reader := oneOfEachKind(h), h.User("reader")
	h.Grant(reader, team, "edit")
	h.Kubectl("create", "serviceaccount", "-n", team, "robot")
	secret := builtInGroupPath + "/namespaces/" + team + "/virtualsecrets/app"
	proxy, robot := h.ProxyNamed(frontProxyName), withToken(h, team, "robot")
	proxyWithToken := proxy.With(func(config *rest.Config) { config.BearerToken = robot.Config.BearerToken })
	asNobody := []string{"X-Remote-User", h.Name("nobody")}
	asAnonymous := []string{"X-Remote-User", "system:anonymous"}
	asReader := []string{"X-Remote-User", reader.UserName}
	asMaster := []string{"X-Remote-User", "admin", "X-Remote-Group", "system:masters"}

	for name, c := range map[string]struct {
		client  *harness.Client
		path    string
		headers []string
		want    int
	}{
		// Any review would refuse these users, so they are answered on trust.
		"the proxy":            {proxy, secret, asNobody, http.StatusOK},
		"the proxy on OpenAPI": {proxy, "/openapi/v2", asAnonymous, http.StatusOK},

		"the proxy on metrics":         {proxy, "/metrics", asNobody, http.StatusForbidden},
		"the proxy on a profile":       {proxy, "/debug/pprof/heap", asNobody, http.StatusForbidden},
		"the proxy on a way around":    {proxy, "/openapi/../metrics", asAnonymous, http.StatusForbidden},
		"the proxy, impersonating":     {proxy, secret, append([]string{"Impersonate-User", reader.UserName}, asNobody...), http.StatusForbidden},
		"the proxy with no user":       {proxy, secret, nil, http.StatusUnauthorized},
		"the proxy with only a token":  {proxyWithToken, secret, nil, http.StatusForbidden},
		"its name from the client CA":  {h.UserNamed(frontProxyName), secret, asReader, http.StatusForbidden},
		"its CA with another name":     {h.ProxyNamed("another"), secret, asReader, http.StatusUnauthorized},
		"its CA, claiming a group":     {h.ProxyNamed("another"), secret, asMaster, http.StatusUnauthorized},
		"a token with its headers":     {robot, secret, asReader, http.StatusForbidden},
		"a token, claiming a group":    {robot, secret, asMaster, http.StatusForbidden},
		"a token that impersonates it": {robot, secret, append([]string{"Impersonate-User", frontProxyName}, asReader...), http.StatusForbidden},
		"an administrator who impersonates it": {
			h.Client, secret, append([]string{"Impersonate-User", frontProxyName}, asReader...), http.StatusForbidden,
		},
	} {
		require.NotEmpty(t, c.client.Replicas())
		for _, replica := range c.client.Replicas() {
			assert.Equal(t, c.want, replica.Do(http.MethodGet, c.path, nil, c.headers...).Code, name)
		}
	}
}

// With no second review, the server must read a request just as kube-apiserver did.
func TestProxiedRequestGetsNoMoreThanWasAuthorized(t *testing.T) {
	h := harness.New(t)
	team, reader := h.Namespace("team"), h.User("reader")
	for _, name := range []string{"open", "closed"} {
		h.Apply(stored("Projection", "team", name, fmt.Sprintf(`{sources: [{inline: {a: %s-value}}]}`, name)))
		h.AwaitConfigMap(team, name, map[string]string{"a": name + "-value"})
	}
	h.Allow(reader, team, harness.Rule("get,list,watch", "virtual.kubemirage.dev", "virtualconfigmaps", "open"))
	objects := "/namespaces/" + team + "/virtualconfigmaps"

	for path, want := range map[string]int{
		objects + "/open": http.StatusOK,
		objects + "/open?fieldSelector=metadata.name=closed":                             http.StatusOK,
		objects + "?fieldSelector=metadata.name=open":                                    http.StatusOK,
		objects + "?fieldSelector=metadata.name=open&fieldSelector=metadata.name=closed": http.StatusOK,
		objects + "?fieldSelector=metadata.name=open&watch=true&timeoutSeconds=1":        http.StatusOK,
		"/watch" + objects + "/open?timeoutSeconds=1":                                    http.StatusOK,
		objects + "/open/../closed":                                                      http.StatusForbidden,
		objects + "/open/explanation":                                                    http.StatusForbidden,
		objects + "/closed":                                                              http.StatusForbidden,
		objects:                                                                          http.StatusForbidden,
	} {
		response := reader.Do(http.MethodGet, builtInGroupPath+path, nil)
		assert.Equal(t, want, response.Code, path)
		assert.Equal(t, want == http.StatusOK, strings.Contains(response.Body, "open-value"), path)
		assert.NotContains(t, response.Body, "closed-value", path)
	}
}
