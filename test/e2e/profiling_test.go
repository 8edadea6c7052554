package e2e

import (
	"compress/gzip"
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

func TestProfilesNeedARightAndHoldNoSecret(t *testing.T) {
	h := harness.New(t)
	team, password := h.Namespace("team"), h.Name("password")
	h.Apply(core("Secret", "team", "db", "", `stringData: {password: "${password}"}`) +
		stored("Projection", "team", "db", `{sources: [{kind: Secret, name: db}]}`))
	h.AwaitSecret(team, "db", map[string]string{"password": password})
	profiler, tenant := h.User("profiler"), h.User("tenant")
	h.Grant(tenant, "", "admin")
	h.Apply(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "${profiler}"}
rules: [{nonResourceURLs: ["/debug/pprof/*"], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "${profiler}"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "${profiler}"}
subjects: [{kind: User, name: "${profiler}"}]`)
	replica := profiler.Replicas()[0]
	h.Eventually(func(t *assert.CollectT) {
		assert.Equal(t, http.StatusOK, replica.Do(http.MethodGet, "/debug/pprof/", nil).Code)
	})

	for profile, want := range map[string]string{
		"heap":              "inuse_space",
		"heap?debug=1":      "heap profile:",
		"allocs?seconds=1":  "alloc_space",
		"goroutine?debug=1": "goroutine profile:",
		"profile?seconds=1": "nanoseconds",
		"trace?seconds=1":   " trace",
	} {
		path := "/debug/pprof/" + profile
		assert.Equal(t, http.StatusForbidden, anonymous(replica).Do(http.MethodGet, path, nil).Code, path)
		assert.Equal(t, http.StatusForbidden, tenant.Replicas()[0].Do(http.MethodGet, path, nil).Code, path)

		response := replica.Do(http.MethodGet, path, nil)
		require.Equal(t, http.StatusOK, response.Code, "%s: %s", path, response.Body)
		content := unzipped(t, response.Body)
		assert.True(t, strings.Contains(content, want), "%s lacks %q", path, want)
		for _, form := range []string{password, base64.StdEncoding.EncodeToString([]byte(password))} {
			assert.False(t, strings.Contains(content, form), "%s holds the password", path)
		}
	}
}

func TestEvenAnAdministratorGetsNoOtherDebugging(t *testing.T) {
	h := harness.New(t)
	replica := h.Replicas()[0]
	for path, want := range map[string]int{
		"/debug/pprof/goroutine?debug=2":   http.StatusBadRequest,
		"/debug/pprof/goroutine?debug=02":  http.StatusBadRequest,
		"/debug/pprof/profile?seconds=601": http.StatusBadRequest,
		"/debug/pprof/trace?seconds=1e9":   http.StatusBadRequest,
		"/debug/pprof/cmdline":             http.StatusNotFound,
		"/debug/flags":                     http.StatusNotFound,
		"/debug/vars":                      http.StatusNotFound,
	} {
		assert.Equal(t, want, replica.Do(http.MethodGet, path, nil).Code, path)
	}
	assert.Equal(t, http.StatusNotFound, replica.Do(http.MethodPut, "/debug/flags/v", strings.NewReader("10")).Code)
	form := replica.Do(http.MethodPost, "/debug/pprof/goroutine", strings.NewReader("debug=2"), "Content-Type", "application/x-www-form-urlencoded")
	assert.Equal(t, http.StatusBadRequest, form.Code)
}

// unzipped returns a body that is not compressed as it is.
func unzipped(t *testing.T, body string) string {
	reader, err := gzip.NewReader(strings.NewReader(body))
	if err != nil {
		return body
	}
	content, err := io.ReadAll(reader)
	require.NoError(t, err)
	return string(content)
}
