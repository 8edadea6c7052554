package source

import (
	"context"
	"errors"
	"io"
	"path"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"github.com/kubemirage/kubemirage/internal/budget"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/lanes"
)

const (
	// fetchWorkers is per kind, so that an API that hangs holds up no other.
	fetchWorkers = 16
	fetchTimeout = 10 * time.Second
	// freshFor lets a payload be used even though a newer one is on its way. Without it, a source
	// that changes often would keep its definitions pending.
	freshFor = 250 * time.Millisecond
	// slowAfter is how long a payload is awaited before the cluster is reported as slow.
	slowAfter = 5 * time.Second
	// largePayload is the size in bytes from which decoding takes largeDecodes.
	largePayload = 64 << 10
)

// largeDecodes bounds the memory of all fetches together: decoding can take fifty times the size of the JSON.
var largeDecodes sync.Mutex

// newFetchQueue lets namespaces take turns.
func newFetchQueue() workqueue.TypedRateLimitingInterface[cache.ObjectName] {
	type item = cache.ObjectName
	const name = "source_fetches"
	queue := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[item]{Name: name, Queue: lanes.New(func(i item) string { return i.Namespace })})
	return workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[item](50*time.Millisecond, 2*time.Second),
		workqueue.TypedRateLimitingQueueConfig[item]{
			DelayingQueue: workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[item]{Name: name, Queue: queue}),
		})
}

// payload is the content of one object that a definition uses.
type payload struct {
	object *input.Object
	// fetchedFor is the metadata that was known when the fetch began; the object is at least as new.
	fetchedFor *input.Meta
	arrived    time.Time
	// currentUntil is the last time at which no newer state was known. It is zero while that lasts.
	currentUntil time.Time
	hold         *budget.Hold
	// err is set while fetching fails, or there is no room.
	err     error
	lastUse lastUse
	// awaitedSince is when a resolution was first held back for the fetch that is due.
	awaitedSince time.Time
	// refusals counts the last fetches that were all forbidden. Only the worker that fetches it uses it.
	refusals int
}

func (p *payload) isOf(meta *input.Meta) bool {
	return p.fetchedFor == meta || p.object != nil && p.object.Meta.ResourceVersion == meta.ResourceVersion && p.object.Meta.UID == meta.UID
}

// get returns ErrPending while a newer payload is being fetched, so that changes to several
// sources are seen in the order in which they were made.
func (p *payload) get(meta *input.Meta) (*input.Object, error) {
	p.lastUse.touch()
	if p.err != nil && p.object == nil {
		return nil, p.err
	}
	if p.err != nil || p.isOf(meta) || time.Since(p.arrived) < freshFor {
		return p.object, nil
	}
	err := input.ErrPending
	if p.awaitedSince.IsZero() {
		p.awaitedSince = time.Now()
	} else if time.Since(p.awaitedSince) > slowAfter {
		err = input.ErrSlow
	}
	if p.object != nil {
		err = &input.SupersededError{Object: p.object, CurrentUntil: p.currentUntil, Cause: err}
	}
	return nil, err
}

func (k *kindCache) object(namespace, name string) (*input.Object, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	meta := k.metas.get(namespace, name)
	if k.err != nil || meta == nil {
		return nil, k.err
	}
	key := cache.NewObjectName(namespace, name)
	p := k.payloads[key]
	if p == nil {
		p = &payload{hold: k.cache.memory.Objects.NewHold(k.cache.payer(namespace), func() bool {
			k.fetches.Add(key)
			return true
		})}
		k.payloads[key] = p
		k.fetches.Add(key)
	}
	return p.get(meta)
}

func (k *kindCache) vouch(meta *input.Meta) {
	k.mu.RLock()
	defer k.mu.RUnlock()
	if p := k.payloads[cache.NewObjectName(meta.Namespace, meta.Name)]; p != nil {
		p.hold.Adopt()
	}
}

// lastObject is the payload that was last fetched, however old, or nil. A nil cache has none.
func (k *kindCache) lastObject(meta *input.Meta) *input.Object {
	if k == nil {
		return nil
	}
	k.mu.RLock()
	defer k.mu.RUnlock()
	if p := k.payloads[cache.NewObjectName(meta.Namespace, meta.Name)]; p != nil {
		return p.object
	}
	return nil
}

func (k *kindCache) retain(used sets.Set[Ref]) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.searched = 0
	clear(k.searches)
	for name, p := range k.payloads {
		if !used.Has(Ref{k.kind.GroupVersionKind, name.Namespace, name.Name}) && p.lastUse.idle() {
			k.drop(name)
		}
	}
}

