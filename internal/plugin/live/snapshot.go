package live

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/offline/snapshot"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// Snapshot reads the namespaces and definitions now, and sources when they are asked for. What the
// user may not list everywhere is looked for in the nearby namespaces.
func (c *Client) Snapshot(ctx context.Context, nearby ...string) (*snapshot.Snapshot, error) {
	kinds, err := c.Kinds()
	if err != nil {
		return nil, err
	}
	nearby = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(nearby))), func(name string) bool { return name == "" })
	cluster := snapshot.Cluster{Sources: newSources(ctx, c, kinds)}
	hidden := &cluster.Hidden
	clusterProjections, err := List[v1alpha1.ClusterProjection](ctx, c, ClusterProjections, "", metav1.ListOptions{})
	hidden.ClusterProjections = err
	for _, projection := range clusterProjections {
		cluster.Definitions = append(cluster.Definitions, snapshot.FromClusterProjection(projection))
	}
	cluster.Groups, hidden.Groups = List[v1alpha1.VirtualGroup](ctx, c, VirtualGroups, "", metav1.ListOptions{})
	c.readNamespaces(ctx, &cluster, nearby)
	c.readProjections(ctx, &cluster, nearby)
	for _, err := range []error{hidden.ClusterProjections, hidden.Groups, hidden.Namespaces, hidden.Projections} {
		if err != nil && !errors.Is(err, ErrForbidden) {
			return nil, err
		}
	}
	return snapshot.New(cluster), nil
}

func (c *Client) readNamespaces(ctx context.Context, cluster *snapshot.Cluster, nearby []string) {
	cluster.Namespaces, cluster.Hidden.Labels = map[string]*input.Namespace{}, map[string]error{}
	cluster.Hidden.Namespaces = c.EachMetadata(ctx, Namespaces, "", metav1.ListOptions{}, func(namespace *metav1.PartialObjectMetadata) {
		cluster.Namespaces[namespace.Name] = input.NewNamespace(namespace)
	})
	if cluster.Hidden.Namespaces == nil {
		return
	}
	for _, name := range nearby {
		if namespace, err := Get[corev1.Namespace](ctx, c, Namespaces, "", name); err != nil {
			cluster.Namespaces[name], cluster.Hidden.Labels[name] = &input.Namespace{Name: name}, err
		} else if namespace != nil {
			cluster.Namespaces[name] = input.NewNamespace(namespace)
		}
	}
}

func (c *Client) readProjections(ctx context.Context, cluster *snapshot.Cluster, nearby []string) {
	read := func(namespace string) error {
		projections, err := List[v1alpha1.Projection](ctx, c, Projections, namespace, metav1.ListOptions{})
		for _, projection := range projections {
			cluster.Definitions = append(cluster.Definitions, snapshot.FromProjection(projection))
		}
		return err
	}
	if cluster.Hidden.Projections = read(""); cluster.Hidden.Projections == nil {
		return
	}
	cluster.Hidden.Listed = map[string]bool{}
	for _, name := range nearby {
		if read(name) == nil {
			cluster.Hidden.Listed[name] = true
		}
	}
}
