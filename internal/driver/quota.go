package driver

import (
	"fmt"
	"os"
	"sync"
	"time"
)

// maxShortName is the longest key whose link tmpfs keeps without a page of its own.
const maxShortName = 120

// sizeOf is the memory that files take in a tmpfs. An empty one counts as a page too, for its inodes.
func sizeOf(files map[string][]byte) int64 {
	page, pages := os.Getpagesize(), 0
	for name, content := range files {
		pages += max(1, (len(content)+page-1)/page)
		if len(name) > maxShortName {
			pages++
		}
	}
	return int64(pages) * int64(page)
}

// quota limits what each namespace takes of the node's memory, which counts towards no limit of its Pods.
type quota struct {
	maxVolumes int
	maxBytes   int64
	// measure returns the memory that the volume at a path really takes.
	measure func(path string) int64

	mu          sync.Mutex
	byNamespace map[string]*account
}

// account has the volumes of one namespace, by their paths.
type account struct {
	volumes    map[string]usage
	measuredAt time.Time
}

type usage struct {
	// present is the size of the present files.
	present int64
	// taken is that of all files since the last measurement. Those that were replaced stay for a moment, or for as
	// long as the Pod keeps them open.
	taken int64
}

func newQuota(maxVolumes int, maxBytes int64, measure func(string) int64) *quota {
	return &quota{maxVolumes: maxVolumes, maxBytes: maxBytes, measure: measure, byNamespace: map[string]*account{}}
}

// add counts a volume with what it holds. It never refuses one that a Pod may be using.
func (q *quota) add(spec *volumeSpec, isInUse bool) error {
	held := q.measure(spec.Path)
	q.mu.Lock()
	defer q.mu.Unlock()
	a := q.byNamespace[spec.Pod.Namespace]
	if a == nil {
		a = &account{volumes: map[string]usage{}}
		q.byNamespace[spec.Pod.Namespace] = a
	} else if !isInUse && len(a.volumes) >= q.maxVolumes {
		return &problem{overLimit, fmt.Sprintf("the namespace has reached its limit of %d volumes on this node: "+
			"mount fewer, or raise the driver's --max-volumes-per-namespace", q.maxVolumes)}
	}
	a.volumes[spec.Path] = usage{held, held}
	return nil
}

func (q *quota) remove(spec *volumeSpec) {
	q.mu.Lock()
	defer q.mu.Unlock()
	a := q.byNamespace[spec.Pod.Namespace]
	if delete(a.volumes, spec.Path); len(a.volumes) == 0 {
		delete(q.byNamespace, spec.Pod.Namespace)
	}
}

// reserve makes room for a volume's next files. With those that were replaced, a namespace may take twice its
// limit, so that all its volumes can change at once.
func (q *quota) reserve(spec *volumeSpec, size int64) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	a := q.byNamespace[spec.Pod.Namespace]
	total := a.total()
	if growth := size - a.volumes[spec.Path].present; growth > 0 && total.present+growth > q.maxBytes {
		return &problem{overLimit, fmt.Sprintf("the namespace's volumes on this node would take more than their limit of %d MiB: "+
			"mount fewer or smaller keys, or raise the driver's --max-mib-per-namespace", q.maxBytes>>20)}
	}
	if total.taken+size > 2*q.maxBytes && time.Since(a.measuredAt) >= time.Second {
		for path, u := range a.volumes {
			a.volumes[path] = usage{u.present, max(u.present, q.measure(path))}
		}
		total, a.measuredAt = a.total(), time.Now()
	}
	if total.taken+size > 2*q.maxBytes {
		return &problem{overLimit, fmt.Sprintf("with the files that were replaced, the namespace's volumes on this node would take more than %d MiB: "+
			"change them less often, close old files, or raise the driver's --max-mib-per-namespace", 2*q.maxBytes>>20)}
	}
	a.volumes[spec.Path] = usage{size, a.volumes[spec.Path].taken + size}
	return nil
}

// confirm notes the size of the files that a volume is known to hold.
func (q *quota) confirm(spec *volumeSpec, size int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	volumes := q.byNamespace[spec.Pod.Namespace].volumes
	volumes[spec.Path] = usage{size, max(size, volumes[spec.Path].taken)}
}

func (a *account) total() (sum usage) {
	for _, u := range a.volumes {
		sum.present += u.present
		sum.taken += u.taken
	}
	return sum
}
