package source

import (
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

	"github.com/kubemirage/kubemirage/internal/model/input"
)

// firstListTimeout is how long a kind may stay pending, while the rest of the cluster answers,
// before its definitions are reported as failing. Lists of their virtual kind wait that long at start.
const firstListTimeout = 15 * time.Second

// kindCache holds the metadata of every object of one kind, and the payloads that are in use.
type kindCache struct {
	kind  input.Kind
	cache *Cache
	// streams has one for all namespaces, or one for each of those that the cache is limited to.
	streams []*Stream
	// link is set if what was listed stays in use while it cannot be followed, even when that is refused.
	link    *link
	fetches workqueue.TypedRateLimitingInterface[cache.ObjectName]
	asked   lastUse
	// stop is nil for a kind that is always watched.
	stop context.CancelFunc

	mu sync.RWMutex
	// streamErrs has, for each stream, why its objects cannot be used; err is the one to report.
	streamErrs []error
	err        error
	// refused says that a stream's last failure, since its last list, was for lack of rights.
	refused  bool
	metas    map[string]map[string]*input.Meta
	payloads map[cache.ObjectName]*payload
	// searches remembers queries over all namespaces, which each target namespace repeats.
	searches map[searchKey]search
}

func newKindCache(c *Cache, kind input.Kind, link *link) *kindCache {
	k := &kindCache{
		kind: kind, cache: c, link: link,
		fetches: workqueue.NewTypedRateLimitingQueueWithConfig(
			workqueue.NewTypedItemExponentialFailureRateLimiter[cache.ObjectName](50*time.Millisecond, 2*time.Second),
			workqueue.TypedRateLimitingQueueConfig[cache.ObjectName]{Name: "source_fetches"}),
		err:      input.ErrPending,
		metas:    map[string]map[string]*input.Meta{},
		payloads: map[cache.ObjectName]*payload{},
		searches: map[searchKey]search{},
	}
	namespaces := c.namespaces
	if len(namespaces) == 0 || !kind.Namespaced {
		namespaces = []string{metav1.NamespaceAll}
	}
	for i, namespace := range namespaces {
		s := metadataStreamIn(c.metadata, kind.GroupVersion().WithResource(kind.Resource), namespace)
		s.Trim = func(object metav1.Object) { object.SetAnnotations(input.NewMeta(object).Annotations) }
		s.Put = func(object metav1.Object) { k.set(cache.MetaObjectToName(object), input.NewMeta(object)) }
		s.Remove = func(name cache.ObjectName) { k.set(name, nil) }
		s.listed = func() { k.update(func() { k.streamErrs[i], k.refused = nil, false }) }
		s.failed = func(err error) {
			inOutage := c.inLocalOutage()
			k.update(func() { k.noteFailure(i, err, inOutage) })
		}
		s.remote = c.remote
		if link != nil {
			link.track(s)
		}
		k.streams, k.streamErrs = append(k.streams, s), append(k.streamErrs, input.ErrPending)
	}
	return k
}

func (k *kindCache) run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	defer k.fetches.ShutDown()
	for range fetchWorkers {
		running.Go(func() {
			for k.fetchNext(ctx) {
			}
		})
	}
	for _, s := range k.streams {
		running.Go(func() { s.run(ctx) })
	}
	k.awaitFirstList(ctx)
	<-ctx.Done()
}

func (k *kindCache) awaitFirstList(ctx context.Context) {
	started := time.Now()
	_ = wait.PollUntilContextCancel(ctx, time.Second, false, func(context.Context) (pending bool, _ error) {
		since, answers := k.cache.answering()
		late := answers && min(time.Since(started), time.Since(since)) > firstListTimeout
		k.update(func() {
			for i, err := range k.streamErrs {
				if errors.Is(err, input.ErrPending) && late {
					k.streamErrs[i] = &input.UnavailableError{Kind: k.kind}
				} else if errors.Is(err, input.ErrPending) {
					pending = true
				}
			}
		})
		return !pending, nil
	})
}

func (k *kindCache) noteFailure(stream int, err error, inOutage bool) {
	k.refused = apierrors.IsForbidden(err)
	if k.refused && (k.link == nil && !inOutage || k.streamErrs[stream] != nil) {
		k.streamErrs[stream] = &input.ForbiddenError{Kind: k.kind}
	}
}

// update changes streamErrs under the lock, and announces what follows from that.
func (k *kindCache) update(change func()) {
	k.mu.Lock()
	change()
	before := k.err
	k.err = nil
	if i := slices.IndexFunc(k.streamErrs, func(err error) bool { return err != nil }); i >= 0 {
		k.err = k.streamErrs[i]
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
func (k *kindCache) set(name cache.ObjectName, meta *input.Meta) {
	k.mu.Lock()
	before := k.metas[name.Namespace][name.Name]
	if meta == nil {
		delete(k.payloads, name)
		delete(k.metas[name.Namespace], name.Name)
		if len(k.metas[name.Namespace]) == 0 {
			delete(k.metas, name.Namespace)
		}
	} else {
		if k.metas[name.Namespace] == nil {
			k.metas[name.Namespace] = map[string]*input.Meta{}
		}
		k.metas[name.Namespace][name.Name] = meta
		if p := k.payloads[name]; p != nil && !p.isOf(meta) {
			k.fetches.Add(name)
		}
	}
	for key, s := range k.searches {
		if before != nil && s.query.Matches(before) || meta != nil && s.query.Matches(meta) {
			delete(k.searches, key)
		}
	}
	// Until the kind is listed nobody has been given an answer that this could change.
	announce := k.err == nil && (before != nil || meta != nil)
	k.mu.Unlock()
	if announce {
		k.cache.changed(Change{Kind: k.kind.GroupKind(), Before: before, After: meta})
	}
}

// lastUse is when something was last asked for.
type lastUse struct{ unixNano atomic.Int64 }

func (u *lastUse) touch() { u.unixNano.Store(time.Now().UnixNano()) }

func (u *lastUse) idle() bool { return time.Since(time.Unix(0, u.unixNano.Load())) > keepUnused }
