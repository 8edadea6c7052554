package engine

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/informer"
	"github.com/kubemirage/kubemirage/internal/metrics"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// Results tells the controllers what definitions give. It is safe for concurrent use.
type Results struct {
	state    *state
	inputs   *inputs
	resolver *resolve.Resolver
}

// Definition returns a definition's present spec, or nil.
func (r *Results) Definition(key Key) *resolve.Definition {
	r.state.RLock()
	defer r.state.RUnlock()
	if d := r.state.definitions[key]; d != nil {
		return d.spec
	}
	return nil
}

// DefinitionKeys names all definitions.
func (r *Results) DefinitionKeys() []Key {
	r.state.RLock()
	defer r.state.RUnlock()
	return slices.Collect(maps.Keys(r.state.definitions))
}

// SyncState says whether the engine's answers follow the cluster.
func (r *Results) SyncState() informer.SyncState { return r.inputs.sources.SyncState() }

// StoredKind looks a kind up in the cluster's discovery. An empty version means the preferred one.
func (r *Results) StoredKind(kind schema.GroupVersionKind) (input.Kind, error) {
	return r.inputs.sources.Kind(kind)
}

// Namespace returns nil if none of that name has been seen.
func (r *Results) Namespace(name string) *input.Namespace { return r.inputs.namespace(name) }

// Namespaces returns all that have been seen.
func (r *Results) Namespaces() []*input.Namespace {
	return r.inputs.namespacesWhere(func(*input.Namespace) bool { return true })
}

// Cluster returns nil if there is no SourceCluster of that name.
func (r *Results) Cluster(name string) *Cluster {
	r.inputs.mu.RLock()
	defer r.inputs.mu.RUnlock()
	return r.inputs.clusters[name]
}

// maxReportedFailures keeps a status small however many namespaces fail.
const maxReportedFailures = 10

// Report sums up what a definition gives in its target namespaces.
type Report struct {
	Definition      *resolve.Definition
	Served, Failing int32
	// Failures are the first few, by namespace.
	Failures []v1alpha1.NamespaceFailure
}

// Report returns false for a definition that is unknown, or not yet resolved everywhere.
func (r *Results) Report(key Key) (Report, bool) {
	r.state.RLock()
	defer r.state.RUnlock()
	d := r.state.definitions[key]
	if d == nil || !d.isResolvedEverywhere(true) || !d.waits.allowReport() {
		return Report{}, false
	}
	report := Report{Definition: d.spec}
	for namespace, found := range d.resolutions.all() {
		if found.outcome == nil || !d.isResolvedIn(namespace) {
			continue
		}
		failure := found.failure()
		if failure == nil {
			report.Served++
			continue
		}
		report.Failing++
		i, _ := slices.BinarySearchFunc(report.Failures, namespace, func(f v1alpha1.NamespaceFailure, namespace string) int {
			return cmp.Compare(f.Namespace, namespace)
		})
		if i < maxReportedFailures {
			report.Failures = slices.Insert(report.Failures, i, v1alpha1.NamespaceFailure{Namespace: namespace, Reason: failure.Reason, Message: failure.Message})
			report.Failures = report.Failures[:min(len(report.Failures), maxReportedFailures)]
		}
	}
	// A Projection with no resolution was seen before its namespace.
	return report, d.isClusterWide() || report.Served+report.Failing > 0
}

// Stats counts what the engine holds.
func (r *Results) Stats() metrics.Stats {
	r.state.RLock()
	defer r.state.RUnlock()
	stats := metrics.Stats{
		Definitions: map[string]int{KindProjection: 0, KindClusterProjection: 0},
		Results:     map[string]int{v1alpha1.ReasonServed: 0},
		Watchers:    map[schema.GroupResource]int{},
		Merges:      r.resolver.Merges(),
	}
	maps.Copy(stats.Results, r.state.reasons)
	delete(stats.Results, "")
	for key := range r.state.definitions {
		stats.Definitions[key.Kind]++
	}
	for _, served := range r.inputs.kinds {
		stats.Watchers[served.kind.GroupResource()] = served.table.Watchers()
	}
	for d := range r.state.scheduler.busy {
		since := earliest(d.work.since(), d.waits.since())
		for _, own := range d.handedOver {
			since = earliest(since, own.since())
		}
		if !since.IsZero() {
			stats.Backlog = max(stats.Backlog, time.Since(since).Seconds())
		}
	}
	return stats
}
