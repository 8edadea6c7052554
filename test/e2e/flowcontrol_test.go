package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"

	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

func TestFlowSchemasMatchOnlyTheServersLeaseAndReviews(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	h.Kubectl("create", "serviceaccount", "-n", team, "kubemirage")
	server, namesake := withToken(h, harness.SystemNamespace, "kubemirage"), withToken(h, team, "kubemirage")
	const (
		leases  = "/apis/coordination.k8s.io/v1/namespaces/" + harness.SystemNamespace + "/leases"
		reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
	)
	for _, c := range []struct {
		client               *harness.Client
		method, path, schema string
	}{
		{server, http.MethodGet, leases + "/kubemirage", "kubemirage-lease"},
		{server, http.MethodPut, leases + "/kubemirage", "kubemirage-lease"},
		{server, http.MethodPost, leases, "kubemirage-lease"},
		{server, http.MethodPost, reviews, "kubemirage-reviews"},
		{server, http.MethodPost, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", "kubemirage-reviews"},
		{server, http.MethodPost, "/apis/authentication.k8s.io/v1/tokenreviews", "kubemirage-reviews"},
		{server, http.MethodGet, "/api/v1/namespaces/" + team + "/configmaps", "service-accounts"},
		{namesake, http.MethodGet, leases + "/kubemirage", "service-accounts"},
		{namesake, http.MethodPost, reviews, "service-accounts"},
	} {
		// kube-apiserver classifies a request before it reads the body, so these writes change nothing.
		response := c.client.Do(c.method, c.path, strings.NewReader("malformed"))
		want := h.Kubectl("get", "flowschema", c.schema, "-o=jsonpath={.metadata.uid}")
		assert.Equal(t, want, response.Header.Get(flowcontrolv1.ResponseHeaderMatchedFlowSchemaUID), "%s: %s %s", c.client.UserName, c.method, c.path)
	}
}

// It runs alone, so that only the server's own requests are counted.
func TestServersLeaseAndReviewsRunAtTheirOwnLevels(t *testing.T) {
	h := harness.Alone(t).Test
	dispatched := func(schema, level string) int {
		return metricOf(h.Client, fmt.Sprintf(`apiserver_flowcontrol_dispatched_requests_total\{flow_schema=%q,priority_level=%q\}`, schema, level))
	}
	leases, reviews := dispatched("kubemirage-lease", "leader-election"), dispatched("kubemirage-reviews", "workload-high")

	assert.Equal(t, http.StatusForbidden, h.User("nobody").Replicas()[0].Do(http.MethodGet, "/metrics", nil).Code)
	assert.Greater(t, dispatched("kubemirage-reviews", "workload-high"), reviews)
	h.Eventually(func(t *assert.CollectT) { assert.Greater(t, dispatched("kubemirage-lease", "leader-election"), leases) })
}
