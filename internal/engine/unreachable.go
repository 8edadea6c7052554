package engine

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// unreachableCounts says in how many namespaces each definition fails with ClusterUnreachable.
// It has a lock of its own, since every list asks.
type unreachableCounts struct {
	mu     sync.RWMutex
	counts map[*definition]int
}

func (u *unreachableCounts) count(d *definition, r *resolution, more int) {
	if !r.isUnreachable() {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.counts = with(u.counts, d, u.counts[d]+more); u.counts[d] == 0 {
		delete(u.counts, d)
	}
}

// names returns the virtual names of a kind that are unreachable in some namespace.
func (u *unreachableCounts) names(kind schema.GroupKind) []string {
	u.mu.RLock()
	defer u.mu.RUnlock()
	names := sets.New[string]()
	for d := range u.counts {
		if d.virtualKind == kind {
			names.Insert(d.virtualName)
		}
	}
	return sets.List(names)
}

// Omission is the warning for a list, of one namespace or all, that lacks objects only because their
// cluster has not been reached. It is empty if the list lacks none.
func (r *Reader) Omission(kind *kinds.Kind, namespace string) string {
	names := slices.DeleteFunc(r.unreachable.names(kind.GroupKind), func(name string) bool {
		held, _ := r.inputs.holder(kind.GroupKind, namespace, name)
		return namespace != "" && !held.resolution.isUnreachable()
	})
	if len(names) == 0 {
		return ""
	}
	const shown = 5
	if len(names) > shown {
		names = append(names[:shown], fmt.Sprintf("and %d more", len(names)-shown))
	}
	return fmt.Sprintf("%s: these %s are left out, because a cluster that they read has not been reached: %s",
		v1alpha1.ReasonClusterUnreachable, kind.Plural, strings.Join(names, ", "))
}
