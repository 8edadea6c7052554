package catalog

import (
	"context"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	aggregator "k8s.io/kube-aggregator/pkg/client/clientset_generated/clientset"
	apiserviceinformers "k8s.io/kube-aggregator/pkg/client/informers/externalversions/apiregistration/v1"

	"github.com/kubemirage/kubemirage/internal/source"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/pkg/generated/clientset/versioned"
)

const byGroup = "group"

// cluster caches what decisions are made from.
type cluster struct {
	reference                 string
	groups, apiServices, crds cache.SharedIndexInformer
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
	crdResource := apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")
	groupResource := v1alpha1.Resource("virtualgroups")
	groups := cache.NewListWatchFromClient(kubemirage.KubemirageV1alpha1().RESTClient(), groupResource.Resource, metav1.NamespaceAll, fields.Everything())
	c := &cluster{
		reference:   reference,
		groups:      cache.NewSharedIndexInformer(source.EmptyWithoutCRD(groups, partial, groupResource), &v1alpha1.VirtualGroup{}, 0, nil),
		apiServices: apiserviceinformers.NewAPIServiceInformer(registration, 0, cache.Indexers{byGroup: indexByGroup}),
		crds:        metadatainformer.NewFilteredMetadataInformer(partial, crdResource, "", 0, cache.Indexers{byGroup: indexByGroup}, nil).Informer(),
	}
	if err := c.crds.SetTransform(keepName); err != nil {
		return nil, err
	}

	for informer, onChange := range map[cache.SharedIndexInformer]func(name string){
		c.groups: changed,
		c.crds:   func(name string) { changed(groupOf(name)) },
		c.apiServices: func(name string) {
			changed(groupOf(name))
			if name == reference {
				for _, group := range c.knownGroups() {
					changed(group)
				}
			}
		},
	} {
		if _, err := informer.AddEventHandler(onAnyChange(onChange)); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// start returns true once the caches are full.
func (c *cluster) start(ctx context.Context) bool {
	go c.groups.RunWithContext(ctx)
	go c.apiServices.RunWithContext(ctx)
	go c.crds.RunWithContext(ctx)
	return cache.WaitForCacheSync(ctx.Done(), c.groups.HasSynced, c.apiServices.HasSynced, c.crds.HasSynced)
}

// virtualGroup returns nil also for one that is being deleted, whose APIServices must go.
func (c *cluster) virtualGroup(name string) *v1alpha1.VirtualGroup {
	object, _, _ := c.groups.GetStore().GetByKey(name)
	if group, ok := object.(*v1alpha1.VirtualGroup); ok && group.DeletionTimestamp == nil {
		return group
	}
	return nil
}

func (c *cluster) apiService(name string) *apiregistrationv1.APIService {
	object, _, _ := c.apiServices.GetStore().GetByKey(name)
	service, _ := object.(*apiregistrationv1.APIService)
	return service
}

// apiServicesOf is sorted by name.
func (c *cluster) apiServicesOf(group string) []*apiregistrationv1.APIService {
	objects, _ := c.apiServices.GetIndexer().ByIndex(byGroup, group)
	services := make([]*apiregistrationv1.APIService, len(objects))
	for i, object := range objects {
		services[i] = object.(*apiregistrationv1.APIService)
	}
	slices.SortFunc(services, func(a, b *apiregistrationv1.APIService) int { return strings.Compare(a.Name, b.Name) })
	return services
}

func (c *cluster) crdNames(group string) []string {
	names, _ := c.crds.GetIndexer().IndexKeys(byGroup, group)
	return names
}

// knownGroups are those with a VirtualGroup or a clone. A name may come twice.
func (c *cluster) knownGroups() []string {
	names := c.groups.GetStore().ListKeys()
	for _, object := range c.apiServices.GetStore().List() {
		if service := object.(*apiregistrationv1.APIService); IsClone(service) {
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

func indexByGroup(object any) ([]string, error) {
	name, err := cache.MetaNamespaceKeyFunc(object)
	return []string{groupOf(name)}, err
}

// keepName drops the rest of a CRD's metadata, where last-applied repeats its whole schema.
func keepName(object any) (any, error) {
	if crd, ok := object.(*metav1.PartialObjectMetadata); ok {
		crd.ObjectMeta = metav1.ObjectMeta{Name: crd.Name, ResourceVersion: crd.ResourceVersion}
	}
	return object, nil
}

func onAnyChange(changed func(name string)) cache.ResourceEventHandler {
	notify := func(object any) {
		if name, err := cache.DeletionHandlingMetaNamespaceKeyFunc(object); err == nil {
			changed(name)
		}
	}
	return cache.ResourceEventHandlerFuncs{AddFunc: notify, DeleteFunc: notify, UpdateFunc: func(_, object any) { notify(object) }}
}
