package engine

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubemirage/kubemirage/internal/source"
)

// dependencyIndex finds the definitions that depend on an input, with the number of their dependencies on it.
type dependencyIndex map[inputKind]map[objectKey]map[*definition]int

// count takes by how many the namespaces that have a resolution have changed. It gives the resolution the definition's own copy of its dependencies.
func (x dependencyIndex) count(d *definition, r *resolution, more int) {
	if r.dependencies.users == 0 {
		r.dependencies = cmp.Or(d.dependencies[r.dependencies.signature], r.dependencies)
	}
	switch r.dependencies.users += more; r.dependencies.users {
	case more:
		x.add(d, r)
	case 0:
		x.remove(d, r)
	}
}

func (x dependencyIndex) add(d *definition, r *resolution) {
	d.dependencies = with(d.dependencies, r.dependencies.signature, r.dependencies)
	for _, dep := range r.dependencies.list {
		key := indexKey(d, dep)
		if x[dep.inputKind] == nil {
			x[dep.inputKind] = map[objectKey]map[*definition]int{}
		}
		if x[dep.inputKind][key] == nil {
			x[dep.inputKind][key] = map[*definition]int{}
		}
		x[dep.inputKind][key][d]++
	}
}

func (x dependencyIndex) remove(d *definition, r *resolution) {
	delete(d.dependencies, r.dependencies.signature)
	for _, dep := range r.dependencies.list {
		key := indexKey(d, dep)
		dependents := x[dep.inputKind][key]
		if dependents[d]--; dependents[d] == 0 {
			delete(dependents, d)
		}
		if len(dependents) == 0 {
			delete(x[dep.inputKind], key)
		}
		if len(x[dep.inputKind]) == 0 {
			delete(x, dep.inputKind)
		}
	}
}

// indexKey spells out the one target of a Projection, so that a change in another namespace does not even look at it.
func indexKey(d *definition, dep dependency) objectKey {
	if dep.namespace == inTarget && !d.isClusterWide() {
		return objectKey{d.key.Namespace, dep.name}
	}
	return dep.objectKey
}

// near returns the definitions that a change may affect, of all or of only one.
// The value is false for a definition that it can affect only in the change's own namespace.
func (x dependencyIndex) near(c change, only *definition) map[*definition]bool {
	byKey := x[c.inputKind]
	if len(byKey) == 0 {
		return nil
	}
	found := map[*definition]bool{}
	add := func(key objectKey) {
		dependents := byKey[key]
		if only != nil {
			if dependents[only] == 0 {
				return
			}
			dependents = map[*definition]int{only: 1}
		}
		for d := range dependents {
			found[d] = found[d] || key.namespace != inTarget || c.namespace == ""
		}
	}
	if c.namespace == "" && len(c.states) == 0 {
		for key := range byKey {
			if c.name == "" || key.name == "" || key.name == c.name {
				add(key)
			}
		}
		return found
	}
	names := []string{"", c.name}
	for _, meta := range c.states {
		names = append(names, meta.Alias())
	}
	for name := range sets.New(names...) {
		for _, namespace := range []string{"", c.namespace, inTarget} {
			add(objectKey{namespace, name})
		}
	}
	return found
}

// affectedBy says whether the whole audience must be resolved again, and which namespaces apart from that. inAnyTarget is the value that near gave.
func (d *definition) affectedBy(c change, inAnyTarget bool) (common bool, affected []string) {
	rs := &d.resolutions
	if d.work.allDirty {
		return false, nil
	}
	if c.reaches(rs.in(c.namespace), c.namespace) {
		affected = append(affected, c.namespace)
	}
	if !inAnyTarget {
		return false, affected
	}
	scopes := make(map[*dependencySet]scope, len(d.dependencies))
	for _, set := range d.dependencies {
		scopes[set] = c.scopeIn(set)
	}
	for namespace, r := range rs.others {
		if scopes[r.dependencies] == everywhere {
			affected = append(affected, namespace)
		}
	}
	return rs.common != nil && scopes[rs.common.dependencies] == everywhere, affected
}

// usage holds the kinds and payloads that are in use, by cluster.
type usage map[string]sets.Set[source.Ref]

func (u usage) add(cluster string, ref source.Ref) {
	if u[cluster] == nil {
		u[cluster] = sets.New[source.Ref]()
	}
	u[cluster].Insert(ref)
}

func (dep dependency) ref(namespace, name string) source.Ref {
	return source.Ref{Kind: schema.GroupVersionKind{Group: dep.group, Version: dep.version, Kind: dep.kind}, Namespace: namespace, Name: name}
}

func (s *state) sourcesInUse() usage {
	s.RLock()
	defer s.RUnlock()
	used := usage{}
	for _, d := range s.definitions {
		inTargets := map[*dependencySet][]dependency{}
		for _, set := range d.dependencies {
			for _, dep := range set.list {
				if dep.inputType == typeObject {
					used.add(dep.cluster, dep.ref("", ""))
				}
				if dep.payload && dep.namespace == inTarget {
					inTargets[set] = append(inTargets[set], dep)
				} else if dep.payload {
					used.add(dep.cluster, dep.ref(dep.namespace, dep.name))
				}
			}
		}
		if len(inTargets) == 0 {
			continue
		}
		for namespace, r := range d.resolutions.others {
			for _, dep := range inTargets[r.dependencies] {
				used.add(dep.cluster, dep.ref(namespace, dep.name))
			}
		}
	}
	return used
}
