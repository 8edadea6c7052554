package resolve

import (
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/resolve/access"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

var namespaceKind = input.Kind{GroupVersionKind: schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}, Resource: "namespaces"}

// IsClusterGlob reports whether a source's cluster field can match several clusters.
func IsClusterGlob(cluster string) bool { return strings.ContainsAny(cluster, "*?") }

// stored is the cluster that is being looked in.
func (e *evaluation) stored() Stored {
	if e.cluster != nil {
		return e.cluster
	}
	return e.inputs
}

// findRemote looks in each of a source's clusters, and fails if any of them cannot say what it has.
// It returns no lookup for an optional source that has no cluster.
func (e *evaluation) findRemote(source *sourcePlan) (*lookup, error) {
	if source.kind.Group == kinds.ConfigMap.Group {
		return nil, remoteVirtual(source)
	}
	clusters := slices.DeleteFunc(e.inputs.Clusters(source.Cluster), func(c *Cluster) bool {
		return e.Definition.Kind == KindProjection && !access.MatchesNamespace(c.AllowedNamespaces, e.Namespace)
	})
	if len(clusters) == 0 && source.Optional {
		return nil, nil
	} else if len(clusters) == 0 {
		return nil, e.clusterNotFound()
	}

	defer func() { e.cluster = nil }()
	var all *lookup
	lacking := 0
	err := each(e.call, clusters, func(cluster *Cluster) error {
		e.cluster = cluster
		// A cluster that lacks the kind has no such objects. That is an error only if all lack it.
		kind, err := e.storedKind(source.kind)
		e.stale = e.stale || cluster.Stale(kind)
		if _, unknown := errors.AsType[*input.UnknownKindError](err); unknown {
			if lacking++; lacking < len(clusters) {
				return nil
			}
		}
		l, err := e.newLookup(source)
		if err != nil {
			return err
		}
		if all != nil {
			l.matches = all.matches
		}
		all = l
		return l.findStored()
	})
	return all, err
}

// remoteVirtual refuses such a source, since this server cannot tell which of its data is secret.
func remoteVirtual(source *sourcePlan) *Failure {
	return fail(v1alpha1.ReasonInvalidSpec, "%s: a virtual object of another cluster cannot be a source; read its sources", source.field)
}

// isVirtual recognises an object of another cluster's VirtualGroup by its status.
func isVirtual(object *input.Object) bool {
	status := object.Content.Get("status")
	return !object.HasData && status != nil && status.Get("hash") != nil && status.Get("definition") != nil
}

// clusterNotFound is the same for a cluster that exists and does not allow the namespace.
func (e *evaluation) clusterNotFound() *Failure {
	if e.Definition.Kind == KindProjection {
		return sourceGone("%s: no SourceCluster %s has %s in its allowedNamespaces; ask an administrator, or set optional: true",
			e.source.field, e.source.Cluster, e.Namespace.Name)
	}
	return sourceGone("%s: there is no SourceCluster %s; create it, or set optional: true", e.source.field, e.source.Cluster)
}

// remoteNamespace has labels only if the search needs them, since a credential may not be able to read namespaces.
func (l *lookup) remoteNamespace(name string) (*input.Namespace, error) {
	if l.source.Search.Selector == nil {
		return &input.Namespace{Name: name}, nil
	}
	found, err := l.cluster.Find(namespaceKind, input.Query{Name: name})
	if err != nil || len(found) == 0 {
		return nil, err
	}
	l.stale = l.stale || l.cluster.Stale(namespaceKind)
	return &input.Namespace{Name: name, Labels: found[0].Labels}, nil
}

// remoteFailure is inputFailure for another cluster.
func (e *evaluation) remoteFailure(err error) *Failure {
	place, cluster := e.source.field, e.cluster.Name
	if unknown, ok := errors.AsType[*input.UnknownKindError](err); ok {
		return fail(v1alpha1.ReasonKindNotServed, "%s: SourceCluster %s does not serve the kind %s; %s", place, cluster, kindName(unknown.Wanted),
			suggestion(unknown.Wanted, slices.Clone(unknown.Known), "check kind and group, or install its CRD there"))
	}
	if forbidden, ok := errors.AsType[*input.ForbiddenError](err); ok {
		return fail(v1alpha1.ReasonServerForbidden,
			`%s: the credential of SourceCluster %s may not read %s; grant it {apiGroups: [%q], resources: [%q], verbs: ["get", "list", "watch"]} in that cluster, or in each of its sourceNamespaces`,
			place, cluster, forbidden.Kind.GroupResource(), forbidden.Kind.Group, forbidden.Kind.Resource)
	}
	return fail(v1alpha1.ReasonClusterUnreachable, "%s: SourceCluster %s has not answered for this source; for the cause, run: kubectl get sourcecluster %[2]s -o wide", place, cluster)
}

// inCluster ends the name of something in another cluster.
func inCluster(cluster string) string {
	if cluster == "" {
		return ""
	}
	return " in cluster " + cluster
}
