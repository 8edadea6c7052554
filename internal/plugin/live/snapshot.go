package live

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/offline"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// Snapshot reads the namespaces and definitions now, and sources when they are asked for. What the
// user may not list everywhere is looked for in the fallback namespaces.
func (c *Client) Snapshot(ctx context.Context, fallback ...string) (*offline.Snapshot, error) {
	served, err := c.Discovery()
	if err != nil {
		return nil, err
	}
	fallback = sets.List(sets.New(fallback...).Delete(""))
	cluster := offline.Cluster{Kinds: served.StoredKinds(), Live: newSources(ctx, c), Hidden: offline.Hidden{APIGroups: served.Down}}
	hidden := &cluster.Hidden
	clusterProjections, err := List[v1alpha1.ClusterProjection](ctx, c, ClusterProjections, "", metav1.ListOptions{})
	hidden.ClusterProjections = err
	for _, projection := range clusterProjections {
		cluster.Definitions = append(cluster.Definitions, resolve.FromClusterProjection(projection))
	}
	groups, err := List[v1alpha1.VirtualGroup](ctx, c, VirtualGroups, "", metav1.ListOptions{})
	hidden.VirtualGroups = err
	for _, group := range groups {
		cluster.AddVirtualGroup(group)
	}
	c.readNamespaces(ctx, &cluster, fallback)
	c.readProjections(ctx, &cluster, fallback)
	for _, err := range []error{hidden.ClusterProjections, hidden.VirtualGroups, hidden.Namespaces, hidden.Projections} {
		if err != nil && !errors.Is(err, ErrForbidden) {
			return nil, err
		}
	}
	return offline.New(cluster), nil
}

func (c *Client) readNamespaces(ctx context.Context, cluster *offline.Cluster, fallback []string) {
	cluster.Hidden.Labels = map[string]error{}
	cluster.Hidden.Namespaces = c.EachMetadata(ctx, Namespaces, "", metav1.ListOptions{}, func(namespace *metav1.PartialObjectMetadata) {
		cluster.Namespaces = append(cluster.Namespaces, input.NewNamespace(namespace))
	})
	if cluster.Hidden.Namespaces == nil {
		return
	}
	for _, name := range fallback {
		if namespace, err := Get[corev1.Namespace](ctx, c, Namespaces, "", name); err != nil {
			cluster.Namespaces, cluster.Hidden.Labels[name] = append(cluster.Namespaces, &input.Namespace{Name: name}), err
		} else if namespace != nil {
			cluster.Namespaces = append(cluster.Namespaces, input.NewNamespace(namespace))
		}
	}
}

func (c *Client) readProjections(ctx context.Context, cluster *offline.Cluster, fallback []string) {
	read := func(namespace string) error {
		projections, err := List[v1alpha1.Projection](ctx, c, Projections, namespace, metav1.ListOptions{})
		for _, projection := range projections {
			cluster.AddProjection(projection)
		}
		return err
	}
	if cluster.Hidden.Projections = read(""); cluster.Hidden.Projections == nil {
		return
	}
	cluster.Hidden.Listed = map[string]bool{}
	for _, name := range fallback {
		if read(name) == nil {
			cluster.Hidden.Listed[name] = true
		}
	}
}
