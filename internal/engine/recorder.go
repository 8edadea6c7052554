package engine

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// recorder gives resolutions their inputs, one resolution at a time, and records what each asks for.
type recorder struct {
	clusterRecorder
	inputs *inputs
	// target is the namespace that is recorded as inTarget, if any.
	target string
	attempt

	asked     []dependency
	signature []byte
	sets      map[string]*dependencySet
}

func newRecorder(in *inputs) *recorder {
	r := &recorder{inputs: in, attempt: attempt{weightLeft: math.MaxInt}}
	r.clusterRecorder = clusterRecorder{parent: r, sources: in.sources}
	return r
}

func (r *recorder) record(dep dependency) {
	if dep.namespace != "" && dep.namespace == r.target {
		dep.namespace = inTarget
	}
	r.asked = append(r.asked, dep)
	r.signature = strconv.AppendBool(strconv.AppendBool(append(r.signature, byte(dep.inputType)), dep.orAlias), dep.payload)
	selector := ""
	if dep.selector != nil {
		selector = dep.selector.String()
	}
	for _, part := range [...]string{dep.cluster, dep.group, dep.version, dep.kind, dep.namespace, dep.name, selector} {
		r.signature = binary.AppendUvarint(r.signature, uint64(len(part)))
		r.signature = append(r.signature, part...)
	}
}

// finish returns what was asked since the last call.
func (r *recorder) finish() *dependencySet {
	set := r.sets[string(r.signature)]
	if set == nil {
		set = &dependencySet{signature: string(r.signature), list: slices.Clone(r.asked)}
		if r.sets == nil {
			r.sets = map[string]*dependencySet{}
		}
		r.sets[set.signature] = set
	}
	r.asked, r.signature = r.asked[:0], r.signature[:0]
	return set
}

func (r *recorder) Shares(resource schema.GroupResource, namespace string) []*v1alpha1.Share {
	r.record(dependency{inputKind: sharesOf(resource), objectKey: objectKey{namespace: namespace}})
	return r.inputs.sharesIn(resource, namespace)
}

func (r *recorder) Namespace(name string) *input.Namespace {
	r.record(dependency{inputKind: allNamespaces, objectKey: objectKey{namespace: name}})
	return r.inputs.namespace(name)
}

func (r *recorder) VirtualKind(kind schema.GroupKind) (found *kinds.Kind) {
	if served := r.inputs.kind(kind); served != nil {
		found = served.kind
	}
	// The built-in kinds never change, and the core group never has a virtual one.
	if (found == nil || !found.IsBuiltIn()) && kind.Group != "" {
		r.record(dependency{inputKind: virtualKind(kind)})
	}
	return found
}

func (r *recorder) VirtualKinds() (all []*kinds.Kind) {
	r.record(dependency{inputKind: allVirtualKinds})
	for _, served := range r.inputs.allKinds() {
		all = append(all, served.kind)
	}
	return all
}

func (r *recorder) Claims(kind schema.GroupKind, namespace, name string) []resolve.Claim {
	r.record(dependency{inputKind: claimsOf(kind), objectKey: objectKey{namespace, name}})
	r.record(dependency{inputKind: allNamespaces, objectKey: objectKey{namespace: namespace}})
	claims := r.inputs.winners(kind, namespace, name)
	for _, claim := range claims {
		if !r.enter(claim.Definition.Tenant(), r.target) || !r.weigh(claim.Definition.Weight()) {
			return nil
		}
	}
	return claims
}

func (r *recorder) Clusters(pattern string) (found []*resolve.Cluster) {
	dep := dependency{inputKind: allClusters}
	if !resolve.IsClusterGlob(pattern) {
		dep.name = pattern
	}
	r.record(dep)
	for _, cluster := range r.inputs.clustersMatching(pattern) {
		name := cluster.Object.Name
		found = append(found, &resolve.Cluster{
			Name: name, AllowedNamespaces: cluster.Object.Spec.AllowedNamespaces, Reader: r.inputs.clusterName,
			Remote: remoteRecorder{clusterRecorder{r, name, cluster.Sources}, cluster.Sources},
		})
	}
	return found
}

// clusterRecorder is the part of a recorder that is about the stored objects of one cluster.
type clusterRecorder struct {
	parent  *recorder
	cluster string
	sources payloads
}

func (c clusterRecorder) Kind(kind schema.GroupVersionKind) (input.Kind, error) {
	found, err := c.sources.Kind(kind)
	c.parent.clusterIsLate = c.parent.clusterIsLate || errors.Is(err, input.ErrPending)
	if !slices.Contains(alwaysWatched, found) {
		c.parent.record(dependency{inputKind: discoveryOf(c.cluster)})
	}
	return found, err
}

func (c clusterRecorder) Find(kind input.Kind, query input.Query) ([]*input.Meta, error) {
	c.parent.record(dependency{
		inputKind: objectsOf(c.cluster, kind.GroupKind()), objectKey: objectKey{query.Namespace, query.Name},
		version: kind.Version, selector: query.Selector, orAlias: query.OrAlias,
	})
	found, err := c.sources.Find(kind, query)
	c.parent.clusterIsLate = c.parent.clusterIsLate || errors.Is(err, input.ErrPending)
	return found, err
}

func (c clusterRecorder) Object(kind input.Kind, meta *input.Meta) (*input.Object, error) {
	c.parent.record(dependency{inputKind: objectsOf(c.cluster, kind.GroupKind()), objectKey: objectKey{meta.Namespace, meta.Name}, version: kind.Version, payload: true})
	if !c.parent.enter(meta.Namespace, c.parent.target) {
		return nil, input.ErrPending
	}
	object, err := c.sources.Object(kind, meta)
	if c.parent.vouchesFor(meta.Namespace) {
		c.sources.Vouch(kind, meta)
	}
	if superseded, ok := errors.AsType[*input.SupersededError](err); ok && c.parent.accepts(superseded) {
		object, err = superseded.Object, nil
	}
	if object != nil && !c.parent.weigh(object.Weight) {
		return nil, input.ErrPending
	}
	c.parent.clusterIsLate = c.parent.clusterIsLate || errors.Is(err, input.ErrSlow)
	return object, err
}

// remoteRecorder need not record that it was asked for staleness: that changes only with the cluster's health.
type remoteRecorder struct {
	clusterRecorder
	remote RemoteSources
}

func (r remoteRecorder) Stale(kind input.Kind) bool { return r.remote.Stale(kind) }
