package engine

import (
	"context"
	"slices"
	"sync"

	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/klog/v2"

	"github.com/kubemirage/kubemirage/internal/budget"
	"github.com/kubemirage/kubemirage/internal/metrics"
	"github.com/kubemirage/kubemirage/internal/source"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// remotes runs a source.Remote for each SourceCluster. One informer calls it, so it needs no lock.
type remotes struct {
	ctx     context.Context
	engine  *Engine
	memory  budget.Budget
	secrets corev1client.SecretInterface
	byName  map[string]*remote
	running sync.WaitGroup
}

type remote struct {
	*source.Remote
	object               *v1alpha1.SourceCluster
	stop, stopKubeconfig func()
}

// put keeps what has been read through any change but one to the cluster's identity or extent.
func (s *remotes) put(object *v1alpha1.SourceCluster) {
	r := s.byName[object.Name]
	if r != nil && r.object.UID == object.UID && r.object.Generation == object.Generation {
		return
	}
	if r == nil || r.object.UID != object.UID || !slices.Equal(r.object.Spec.SourceNamespaces, object.Spec.SourceNamespaces) {
		s.stop(object.Name)
		sources, err := source.NewRemote(object.Spec.SourceNamespaces, s.memory)
		if err != nil {
			klog.ErrorS(err, "Cannot set up a source cluster", "cluster", object.Name)
			return
		}
		r = &remote{Remote: sources, stopKubeconfig: func() {}}
		r.stop = s.start(func(ctx context.Context) { s.run(ctx, object.Name, sources) })
		s.byName[object.Name] = r
	}
	if secret := object.Spec.KubeconfigSecretRef; r.object == nil || r.object.Spec.KubeconfigSecretRef != secret {
		r.stopKubeconfig()
		r.stopKubeconfig = s.start(func(ctx context.Context) { r.FollowKubeconfig(ctx, s.secrets, secret) })
	}
	r.object = object
	s.engine.SetCluster(&Cluster{Object: object, Sources: r.Remote})
}

func (s *remotes) remove(name string) {
	s.engine.DeleteCluster(name)
	s.stop(name)
}

func (s *remotes) stop(name string) {
	if r := s.byName[name]; r != nil {
		r.stopKubeconfig()
		r.stop()
		delete(s.byName, name)
		metrics.SourceClusterUp.DeleteLabelValues(name)
	}
}

// start returns a function that ends the task and waits for it.
func (s *remotes) start(task func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(s.ctx)
	done := make(chan struct{})
	s.running.Go(func() {
		defer close(done)
		task(ctx)
	})
	return func() {
		cancel()
		<-done
	}
}

func (s *remotes) run(ctx context.Context, name string, sources *source.Remote) {
	var last *source.Fault
	sources.Run(ctx, func(change source.Change) { s.engine.RemoteChanged(name, change) }, func() {
		if ctx.Err() != nil {
			return
		}
		s.engine.HealthChanged(name)
		fault := sources.Health().Fault
		up := metrics.SourceClusterUp.WithLabelValues(name)
		if fault == nil {
			up.Set(1)
		} else {
			up.Set(0)
		}
		if fault != nil && (last == nil || last.Reason != fault.Reason) {
			klog.InfoS("A source cluster cannot be read", "cluster", name, "reason", fault.Reason, "cause", fault.Message)
		} else if fault == nil && last != nil {
			klog.InfoS("A source cluster can be read again", "cluster", name)
		}
		last = fault
	})
}
