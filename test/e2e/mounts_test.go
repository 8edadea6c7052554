package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/kubemirage/kubemirage/internal/model/mount"
	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

// mounter is a service account with its own token, and the right to ask for mounts that the driver's component ships.
func mounter(h *harness.Test, namespace, name string) *harness.Client {
	h.T.Helper()
	// Not through Apply, which would delete the role under the other tests.
	h.Kubectl("apply", "--server-side", "-f", h.Path("artifacts/components/csi/mounts.yaml"))
	_, err := h.Kube.CoreV1().ServiceAccounts(namespace).Create(h.T.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	require.NoError(h.T, err)
	token := strings.TrimSpace(h.Kubectl("create", "token", name, "-n", namespace))
	account := h.With(func(config *rest.Config) {
		*config = *rest.AnonymousClientConfig(config)
		config.BearerToken = token
	})
	account.UserName = "system:serviceaccount:" + namespace + ":" + name
	h.Eventually(func(t *assert.CollectT) {
		assert.Contains(t, account.Do(http.MethodGet, mountPath(namespace, "VirtualConfigMap:absent"), nil).Body, mount.CauseDenied)
	})
	return account
}

func mountsPath(namespace string) string {
	return "/apis/virtual.kubemirage.dev/v1alpha1/namespaces/" + namespace + "/mounts"
}

func mountPath(namespace, name string) string { return mountsPath(namespace) + "/" + name }

func mountWatchPath(namespace, name string) string {
	return mountsPath(namespace) + "?watch=true&fieldSelector=metadata.name=" + name
}

// awaitMount waits until each replica and the aggregator give this code, and a body with this text.
func awaitMount(h *harness.Test, account *harness.Client, path string, code int, text string) {
	h.T.Helper()
	for _, client := range append(account.Replicas(), account) {
		h.Eventually(func(t *assert.CollectT) {
			response := client.Do(http.MethodGet, path, nil)
			assert.Equal(t, code, response.Code, response.Body)
			assert.Contains(t, response.Body, text)
		})
	}
}

func mountedValue(t *testing.T, event harness.Event) string {
	t.Helper()
	require.Contains(t, []watch.EventType{watch.Added, watch.Modified}, event.Type, event.Object)
	value, _, err := unstructured.NestedString(event.Object.Object, "data", "k")
	require.NoError(t, err)
	return value
}

func requireEndsDenied(t *testing.T, stream *harness.Watch) {
	t.Helper()
	events := stream.Rest()
	require.Len(t, events, 1)
	assert.Equal(t, watch.Error, events[0].Type)
	assert.Contains(t, fmt.Sprint(events[0].Object), mount.CauseDenied)
}

func TestTheListLetsAccountsMountInTheirOwnNamespace(t *testing.T) {
	h := harness.New(t)
	team, other := h.Namespace("team"), h.Namespace("other")
	web, worker, unlisted, foreign := mounter(h, team, "web"), mounter(h, team, "worker-1"), mounter(h, team, "batch"), mounter(h, other, "web")
	h.Apply(stored("ClusterProjection", "", "${db}", `{namespaces: {names: ["${team}", "${other}"]}, sources: [{inline: {k: v}}],
		virtual: {kind: VirtualSecret, name: db}, mount: {serviceAccounts: [web, "worker-*"]}}`))

	path := mountPath(team, "VirtualSecret:db")
	awaitMount(h, web, path, http.StatusOK, `"data":{"k":"dg=="}`)
	awaitMount(h, worker, path, http.StatusOK, `"kind":"VirtualSecret"`)
	awaitMount(h, foreign, mountPath(other, "VirtualSecret:db"), http.StatusOK, `"namespace":"`+other+`"`)
	for _, denied := range []*harness.Client{unlisted, foreign} {
		for _, path := range []string{path, path + "?resourceVersion=1", mountWatchPath(team, "VirtualSecret:db")} {
			awaitMount(h, denied, path, http.StatusForbidden, "spec.mount.serviceAccounts")
		}
	}

	// The list opens that one object, in that one way.
	for path, code := range map[string]int{
		mountPath(team, "VirtualConfigMap:db"):               http.StatusForbidden,
		collectionPath(harness.VirtualSecrets, team) + "/db": http.StatusForbidden,
		path + "/explanation":                                http.StatusForbidden,
		mountsPath(team):                                     http.StatusForbidden,
		mountsPath(team) + "?watch=true":                     http.StatusBadRequest,
		mountPath(team, "db"):                                http.StatusBadRequest,
		mountPath(team, "Cat.absent.example.com:db"):         http.StatusNotFound,

		"/apis/virtual.kubemirage.dev/v1alpha1/mounts?watch=true&fieldSelector=metadata.name=VirtualSecret:db": http.StatusNotFound,
	} {
		awaitMount(h, web, path, code, `"kind":"Status"`)
	}
	assert.Empty(t, h.Kubectl("get", "roles,rolebindings,secrets", "-n", team, "-o", "name"), "nothing is stored for the namespace")
}

func TestADeniedAccountLearnsNothingOfWhatExists(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	web, unlisted := mounter(h, team, "web"), mounter(h, team, "batch")
	path := mountPath(team, "VirtualConfigMap:app")
	answers := func() []string {
		return []string{unlisted.Do(http.MethodGet, path, nil).Body, unlisted.Do(http.MethodGet, mountWatchPath(team, "VirtualConfigMap:app"), nil).Body}
	}
	whileAbsent := answers()

	h.Apply(stored("Projection", "team", "app", `{sources: [{name: base}], mount: {serviceAccounts: [web]}}`))
	awaitMount(h, web, path, http.StatusNotFound, "SourceNotFound")
	assert.Equal(t, whileAbsent, answers())

	h.Kubectl("create", "configmap", "base", "-n", team)
	awaitMount(h, web, path, http.StatusOK, "")
	assert.Equal(t, whileAbsent, answers())
}

func TestAWatchOfAMountEndsWithItsGrant(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	web := mounter(h, team, "web")
	define := func(value, accounts string) {
		h.Apply(stored("Projection", "team", "app", `{sources: [{inline: {k: `+value+`}}], mount: {serviceAccounts: [`+accounts+`]}}`))
	}
	path, watchPath := mountPath(team, "VirtualConfigMap:app"), mountWatchPath(team, "VirtualConfigMap:app")

	define("one", "web")
	awaitMount(h, web, path, http.StatusOK, `"k":"one"`)
	stream := web.Watch(watchPath)
	first := stream.Next()
	assert.Equal(t, "one", mountedValue(t, first))
	define("two", `"w*"`)
	assert.Equal(t, "two", mountedValue(t, stream.Next()))

	// One edit takes the account off the list, and brings what it must not see.
	define("private", "batch")
	requireEndsDenied(t, stream)
	h.AwaitConfigMap(team, "app", map[string]string{"k": "private"})

	define("three", "web")
	awaitMount(h, web, path, http.StatusOK, `"k":"three"`)
	stream = web.Watch(watchPath + "&resourceVersion=" + first.Object.GetResourceVersion())
	assert.Equal(t, "three", mountedValue(t, stream.Next()), "history is not replayed")

	define("three", "")
	requireEndsDenied(t, stream)
}

// While a new spec fails, the object of the old one is served for a moment longer.
func TestAnAccountGetsNothingFromBeforeItWasListed(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	web := mounter(h, team, "web")
	h.Apply(stored("Projection", "team", "app", `{sources: [{inline: {k: private}}]}`))
	h.AwaitConfigMap(team, "app", map[string]string{"k": "private"})

	h.Apply(stored("Projection", "team", "app", `{sources: [{name: absent}], mount: {serviceAccounts: [web]}}`))
	codes := map[int]bool{}
	h.Eventually(func(t *assert.CollectT) {
		code := web.Do(http.MethodGet, mountPath(team, "VirtualConfigMap:app"), nil).Code
		codes[code] = true
		assert.Equal(t, http.StatusNotFound, code)
	})
	assert.NotContains(t, codes, http.StatusOK)
}

func TestRBACLetsAnAccountMount(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	web := mounter(h, team, "web")
	define := func(name, value string) {
		h.Apply(stored("Projection", "team", name, `{sources: [{inline: {k: `+value+`}}]}`))
		h.AwaitConfigMap(team, name, map[string]string{"k": value})
	}
	define("app", "one")
	define("other", "one")
	path := mountPath(team, "VirtualConfigMap:app")
	awaitMount(h, web, path, http.StatusForbidden, "a Role that can get virtualconfigmaps.virtual.kubemirage.dev")

	h.Kubectl("create", "role", "web", "-n", team, "--verb=get", "--resource=virtualconfigmaps.virtual.kubemirage.dev", "--resource-name=app")
	h.Kubectl("create", "rolebinding", "web", "-n", team, "--role=web", "--serviceaccount="+team+":web")
	awaitMount(h, web, path, http.StatusOK, `"k":"one"`)
	awaitMount(h, web, mountPath(team, "VirtualConfigMap:other"), http.StatusForbidden, "")
	// Straight at one replica, which remembers one review for this watch and for the gets that await the denial.
	stream := web.Replicas()[0].Watch(mountWatchPath(team, "VirtualConfigMap:app"))
	assert.Equal(t, "one", mountedValue(t, stream.Next()))
	define("app", "two")
	assert.Equal(t, "two", mountedValue(t, stream.Next()))

	h.Kubectl("delete", "rolebinding", "web", "-n", team)
	awaitMount(h, web, path, http.StatusForbidden, "")
	define("app", "private")
	requireEndsDenied(t, stream)
}

func TestAChangeToMountAloneChangesNoObjectAndNoCopy(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	web := mounter(h, team, "web")
	const spec = `sources: [{inline: {k: v}}], copy: {when: Always, restart: OnChange}`
	h.Apply(stored("Projection", "team", "app", `{`+spec+`}`))
	before := h.AwaitConfigMap(team, "app", map[string]string{"k": "v"})
	awaitCopied := func(generation string) string {
		h.Kubectl("wait", "projection/app", "-n", team, "--timeout", harness.Patience.String(), "--for=condition=Copied",
			`--for=jsonpath={.status.conditions[?(@.type=="Copied")].observedGeneration}=`+generation)
		return h.Kubectl("get", "configmap/app", "-n", team, "-o", "yaml")
	}
	copied := awaitCopied("1")
	versions := func() (all []string) {
		for _, replica := range h.Replicas() {
			object, err := replica.Virtual.VirtualConfigMaps(team).Get(t.Context(), "app", metav1.GetOptions{})
			require.NoError(t, err)
			all = append(all, object.ResourceVersion)
		}
		return all
	}
	versionsBefore := versions()

	h.Apply(stored("Projection", "team", "app", `{`+spec+`, mount: {serviceAccounts: [web]}}`))
	awaitMount(h, web, mountPath(team, "VirtualConfigMap:app"), http.StatusOK, before.Status.Hash)
	assert.Equal(t, versionsBefore, versions())
	assert.Equal(t, copied, awaitCopied("2"))
}

func TestMountsCountAmongAUsersWatches(t *testing.T) {
	h := harness.Alone(t)
	h.Restart("--max-watches-per-user=1")
	team := h.Namespace("team")
	web := mounter(h.Test, team, "web")
	h.Apply(stored("Projection", "team", "app", `{sources: [{inline: {k: v}}], mount: {serviceAccounts: [web]}}`))
	awaitMount(h.Test, web, mountPath(team, "VirtualConfigMap:app"), http.StatusOK, "")

	replica, path := web.Replicas()[0], mountWatchPath(team, "VirtualConfigMap:app")
	replica.Watch(path)
	assert.Equal(t, http.StatusTooManyRequests, replica.Do(http.MethodGet, path, nil).Code)
}
