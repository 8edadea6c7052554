package server

import (
	"fmt"
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/klog/v2"

	"github.com/kubemirage/kubemirage/internal/budget"
)

// minNamespaceMemory keeps a low --max-bytes-per-namespace from limiting sources too.
const minNamespaceMemory = 128 << 20

// setUpMemory divides the memory limit, and tells Go's collector of it. GOMEMLIMIT wins if it is set.
func (o *Options) setUpMemory() (budget.Budget, error) {
	limit := o.MemoryLimit.Value()
	if limit == 0 {
		found, err := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
		if err != nil {
			return budget.Budget{}, fmt.Errorf("finding the container's memory limit; set --memory-limit: %w", err)
		}
		limit = int64(found)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		// The rest is for the program's own code, which Go does not count.
		debug.SetMemoryLimit(limit / 10 * 9)
	}
	klog.InfoS("Dividing the memory limit", "limit", resource.NewQuantity(limit, resource.BinarySI).String())
	return budget.New(limit, max(minNamespaceMemory, 2*o.NamespaceBytes.Value())), nil
}
