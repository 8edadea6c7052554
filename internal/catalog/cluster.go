package catalog

import (
	"cmp"
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	aggregator "k8s.io/kube-aggregator/pkg/client/clientset_generated/clientset"

	"github.com/kubemirage/kubemirage/internal/informer"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/pkg/generated/clientset/versioned"
)

// cluster caches what decisions are made from. APIServices and CRDs are indexed by group.
type cluster struct {
	reference   string
	groups      *informer.Informer[v1alpha1.VirtualGroup]
	apiServices *informer.Informer[apiregistrationv1.APIService]
	// crds holds only names.
	crds *informer.Informer[string]
}

// newCluster calls changed with the name of each group that an event affects.
func newCluster(config *rest.Config, reference string, changed func(group string)) (*cluster, error) {
	kubemirage, err := versioned.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	registration, err := aggregator.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	partial, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	c := &cluster{reference: reference}

	groups := v1alpha1.Resource("virtualgroups")
	c.groups = informer.New(informer.Config[v1alpha1.VirtualGroup]{
		Resource: groups, ListWatch: informer.EmptyWithoutCRD(kubemirage.KubemirageV1alpha1().RESTClient(), partial, groups), Example: &v1alpha1.VirtualGroup{},
		Changed: func(before, after *v1alpha1.VirtualGroup, _ bool) { changed(cmp.Or(after, before).Name) },
	})

	c.apiServices = informer.New(informer.Config[apiregistrationv1.APIService]{
		Resource: apiregistrationv1.Resource("apiservices"), ListWatch: informer.ListWatch(registration.ApiregistrationV1().APIServices()),
		Example: &apiregistrationv1.APIService{},
		Index:   func(service *apiregistrationv1.APIService) []string { return []string{groupOf(service.Name)} },
		Changed: func(before, after *apiregistrationv1.APIService, _ bool) {
			name := cmp.Or(after, before).Name
			changed(groupOf(name))
			if name == reference {
				for _, group := range c.knownGroups() {
					changed(group)
				}
			}
		},
	})

	crds := informer.ForMetadata(partial, informer.CRDs, metav1.NamespaceAll, func(crd metav1.Object) *string { return new(crd.GetName()) })
	crds.Index = func(name *string) []string { return []string{groupOf(*name)} }
	crds.Changed = func(before, after *string, _ bool) { changed(groupOf(*cmp.Or(after, before))) }
	c.crds = informer.New(crds)
	return c, nil
}

// start returns true once the caches are full.
func (c *cluster) start(ctx context.Context) bool {
	go c.groups.Run(ctx)
	go c.apiServices.Run(ctx)
	go c.crds.Run(ctx)
	return cache.WaitForCacheSync(ctx.Done(), c.groups.Synced, c.apiServices.Synced, c.crds.Synced)
}

// virtualGroup returns nil also for one that is being deleted, whose APIServices must go.
func (c *cluster) virtualGroup(name string) *v1alpha1.VirtualGroup {
	if group := c.groups.Get("", name); group != nil && group.DeletionTimestamp == nil {
		return group
	}
	return nil
}

func (c *cluster) apiService(name string) *apiregistrationv1.APIService {
	return c.apiServices.Get("", name)
}

// apiServicesOf is sorted by name.
func (c *cluster) apiServicesOf(group string) []*apiregistrationv1.APIService {
	services := c.apiServices.Indexed(group)
	slices.SortFunc(services, func(a, b *apiregistrationv1.APIService) int { return strings.Compare(a.Name, b.Name) })
	return services
}

func (c *cluster) crdNames(group string) (names []string) {
	for _, name := range c.crds.Indexed(group) {
		names = append(names, *name)
	}
	return names
}

func (c *cluster) groupNames() (names []string) {
	for _, group := range c.groups.List() {
		names = append(names, group.Name)
	}
	return names
}

// knownGroups are those with a VirtualGroup or a clone. A name may come twice.
func (c *cluster) knownGroups() []string {
	names := c.groupNames()
	for _, service := range c.apiServices.List() {
		if IsClone(service) {
			names = append(names, service.Spec.Group)
		}
	}
	return names
}

// groupOf reads the group from the name of a CRD or an APIService, which must be <plural or version>.<group>.
func groupOf(name string) string {
	_, group, _ := strings.Cut(name, ".")
	return group
}
