package driver

import (
	"context"
	"sync"

	"github.com/kubemirage/kubemirage/internal/model/mount"
)

// sharing says which volumes share a watch.
type sharing struct {
	namespace, serviceAccount string
	object                    mount.Object
	// path is set for a volume that shares with none.
	path string
}

func (s *volumeSpec) sharing() sharing {
	key := sharing{namespace: s.Pod.Namespace, serviceAccount: s.Pod.ServiceAccount, object: s.Attributes.Object}
	if s.Unshared {
		key.path = s.Path
	}
	return key
}

// followers has the volumes that are kept current, and runs a follower for each group of them.
// Calls for one path must not overlap.
type followers struct {
	api     *client
	record  func(pod, notice) bool
	metrics *metrics

	ctx     context.Context
	stop    func()
	running sync.WaitGroup

	// mu is never held while waiting for a follower's lock, which one tenant's slow write can hold for long.
	mu      sync.Mutex
	byPath  map[string]*mounted
	byGroup map[sharing]*follower
}

func newFollowers(api *client, record func(pod, notice) bool, counts *metrics) *followers {
	all := &followers{api: api, record: record, metrics: counts, byPath: map[string]*mounted{}, byGroup: map[sharing]*follower{}}
	all.ctx, all.stop = context.WithCancel(context.Background())
	return all
}

// add takes a volume that has been authorized, with the hash of its content if that is known.
func (all *followers) add(m *mounted, hash string) {
	all.mu.Lock()
	f := all.byGroup[m.sharing()]
	if f == nil {
		f = &follower{api: all.api, record: all.record, metrics: all.metrics, starting: true, restart: func() {}}
		all.byGroup[m.sharing()] = f
	}
	f.volumes++
	all.byPath[m.Path] = m
	all.mu.Unlock()

	if mustRun := f.join(m, hash); mustRun {
		all.running.Go(func() { f.run(all.ctx) })
	}
}

// find returns nil if no volume is followed at that path.
func (all *followers) find(path string) (*mounted, *follower) {
	all.mu.Lock()
	defer all.mu.Unlock()
	m := all.byPath[path]
	if m == nil {
		return nil, nil
	}
	return m, all.byGroup[m.sharing()]
}

// renew returns false if no volume is followed at that path.
func (all *followers) renew(path, token string) (volumeSpec, bool) {
	m, f := all.find(path)
	if m == nil {
		return volumeSpec{}, false
	}
	return f.renew(m, token), true
}

// remove returns once nothing more is written at that path.
func (all *followers) remove(path string) {
	m, f := all.find(path)
	if m == nil {
		return
	}
	all.mu.Lock()
	delete(all.byPath, path)
	if f.volumes--; f.volumes == 0 {
		delete(all.byGroup, m.sharing())
	}
	all.mu.Unlock()

	f.leave(m)
	m.close()
}

// close ends all watches. No other method may be running.
func (all *followers) close() {
	all.stop()
	all.running.Wait()
	for _, m := range all.byPath {
		m.close()
	}
}
