package harness

import (
	"context"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/rand"
)

// Patience bounds every wait. It is long because machines are shared.
const Patience = 90 * time.Second

// Test is one test's handle on the plane. Its embedded Client is an administrator's.
type Test struct {
	*Client
	// ID begins every name that the test makes.
	ID string

	suite   *suite
	cluster *cluster
}

// New begins a test that runs in parallel with others, and so touches only names of its own.
func New(t *testing.T) *Test {
	t.Parallel()
	return begin(t, shared)
}

func begin(t *testing.T, s *suite) *Test {
	require.NotNil(t, s, "TestMain must call harness.Main")
	test := &Test{ID: "t" + rand.String(5), suite: s, cluster: s.cluster}
	test.Client = newClient(t, test, "admin", s.admin)
	return test
}

// Sub returns the same test, with its names, for use in the subtest t.
func (h *Test) Sub(t *testing.T) *Test {
	sub := &Test{ID: h.ID, suite: h.suite, cluster: h.cluster}
	sub.Client = newClient(t, sub, "admin", h.cluster.admin)
	return sub
}

// Name makes a name that no other test uses: "team" becomes "<ID>-team".
func (h *Test) Name(name string) string { return h.ID + "-" + name }

var placeholder = regexp.MustCompile(`\$\{(ID|[a-z][-a-z0-9]*)\}`)

// Expand replaces each ${team} with Name("team"), and ${ID} with the ID.
// Manifests and the arguments of kubectl and the plugin go through it.
func (h *Test) Expand(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		if match == "${ID}" {
			return h.ID
		}
		return h.Name(match[2 : len(match)-1])
	})
}

// Namespace creates the namespace Name(name), with labels written as "key=value", and returns its name.
func (h *Test) Namespace(name string, withLabels ...string) string {
	h.T.Helper()
	set, err := labels.ConvertSelectorToLabelsMap(h.Expand(strings.Join(withLabels, ",")))
	require.NoError(h.T, err)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: h.Name(name), Labels: set}}
	_, err = h.Kube.CoreV1().Namespaces().Create(h.T.Context(), namespace, metav1.CreateOptions{})
	require.NoError(h.T, err)
	// Emptying a namespace takes a hundred requests, which are wasted on a plane that is about to go.
	if h.suite.attached {
		h.deleteLater(namespace.Name, h.Kube.CoreV1().Namespaces().Delete)
	}
	return namespace.Name
}

func (h *Test) deleteLater(name string, remove func(context.Context, string, metav1.DeleteOptions) error) {
	h.T.Cleanup(func() {
		err := remove(context.Background(), name, metav1.DeleteOptions{})
		// A namespace that is already being deleted answers with a conflict.
		if !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			assert.NoError(h.T, err, "deleting %s", name)
		}
	})
}

// Path is the absolute path of a file in the repository.
func (h *Test) Path(relative string) string { return filepath.Join(h.suite.root, relative) }

// Plane returns the plane's present state.
func (h *Test) Plane() Plane {
	h.T.Helper()
	plane, err := h.suite.status()
	require.NoError(h.T, err)
	return plane
}

// Eventually repeats check until it passes, and ends the test with its last failures if it never does.
func (h *Test) Eventually(check func(t *assert.CollectT)) {
	h.T.Helper()
	require.EventuallyWithT(h.T, check, Patience, 100*time.Millisecond)
}

// Everywhere waits until check passes on each replica, and then through the aggregator.
// After it, a read does not depend on which replica answers. All replicas must be running.
func (h *Test) Everywhere(check func(t *assert.CollectT, c *Client)) {
	h.T.Helper()
	for _, client := range append(h.Replicas(), h.Client) {
		h.Eventually(func(t *assert.CollectT) { check(t, client) })
	}
}
