package sharing

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/offline/offlinetest"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

func secret(r Request) *Request {
	r.Kind, r.Namespace, r.Name = input.Secrets, "platform", "login"
	return &r
}

func list(items ...string) []string { return items }

func TestLaterRequestsAddUnlessTheyReplace(t *testing.T) {
	var projection *v1alpha1.ClusterProjection
	for _, step := range []struct {
		request     Request
		want, fault string
	}{
		{request: Request{With: list("platform")}, fault: "platform is the source's own namespace"},
		{request: Request{With: list("b"), Keys: list("k*")}, fault: "globs only with --offer"},
		{request: Request{With: list("b"), Keys: list("k")}, want: "b. A Pod needs the CSI driver to mount it; --copy writes real objects."},
		{request: Request{With: list("a"), Copy: v1alpha1.CopyAlways}, want: "a,b, with a copy as Secret login."},
		{request: Request{With: list("*"), Except: list("kube-*")}, want: "*,a,b except kube-*,platform, with a copy as Secret login."},
		{request: Request{With: list("kube-public")}, fault: "kube-public is among the exceptions"},
		{request: Request{With: list("c"), Keys: list("k", "more")}, fault: "it is shared already, with the keys k;"},
		{request: Request{With: list("c"), Keys: list("*")}, fault: "it is shared already, with the keys k;"},
		{request: Request{With: list("c"), Replace: true}, fault: "it is shared with only the keys k;"},
		{request: Request{With: list("c"), Replace: true, Keys: list("*"), Copy: v1alpha1.CopyOnDemand}, want: "c, with a copy where something refers to Secret login."},
		{request: Request{With: list("c"), Replace: true, Copy: v1alpha1.CopyAlways, DeletionPolicy: v1alpha1.DeletionWhenUnused},
			want: "c, with a copy as Secret login. A copy stays for as long as it is in use, also after this ClusterProjection is deleted."},
		{request: Request{With: list("c"), Replace: true}, want: "c. A Pod needs the CSI driver to mount it; --copy writes real objects."},
	} {
		next, err := secret(step.request).ClusterProjection(projection)
		if step.fault != "" {
			assert.ErrorContains(t, err, step.fault)
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, "VirtualSecret login appears in "+step.want, DescribeProjection(next))
		assert.Equal(t, step.request.Replace, next.Spec.Sources[0].Keys == nil, "only --replace widens the keys")
		projection = next
	}
}

func TestAnExceptionNarrowsOnlyTheNamesGivenWithIt(t *testing.T) {
	first := secret(Request{With: list("billing", "team-*"), Except: list("team-x"), Keys: list("k")})
	projection, err := first.ClusterProjection(nil)
	require.NoError(t, err)
	share, err := first.Share(nil)
	require.NoError(t, err)

	for _, tc := range []struct {
		request Request
		fault   string
	}{
		{Request{With: list("*"), Except: list("billing")}, "shared already with billing, and --except billing would hold there too"},
		{Request{With: list("app-*"), Except: list("*-dev")}, "shared already with team-*, and --except *-dev would hold there too"},
		{Request{With: list("app-*", "team-*"), Except: list("*-dev")}, ""},
		{Request{With: list("*"), Except: list("kube-*", "team-x")}, ""},
		{Request{With: list("*"), Except: list("billing"), Keys: list("k"), Replace: true}, ""},
	} {
		_, projectionErr := secret(tc.request).ClusterProjection(projection)
		_, shareErr := secret(tc.request).Share(share)
		for _, err := range []error{projectionErr, shareErr} {
			if tc.fault == "" {
				assert.NoError(t, err, tc.request)
			} else {
				assert.ErrorContains(t, err, tc.fault)
			}
		}
	}
}

func TestWhatIsNotItsOwnIsLeftAlone(t *testing.T) {
	request := secret(Request{With: list("a"), Keys: list("k"), Replace: true})
	projection, err := request.ClusterProjection(nil)
	require.NoError(t, err)
	share, err := request.Share(nil)
	require.NoError(t, err)

	other := *request
	other.Kind = input.ConfigMaps
	_, err = other.ClusterProjection(projection)
	assert.ErrorContains(t, err, "ClusterProjection login exists and has other sources")
	_, err = other.Share(share)
	assert.ErrorContains(t, err, "Share platform/login exists and shares something else")

	projection.Annotations, share.Annotations = nil, nil
	_, err = request.ClusterProjection(projection)
	assert.ErrorContains(t, err, "was not made by this command")
	_, err = request.Share(share)
	assert.ErrorContains(t, err, "was not made by this command")
}

func TestOtherKinds(t *testing.T) {
	kind := func(group, name string, namespaced bool) input.Kind {
		return input.Kind{GroupVersionKind: schema.GroupVersionKind{Group: group, Version: "v1", Kind: name}, Namespaced: namespaced}
	}
	role := &Request{Kind: kind("rbac.authorization.k8s.io", "Role", true), Namespace: "p", Name: "n", ObjectName: "other", With: list("a"), Copy: v1alpha1.CopyAlways}
	projection, err := role.ClusterProjection(nil)
	require.NoError(t, err)
	assert.Equal(t, "other", projection.Name)
	assert.Equal(t, "VirtualResource n appears in a, with a copy as Role n.", DescribeProjection(projection))

	custom := &Request{Kind: kind("example.com", "Login", true), IsVirtual: true, Namespace: "p", Name: "n", With: list("*")}
	projection, err = custom.ClusterProjection(nil)
	require.NoError(t, err)
	assert.Contains(t, DescribeProjection(projection), "Login n appears in * except p.")

	node := &Request{Kind: kind("", "Node", false), Name: "n", With: list("a"), Copy: v1alpha1.CopyAlways}
	_, err = node.ClusterProjection(nil)
	assert.ErrorContains(t, err, "a Node cannot be written into a namespace")
	node.Offer = true
	assert.ErrorContains(t, node.CheckSource(&input.Object{}), "annotate it with kubemirage.dev/share-with=a")
}

func TestANamespacesOwnProjectionIsNotDisplaced(t *testing.T) {
	cluster := offlinetest.New(t, offlinetest.Namespaces("a", "b")+offlinetest.Own("Projection", "a/login", "sources: [{kind: Secret, name: own}]"))
	projection, err := secret(Request{With: list("*")}).ClusterProjection(nil)
	require.NoError(t, err)
	assert.ErrorContains(t, CheckNameConflicts(cluster, projection), "the name that Projection a/login serves")
	projection, err = secret(Request{With: list("*"), Except: list("a")}).ClusterProjection(nil)
	require.NoError(t, err)
	assert.NoError(t, CheckNameConflicts(cluster, projection))
}

func TestSurprisesAreNamed(t *testing.T) {
	cluster := offlinetest.New(t, offlinetest.Namespaces("a")+offlinetest.Own("Projection", "a/login", "sources: [{kind: Secret, name: own}]"))
	for with, want := range map[string]string{"a": "VirtualSecret login is also defined by Projection a/login", "b": "no namespace matches yet"} {
		projection, err := secret(Request{With: list(with)}).ClusterProjection(nil)
		require.NoError(t, err)
		warnings := Warnings(cluster, projection)
		require.Len(t, warnings, 1)
		assert.Contains(t, warnings[0], want)
	}
}
