package refresh

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/metadata"

	"github.com/kubemirage/kubemirage/internal/controller/copier/demand"
	"github.com/kubemirage/kubemirage/internal/controller/copier/manifest"
	"github.com/kubemirage/kubemirage/internal/controller/work"
	"github.com/kubemirage/kubemirage/internal/metrics"
	"github.com/kubemirage/kubemirage/internal/model/consumer"
	"github.com/kubemirage/kubemirage/internal/model/mark"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

const (
	workers = 16
	// delay lets the kubelet's own watch see the copy first.
	delay = 100 * time.Millisecond
	// A namespace may use the whole rate for burstSeconds, and then one of so many parts of it.
	burstSeconds = 10
	rateParts    = 10
	// refillTime is how long it takes to get the whole burst back.
	refillTime = burstSeconds * rateParts * time.Second
)

// Cluster is the refresher's view of copies and Pods.
type Cluster interface {
	// LastWrite returns false unless the object is a copy whose Pods are to be refreshed.
	LastWrite(namespace string, copied consumer.Reference) (Write, bool)
	// PodsMounting names the running Pods that mount an object.
	PodsMounting(namespace string, copied consumer.Reference) []string
	// Pod returns nil for one that is not running.
	Pod(namespace, name string) *demand.Pod
	// Refreshed is told how the work on a copy's Pods has ended.
	Refreshed(namespace string, copied consumer.Reference, err error)
}

// Config is what a Refresher is made from.
type Config struct {
	Cluster  Cluster
	Metadata metadata.Interface
	Key      *mark.Key
	// Rate is the most Pods that are written in a second.
	Rate float64
}

// Refresher is safe for concurrent use.
type Refresher struct {
	Config
	// queue has namespaces. A turn is one Pod, so a namespace has one worker at most, and cannot hold up the others.
	queue work.Queue[string]
	rate  *rate.Limiter
	// allowances has a *rate.Limiter for each namespace that has used some of its burst.
	allowances *utilcache.Expiring

	mu      sync.Mutex
	changed map[string]sets.Set[consumer.Reference]
	passes  map[string]*pass
}

// pass visits once each Pod that mounts some of a namespace's copies. What changes meanwhile waits for the next.
type pass struct {
	// results has the last error for each copy, or nil.
	results map[consumer.Reference]error
	pods    []string
}

// New returns a Refresher that does nothing until it is started.
func New(config Config) *Refresher {
	return &Refresher{
		Config: config, queue: work.NewQueue[string](work.Copier, "copier_refreshes"),
		rate: rate.NewLimiter(rate.Limit(config.Rate), max(1, int(config.Rate))), allowances: utilcache.NewExpiring(),
		changed: map[string]sets.Set[consumer.Reference]{}, passes: map[string]*pass{},
	}
}

// Start runs the workers until the context ends.
func (r *Refresher) Start(ctx context.Context, running *sync.WaitGroup) {
	work.Serve(ctx, running, workers, r.queue, r.takeTurn)
}

// Review is for a copy that may have been written.
func (r *Refresher) Review(namespace string, copied consumer.Reference) {
	if write, isWanted := r.Cluster.LastWrite(namespace, copied); isWanted && write.IsRecent(time.Now()) {
		r.note(namespace, copied)
		r.queue.AddAfter(namespace, delay)
	}
}

func (r *Refresher) note(namespace string, copied consumer.Reference) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.changed[namespace] == nil {
		r.changed[namespace] = sets.New[consumer.Reference]()
	}
	r.changed[namespace].Insert(copied)
}

// takeTurn writes to the next Pod that needs it. It goes on past one that refuses.
func (r *Refresher) takeTurn(ctx context.Context, namespace string) error {
	p := r.passIn(namespace)
	for ; len(p.pods) > 0; p.pods = p.pods[1:] {
		pod := r.Cluster.Pod(namespace, p.pods[0])
		if pod == nil {
			continue
		}
		writes := r.writesOf(namespace, pod)
		value := decide(r.Key, pod, writes, time.Now())
		if value == "" {
			continue
		}
		if pause := r.spend(namespace, time.Now()); pause > 0 {
			return work.Postponed(pause)
		}
		if err := r.annotate(ctx, namespace, pod, value); err != nil {
			for copied := range writes {
				p.results[copied] = err
			}
		}
		p.pods = p.pods[1:]
		return work.Postponed(0)
	}
	return r.endPass(namespace, p)
}

// passIn begins one unless it is under way.
func (r *Refresher) passIn(namespace string) *pass {
	r.mu.Lock()
	p, changed := r.passes[namespace], r.changed[namespace]
	if p != nil {
		r.mu.Unlock()
		return p
	}
	p = &pass{results: map[consumer.Reference]error{}}
	r.passes[namespace] = p
	delete(r.changed, namespace)
	r.mu.Unlock()

	pods := sets.New[string]()
	for copied := range changed {
		p.results[copied] = nil
		pods.Insert(r.Cluster.PodsMounting(namespace, copied)...)
	}
	p.pods = sets.List(pods)
	return p
}

// endPass has a copy that failed tried again, which ends when its write is no longer recent.
func (r *Refresher) endPass(namespace string, p *pass) (failure error) {
	r.mu.Lock()
	delete(r.passes, namespace)
	hasMore := len(r.changed[namespace]) > 0
	r.mu.Unlock()
	if hasMore {
		r.queue.AddAfter(namespace, delay)
	}
	for copied, err := range p.results {
		r.Cluster.Refreshed(namespace, copied, err)
		if err != nil {
			failure = err
			r.note(namespace, copied)
		}
	}
	return failure
}

func (r *Refresher) writesOf(namespace string, pod *demand.Pod) map[consumer.Reference]Write {
	writes := map[consumer.Reference]Write{}
	for _, copied := range pod.Volumes {
		if write, isWanted := r.Cluster.LastWrite(namespace, copied); isWanted {
			writes[copied] = write
		}
	}
	return writes
}

// spend takes one write from a namespace's allowance, or returns how long it is until there is one.
func (r *Refresher) spend(namespace string, now time.Time) time.Duration {
	perSecond := r.Rate / rateParts
	allowance := rate.NewLimiter(rate.Limit(perSecond), max(1, int(r.Rate*burstSeconds)))
	if known, isKnown := r.allowances.Get(namespace); isKnown {
		allowance = known.(*rate.Limiter)
	}
	r.allowances.Set(namespace, allowance, refillTime)
	if allowance.AllowN(now, 1) {
		return 0
	}
	return time.Duration(float64(time.Second) / perSecond)
}

// annotate passes over a Pod that is gone. One that has taken its name loses nothing by the write.
func (r *Refresher) annotate(ctx context.Context, namespace string, pod *demand.Pod, value string) error {
	if err := r.rate.Wait(ctx); err != nil {
		return err
	}
	body, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": map[string]string{v1alpha1.AnnotationRefreshed: value}}})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, work.RequestTimeout)
	defer cancel()
	_, err = r.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(namespace).
		Patch(ctx, pod.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: manifest.FieldManager})
	if apierrors.IsNotFound(err) {
		return nil
	}
	metrics.PodRefresh.Count(err)
	return err
}