func (k *kindCache) drop(name cache.ObjectName) {
	if p := k.payloads[name]; p != nil {
		p.hold.Release()
		delete(k.payloads, name)
	}
}

func (k *kindCache) fetchNext(ctx context.Context) bool {
	name, shutDown := k.fetches.Get()
	if shutDown {
		return false
	}
	defer k.fetches.Done(name)

	k.mu.RLock()
	p, meta := k.payloads[name], k.metas.get(name.Namespace, name.Name)
	due := p != nil && (p.err != nil || !p.isOf(meta))
	k.mu.RUnlock()
	if !due {
		k.fetches.Forget(name)
		return true
	}

	began := time.Now()
	object, err := k.fetch(ctx, name)
	switch {
	case ctx.Err() != nil:
		return true // drains the queue, or workqueue_depth would count its items for good
	case err == nil:
		k.fetches.Forget(name)
	default:
		if k.fetches.NumRequeues(name) == 0 {
			klog.FromContext(ctx).V(1).Info("Cannot fetch a source; retrying", "resource", k.kind.GroupResource(), "name", name, "reason", apierrors.ReasonForError(err))
		}
		k.fetches.AddRateLimited(name)
	}
	if p.refusals++; !apierrors.IsForbidden(err) {
		p.refusals = 0
	}
	if k.record(p, meta, began, object, k.persistentError(name, err, p.refusals)) {
		k.cache.changed(Change{Kind: k.kind.GroupKind(), Before: meta, After: meta})
	}
	return true
}

// persistentError turns a failed fetch into an error for definitions, or into nil if it is likely to pass: during
// an outage, for an object whose deletion is about to be seen, or for the first few tries.
func (k *kindCache) persistentError(name cache.ObjectName, err error, refusals int) error {
	const tries = 6
	_, answers := k.cache.reachable()
	switch {
	case err == nil:
		return nil
	case apierrors.IsForbidden(err) && (!k.cache.inLocalOutage() || refusals > tries):
		return &input.ForbiddenError{Kind: k.kind}
	case errors.Is(err, input.ErrUnreachable):
		return input.ErrUnreachable
	case k.cache.remote == nil && k.group != nil:
		// kube-apiserver serves ConfigMaps and Secrets itself, so it is busy, and the kind is not unavailable.
		return nil
	case answers && (k.fetches.NumRequeues(name) > tries || errors.Is(err, context.DeadlineExceeded)):
		return &input.UnavailableError{Kind: k.kind}
	}
	return nil
}

// record stores what a fetch gave, which is no object if it failed, and reports whether that changes any answer.
func (k *kindCache) record(p *payload, meta *input.Meta, began time.Time, object *input.Object, persistentError error) bool {
	var cost budget.Cost
	if object != nil {
		cost.Bytes = int64(object.Memory())
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case k.payloads[cache.NewObjectName(meta.Namespace, meta.Name)] != p:
		return false
	case object != nil:
		if p.err = p.hold.Set(cost, p.object == nil); p.err != nil {
			object = nil
		}
		p.object, p.fetchedFor, p.arrived, p.awaitedSince = object, meta, time.Now(), time.Time{}
		if p.currentUntil = began; p.isOf(k.metas.get(meta.Namespace, meta.Name)) {
			p.currentUntil = time.Time{}
		}
	case persistentError != nil && !sameError(p.err, persistentError):
		p.err = persistentError
		if _, forbidden := errors.AsType[*input.ForbiddenError](persistentError); forbidden && k.cache.remote == nil {
			p.object = nil
			p.hold.Release()
		}
	default:
		return false
	}
	return true
}

func (k *kindCache) fetch(ctx context.Context, name cache.ObjectName) (*input.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	prefix := path.Join("/apis", k.kind.Group, k.kind.Version)
	if k.kind.Group == "" {
		prefix = path.Join("/api", k.kind.Version)
	}
	body, err := k.cache.rest.Get().AbsPath(prefix).
		NamespaceIfScoped(name.Namespace, k.kind.Namespaced).Resource(k.kind.Resource).Name(name.Name).
		SetHeader("Accept", runtime.ContentTypeJSON).
		// Stream, because Do logs bodies at high verbosity.
		Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	raw, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	if len(raw) >= largePayload {
		largeDecodes.Lock()
		defer largeDecodes.Unlock()
	}
	return input.Decode(k.kind, raw)
}
