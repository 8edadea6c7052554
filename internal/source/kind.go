package source

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/kubemirage/kubemirage/internal/budget"
	"github.com/kubemirage/kubemirage/internal/informer"
	"github.com/kubemirage/kubemirage/internal/model/input"
)

// firstListTimeout is how long a kind may stay pending, while the rest of the cluster answers,
// before its definitions are reported as failing. Lists of their virtual kind wait that long at start.
const firstListTimeout = 15 * time.Second

// kindCache holds the metadata of every object of one kind, and the payloads that are in use.
type kindCache struct {
	kind  input.Kind
	cache *Cache
	// informers has one for all namespaces, or one for each of those that the cache is limited to.
	informers []*informer.Informer[input.Meta]
	// group is set for ConfigMaps, Secrets and the kinds of other clusters. What has been listed of those
	// stays in use while they cannot be watched, even if that is forbidden.
	group   *informer.Group
	fetches workqueue.TypedRateLimitingInterface[cache.ObjectName]
	lastUse lastUse
	// lastCurrent is when the kind was last seen to be watched. Only a Remote's monitor uses it.
	lastCurrent time.Time
	// stop is nil for a kind that is always watched.
	stop context.CancelFunc

	mu sync.RWMutex
	// informerErrs has, for each informer, why its objects cannot be used; err is the one to report.
	informerErrs []error
	err          error
	// forbidden says that an informer's last failure, since its last list, was for lack of rights.
	forbidden bool
	metas     metaIndex
	payloads  map[cache.ObjectName]*payload
	// searches remembers queries over all namespaces, which each target namespace repeats.
	searches map[searchKey]search
	// searched counts what searches has been given since it was last cleared.
	searched int
}

func newKindCache(c *Cache, kind input.Kind, group *informer.Group) *kindCache {
	k := &kindCache{
		kind: kind, cache: c, group: group,
		fetches:  newFetchQueue(),
		err:      input.ErrPending,
		metas:    metaIndex{},
		payloads: map[cache.ObjectName]*payload{},
		searches: map[searchKey]search{},
	}
	namespaces := c.namespaces
	if len(namespaces) == 0 || !kind.Namespaced {
		namespaces = []string{metav1.NamespaceAll}
	}
	for i, namespace := range namespaces {
		config := informer.ForMetadata(c.metadata, kind.GroupVersion().WithResource(kind.Resource), namespace, input.NewMeta)
		config.Group, config.Changed = group, k.set
		config.Room = &informer.Room[input.Meta]{
			Ledger: c.memory.Metadata, Payer: c.payer,
			Cost: func(meta *input.Meta) int64 { return budget.MetadataCost(meta.Memory()) },
			Stub: func(meta *input.Meta, _ error) *input.Meta { return meta.Stub() },
		}
		config.Listed = func() { k.update(func() { k.informerErrs[i], k.forbidden = nil, false }) }
		config.Failed = func(err error) {
			inOutage := c.inLocalOutage()
			k.update(func() { k.recordFailure(i, err, inOutage) })
		}
		if c.remote != nil {
			config.ListWatch = remoteListWatch{config.ListWatch}
		}
		k.informers, k.informerErrs = append(k.informers, informer.New(config)), append(k.informerErrs, input.ErrPending)
	}
	return k
}

func (k *kindCache) run(ctx context.Context) {
	defer k.release()
	var running sync.WaitGroup
	defer running.Wait()
	defer k.fetches.ShutDown()
	for range fetchWorkers {
		running.Go(func() {
			for k.fetchNext(ctx) {
			}
		})
	}
	for _, i := range k.informers {
		if remote := k.cache.remote; remote != nil {
			running.Go(func() { remote.runForEachEndpoint(ctx, i.Run) })
		} else {
			running.Go(func() { i.Run(ctx) })
		}
	}
	k.awaitFirstList(ctx)
	<-ctx.Done()
}

// release gives back the room of a cache that has stopped.
func (k *kindCache) release() {
	for _, i := range k.informers {
		i.Release()
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, p := range k.payloads {
		p.hold.Release()
	}
}

// awaitFirstList marks the kind as unavailable if it has not been listed within firstListTimeout.
func (k *kindCache) awaitFirstList(ctx context.Context) {
	started := time.Now()
	_ = wait.PollUntilContextCancel(ctx, time.Second, false, func(context.Context) (bool, error) {
		pending := false
		since, answers := k.cache.reachable()
		late := answers && min(time.Since(started), time.Since(since)) > firstListTimeout
		k.update(func() {
			for i, err := range k.informerErrs {
				if errors.Is(err, input.ErrPending) && late {
					k.informerErrs[i] = &input.UnavailableError{Kind: k.kind}
				} else if errors.Is(err, input.ErrPending) {
					pending = true
				}
			}
		})
		return !pending, nil
	})
}

// recordFailure makes a kind's definitions fail if the kind is forbidden, unless its last list may stay in use.
func (k *kindCache) recordFailure(index int, err error, inOutage bool) {
	k.forbidden = apierrors.IsForbidden(err)
	keepsLastList := k.informerErrs[index] == nil && (k.group != nil || inOutage)
	if k.forbidden && !keepsLastList {
		k.informerErrs[index] = &input.ForbiddenError{Kind: k.kind}
	}
}

// update changes informerErrs under the lock, and announces what follows from that.
func (k *kindCache) update(change func()) {
	k.mu.Lock()
	change()
	before := k.err
	k.err = nil
	if i := slices.IndexFunc(k.informerErrs, func(err error) bool { return err != nil }); i >= 0 {
		k.err = k.informerErrs[i]
	}
	same := sameError(before, k.err)
	k.mu.Unlock()
	if !same {
		k.cache.changed(Change{Kind: k.kind.GroupKind()})
	}
}

func sameError(a, b error) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return a.Error() == b.Error()
}

// set stores an object's metadata or, given nil, removes the object.
func (k *kindCache) set(before, meta *input.Meta, _ bool) {
	either := cmp.Or(meta, before)
	name := cache.NewObjectName(either.Namespace, either.Name)
	k.mu.Lock()
	if meta == nil {
		k.drop(name)
		k.metas.remove(name.Namespace, name.Name)
	} else {
		k.metas.put(meta)
		if p := k.payloads[name]; p != nil && !p.isOf(meta) {
			p.currentUntil = cmp.Or(p.currentUntil, time.Now())
			k.fetches.Add(name)
		}
	}
	for key, s := range k.searches {
		if before != nil && s.query.Matches(before) || meta != nil && s.query.Matches(meta) {
			delete(k.searches, key)
		}
	}
	// Until the kind is listed nobody has been given an answer that this could change.
	announce := k.err == nil
	k.mu.Unlock()
	if announce {
		k.cache.changed(Change{Kind: k.kind.GroupKind(), Before: before, After: meta})
	}
}

// lastUse is when something was last asked for.
type lastUse struct{ unixNano atomic.Int64 }

func (u *lastUse) touch() { u.unixNano.Store(time.Now().UnixNano()) }

func (u *lastUse) idle() bool { return time.Since(time.Unix(0, u.unixNano.Load())) > keepUnused }
