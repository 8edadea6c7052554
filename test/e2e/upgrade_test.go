package e2e

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

// loadRelease creates what a release had stored, while no server runs. Only the UIDs are new, which the cluster
// chooses, and the time of the pending restart, which must not lie long before its workloads' creation.
func loadRelease(h *harness.Test, file string) (loaded []realObject) {
	text, err := os.ReadFile(h.Path(file))
	require.NoError(h.T, err)
	changedAt := regexp.MustCompile(`restart-pending: '(.*)'`).FindSubmatch(text)[1]
	replacements := []string{string(changedAt), time.Now().UTC().Format(time.RFC3339Nano)}
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		object := &unstructured.Unstructured{}
		require.NoError(h.T, yaml.Unmarshal([]byte(strings.NewReplacer(replacements...).Replace(document)), object))
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		place := realObject{h, resource, object.GetNamespace(), object.GetName()}
		client := h.Dynamic.Resource(resource).Namespace(place.namespace)
		if place.namespace == harness.SystemNamespace {
			place.remove()
		}
		uid := object.GetUID()
		object.SetUID("")
		object.SetResourceVersion("")
		created, err := client.Create(h.T.Context(), object, metav1.CreateOptions{})
		require.NoError(h.T, err)
		if place.namespace == "" {
			h.T.Cleanup(func() { assert.NoError(h.T, client.Delete(context.Background(), place.name, metav1.DeleteOptions{})) })
		}
		// A create records its own manager, and drops the status.
		if managers := object.GetManagedFields(); len(managers) > 0 {
			created.SetManagedFields(managers)
			created, err = client.Update(h.T.Context(), created, metav1.UpdateOptions{})
			require.NoError(h.T, err)
			require.Equal(h.T, managers, created.GetManagedFields())
		}
		if created.Object["status"] = object.Object["status"]; resource.Group == v1alpha1.GroupName {
			_, err = client.UpdateStatus(h.T.Context(), created, metav1.UpdateOptions{})
			require.NoError(h.T, err)
		}
		replacements, loaded = append(replacements, string(uid), string(created.GetUID())), append(loaded, place)
	}
	return loaded
}

func TestUpgradeFromCadc696(t *testing.T) {
	d := harness.Alone(t)
	h := d.Test
	d.KillAndRelease()
	const team, platform = "upgrade-team", "upgrade-platform"
	loaded := loadRelease(h, "test/e2e/testdata/cadc696.yaml")
	copies := map[realObject]*unstructured.Unstructured{}
	for _, place := range loaded {
		if object := place.get(); object.GetAnnotations()[v1alpha1.AnnotationCopy] != "" {
			copies[place] = object
		}
	}
	require.Len(t, copies, 6)
	awaitTakenUp := func() {
		for place, before := range copies {
			after := place.await(func(t *assert.CollectT, object *unstructured.Unstructured) {
				// The hash is bound to the definition's UID and the key, so a new one shows that the server has been here.
				isPushed := place.name == "pushed"
				key := map[bool]string{false: v1alpha1.AnnotationCopyHash, true: v1alpha1.AnnotationCopyProof}[isPushed]
				assert.NotEqual(t, before.GetAnnotations()[key], object.GetAnnotations()[key], place)
				assert.NotContains(t, object.GetAnnotations(), v1alpha1.AnnotationRestartPending, place)
			})
			assert.Equal(t, before.GetUID(), after.GetUID(), place)
			assert.Equal(t, before.Object["data"], after.Object["data"], place)
			assert.Equal(t, before.GetLabels(), after.GetLabels(), place)
			assert.Equal(t, before.GetOwnerReferences(), after.GetOwnerReferences(), place)
			copies[place] = after
		}
		for _, place := range loaded {
			if slices.Contains([]string{"projections", "clusterprojections"}, place.resource.Resource) {
				place.awaitCopied(v1alpha1.ReasonCopied, "up to date")
			}
		}
		// The restart that was owed is made, and no other.
		for name, generation := range map[string]int{"web": 1, "one": 1, "two": 2} {
			assert.EqualValues(t, generation, realDeployment(h, team, name).get().GetGeneration(), name)
		}
	}
	flags := []string{"--honor-annotations=replicator", "--copy-grace=1s"}
	d.Start(harness.All, flags...)
	awaitTakenUp()

	d.KillAndRelease()
	realSecret(h, harness.SystemNamespace, "kubemirage-hash-key").remove()
	d.Start(harness.All, flags...)
	awaitTakenUp()

	// From here on they are like any other copies.
	realConfigMap(h, platform, "settings").edit(`{"data": {"REGION": null}}`)
	settings := realConfigMap(h, team, "settings")
	settings.awaitData("LOG_LEVEL", "info")
	awaitRolls(settings, 1, realDeployment(h, team, "web"))
	realObject{h, harness.Shares, platform, "database"}.edit(`{"spec": {"keys": ["username"]}}`)
	realSecret(h, team, "database").awaitGone()
	realConfigMap(h, platform, "pushed").remove()
	realConfigMap(h, team, "pushed").awaitGone()
}
