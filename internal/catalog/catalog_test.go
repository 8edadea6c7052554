package catalog

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

const name = "a.example.com"

// fixture is a catalog that is never run: the test fills its caches, and calls sync.
type fixture struct {
	*Catalog
	t         *testing.T
	published [][]*Group
	version   int
}

func newFixture(t *testing.T, objects ...runtime.Object) *fixture {
	f := &fixture{t: t}
	var err error
	f.Catalog, err = New(&rest.Config{Host: "unused.invalid"}, "v1.reference.example.com", func(groups []*Group) { f.published = append(f.published, groups) })
	require.NoError(t, err)
	t.Cleanup(f.queue.ShutDown)
	f.put(objects...)
	return f
}

func (f *fixture) put(objects ...runtime.Object) {
	for _, object := range objects {
		store := f.cluster.crds.Store()
		switch object.(type) {
		case *v1alpha1.VirtualGroup:
			store = f.cluster.groups.Store()
		case *apiregistrationv1.APIService:
			store = f.cluster.apiServices.Store()
		}
		f.version++
		object.(metav1.Object).SetResourceVersion(strconv.Itoa(f.version))
		require.NoError(f.t, store.Add(object))
	}
}

func virtualGroup(name string, generation int64, versions ...string) *v1alpha1.VirtualGroup {
	return &v1alpha1.VirtualGroup{
		ObjectMeta: metav1.ObjectMeta{Name: name, Generation: generation},
		Spec:       v1alpha1.VirtualGroupSpec{Versions: versions, Kinds: []v1alpha1.VirtualKind{{Kind: "Cat", Plural: "cats"}}},
	}
}

// apiService is marked as a clone for the group cloneOf.
func apiService(version, group, cloneOf, service string) *apiregistrationv1.APIService {
	return &apiregistrationv1.APIService{
		ObjectMeta: metav1.ObjectMeta{Name: version + "." + group, Annotations: map[string]string{CloneAnnotation: cloneOf}},
		Spec:       apiregistrationv1.APIServiceSpec{Group: group, Version: version, Service: &apiregistrationv1.ServiceReference{Name: service}},
	}
}

func crd(name string) runtime.Object {
	return &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func TestWhoGetsAGroup(t *testing.T) {
	clone, ownedClone := apiService("v1", name, name, "ours"), apiService("v1", name, "", "ours")
	ownedClone.OwnerReferences = []metav1.OwnerReference{{APIVersion: "kubemirage.dev/v1alpha1", Kind: "VirtualGroup", Name: name}}
	both := []string{"v2", "v1"}

	for title, test := range map[string]struct {
		others   []runtime.Object
		served   []string
		conflict string
	}{
		"alone":                        {served: both},
		"its clone":                    {others: []runtime.Object{clone}, served: both},
		"a clone with only its owner":  {others: []runtime.Object{ownedClone}, served: both},
		"a CRD in a subdomain":         {others: []runtime.Object{crd("dogs.b." + name)}, served: both},
		"a CRD":                        {others: []runtime.Object{crd("dogs." + name)}, conflict: "CustomResourceDefinition dogs." + name},
		"an APIService":                {others: []runtime.Object{apiService("v9", name, "", "theirs")}, conflict: "APIService v9." + name},
		"a copy of another's clone":    {others: []runtime.Object{apiService("v1", name, "b.example.com", "ours")}, conflict: "APIService v1." + name},
		"a CRD that came after its v1": {others: []runtime.Object{clone, crd("dogs." + name)}, served: []string{"v1"}, conflict: "dogs." + name},
	} {
		t.Run(title, func(t *testing.T) {
			group := newFixture(t, append(test.others, virtualGroup(name, 1, "v1", "v2"))...).cluster.decide(name, nil)
			assert.Equal(t, test.served, group.Versions)
			assert.Equal(t, len(test.served) > 0, len(group.Kinds) > 0)
			assert.Equal(t, test.conflict != "", group.Conflict != "", group.Conflict)
			assert.Contains(t, group.Conflict, test.conflict)
		})
	}
}

func TestAReservedGroupIsNotServedEvenWithAClone(t *testing.T) {
	const reserved = "metrics.k8s.io"
	group := newFixture(t, virtualGroup(reserved, 1, "v1"), apiService("v1", reserved, reserved, "ours")).cluster.decide(reserved, nil)
	assert.Contains(t, group.Conflict, "reserved")
	assert.Empty(t, group.Kinds)
}

func TestOnlyChangesArePublished(t *testing.T) {
	declared := virtualGroup(name, 1, "v1")
	f := newFixture(t, declared)
	f.sync(name)
	f.put(apiService("v1", name, name, "ours"))
	f.sync(name)
	require.Len(t, f.published, 1)

	f.put(virtualGroup(name, 2, "v2"))
	_, current := f.Group(name)
	assert.False(t, current)
	f.sync(name)
	require.Len(t, f.published, 2)
	assert.Equal(t, []string{"v2"}, f.published[1][0].Versions)

	declared.DeletionTimestamp = new(metav1.Now())
	f.put(declared)
	f.sync(name)
	require.Len(t, f.published, 3)
	assert.Empty(t, f.published[2])
}

func TestRouted(t *testing.T) {
	f := newFixture(t,
		apiService("v1", "reference.example.com", "", "ours"),
		apiService("v1", "left.example.com", "left.example.com", "old"),
		apiService("v1", "by-hand.example.com", "", "ours"),
		apiService("v1", "theirs.example.com", "", "theirs"),
		apiService("v1", "undecided.example.com", "undecided.example.com", "ours"), virtualGroup("undecided.example.com", 1, "v1"),
	)
	for group, want := range map[string]bool{"reference": true, "left": true, "by-hand": true, "theirs": false, "undecided": false, "unknown": false} {
		assert.Equal(t, want, f.Routed(schema.GroupVersion{Group: group + ".example.com", Version: "v1"}), group)
	}
}
