package node

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubemirage/kubemirage/internal/model/mount"
	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

const (
	driverNamespace = "kubemirage-csi"
	driverSelector  = "app.kubernetes.io/name=" + mount.DaemonSetName
	// fromBase is the spec of a Projection that the default service account may mount.
	fromBase = `{sources: [{name: base}], mount: {serviceAccounts: [default]}}`
)

// mounts is a Pod's list of volumes, each given as "name: attributes".
func mounts(volumes ...string) string {
	text := "volumes:\n"
	for _, volume := range volumes {
		name, attributes, _ := strings.Cut(volume, ": ")
		text += fmt.Sprintf("- {name: %s, csi: {driver: %s, readOnly: true, volumeAttributes: %s}}\n", name, mount.DriverName, attributes)
	}
	return text
}

// tenant is a namespace with the ConfigMap base. Its Pods go when the test ends.
type tenant struct {
	*harness.Test
	namespace string
}

func newTenant(h *harness.Test, data string) tenant {
	team := tenant{h, h.Namespace("team")}
	team.setBase(data)
	h.T.Cleanup(func() {
		assert.NoError(h.T, h.Kube.CoreV1().Pods(team.namespace).DeleteCollection(context.Background(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	})
	return team
}

func (team tenant) setBase(data string) {
	team.T.Helper()
	team.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: "${team}", name: base}, data: ` + data + `}`)
}

func (team tenant) define(name, spec string) {
	team.T.Helper()
	team.Apply("apiVersion: kubemirage.dev/v1alpha1\nkind: Projection\nmetadata: {namespace: '${team}', name: " + name + "}\nspec: " + spec)
}

// warnings returns the reasons of the driver's warnings in the namespace.
func (team tenant) warnings() []string {
	return strings.Fields(team.Kubectl("get", "events", "-n", team.namespace, "--field-selector=type=Warning,source="+mount.DaemonSetName, "-o", "jsonpath={.items[*].reason}"))
}

func driverPod(h *harness.Test) harness.Pod {
	return h.Pod(driverNamespace, h.Kubectl("get", "pods", "-n", driverNamespace, "-l", driverSelector, "-o", "jsonpath={.items[0].metadata.name}"))
}

// driverMetric reads one series, as Prometheus would.
func driverMetric(t require.TestingT, h *harness.Test, series string) float64 {
	text, err := h.Kube.CoreV1().Pods(driverNamespace).ProxyGet("http", driverPod(h).Name, "8080", "/metrics", nil).DoRaw(h.T.Context())
	require.NoError(t, err)
	found := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (\S+)$`).FindSubmatch(text)
	require.NotNil(t, found, "no series %s", series)
	value, err := strconv.ParseFloat(string(found[1]), 64)
	require.NoError(t, err)
	return value
}

func awaitDriverMetric(h *harness.Test, series string, want float64) {
	h.T.Helper()
	h.Eventually(func(t *assert.CollectT) { assert.Equal(t, want, driverMetric(t, h, series), series) })
}

// aloneWithTheDriver begins once the Pods of earlier tests have gone, so that the driver's metrics are this test's.
func aloneWithTheDriver(h *harness.Disruptor) *harness.Disruptor {
	awaitDriverMetric(h.Test, "kubemirage_csi_watches", 0)
	return h
}
