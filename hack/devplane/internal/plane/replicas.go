package plane

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/kubemirage/kubemirage/hack/devplane/internal/process"
	"github.com/kubemirage/kubemirage/hack/devplane/internal/proxy"
)

const probePeriod, probeTimeout = time.Second, 10 * time.Second

// replica is one process of kubemirage's server.
type replica struct {
	*process.Process
	port       int
	kubeconfig string
	// apiURL is its way to kube-apiserver.
	apiURL string
	health apiClient
	// link is nil in a plane of one replica, which has no proxy on any path so that it can be measured.
	link  *proxy.Link
	flags []string
	// copiesOnly is true if it serves no API.
	copiesOnly bool
	// readyPID is the process that passed the last probe, so that a new one does not inherit its readiness.
	readyPID atomic.Int64
}

func (r *replica) ready() bool {
	pid := r.PID()
	return pid != 0 && r.readyPID.Load() == int64(pid)
}

func (r *replica) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	pid := r.PID()
	err := r.health.get(ctx, "/readyz", nil)
	if err != nil {
		r.readyPID.CompareAndSwap(int64(pid), 0)
		return err
	}
	r.readyPID.Store(int64(pid))
	return nil
}

// addReplicas gives each replica its port, its probe and its way to kube-apiserver. It starts none.
func (s *supervisor) addReplicas(ctx context.Context) (err error) {
	balancer := &proxy.Balancer{}
	for number := 1; number <= s.Replicas; number++ {
		name := "apiserver-" + strconv.Itoa(number)
		r := &replica{Process: s.newProcess(name), port: s.servicePort, kubeconfig: s.Dir.run(name + ".kubeconfig")}
		s.replicas = append(s.replicas, r)
		r.apiURL = s.api.url
		if s.Replicas > 1 {
			if r.port, err = s.ports.next(); err != nil {
				return err
			}
			if r.apiURL, err = s.serveLink(r); err != nil {
				return err
			}
			transport := s.mirror.transport(s.credentials.frontProxy.TLS)
			balancer.Backends = append(balancer.Backends, proxy.Backend{Address: loopback(r.port), Transport: transport, Ready: r.ready})
		}
		r.health = apiClient{url: "https://" + loopback(r.port), http: &http.Client{Transport: s.mirror.transport()}}
		go func() {
			for pause(ctx, probePeriod) {
				_ = r.probe(ctx) // It records the outcome.
			}
		}()
	}
	if s.Replicas <= 1 {
		return nil
	}
	// The balancer speaks to replicas as the aggregator, so it must let in nobody else.
	return serveTLS(s.servicePort, &http.Server{Handler: balancer, TLSConfig: &tls.Config{
		GetCertificate: s.mirror.getCertificate,
		ClientAuth:     tls.RequireAndVerifyClientCert,
		ClientCAs:      s.credentials.frontProxyCA.Pool(),
	}})
}

func (s *supervisor) serveLink(r *replica) (url string, err error) {
	port, err := s.ports.next()
	if err != nil {
		return "", err
	}
	// The link has no identity of its own: the replica's token passes through.
	r.link = proxy.NewLink(r.Name, loopback(s.apiPort), newTransport(&tls.Config{RootCAs: s.credentials.ca.Pool()}))
	return "https://" + loopback(port), serveTLS(port, &http.Server{
		Handler:   r.link,
		ConnState: r.link.ConnState,
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{s.credentials.serving.TLS}},
	})
}

// serveTLS serves until the supervisor exits.
func serveTLS(port int, server *http.Server) error {
	listener, err := net.Listen("tcp", loopback(port))
	if err != nil {
		return err
	}
	server.HTTP2 = &http.HTTP2Config{MaxConcurrentStreams: 1000}
	go func() { log.Printf("serving port %d: %v", port, server.ServeTLS(listener, "", "")) }()
	return nil
}

// launch runs a replica with the Deployment's arguments. Of a repeated flag, the last counts.
func (s *supervisor) launch(r *replica, flags []string) error {
	args, env, err := s.pod.invocation(s.mirror.dir)
	if err != nil {
		return err
	}
	local := []string{"--bind-address=127.0.0.1", "--secure-port=" + strconv.Itoa(r.port), "--kubeconfig=" + r.kubeconfig}
	command := slices.Concat([]string{s.Server}, args, local, s.ServerFlags, flags)
	if err := r.Start(command, env...); err != nil {
		return err
	}
	r.flags, r.copiesOnly = flags, slices.Contains(command, "--copies-only")
	return nil
}

// start launches those of the replicas that are not running, and waits until all can be read through the aggregator.
func (s *supervisor) start(ctx context.Context, flags []string, replicas ...*replica) error {
	for _, r := range replicas {
		if r.PID() != 0 {
			continue
		}
		if err := s.launch(r, flags); err != nil {
			return err
		}
	}
	for _, r := range replicas {
		if err := s.await(ctx, r.Process, r.probe); err != nil {
			return err
		}
	}
	return s.awaitAggregator(ctx)
}

func (s *supervisor) awaitAggregator(ctx context.Context) error {
	if !slices.ContainsFunc(s.replicas, func(r *replica) bool { return r.ready() && !r.copiesOnly }) {
		return nil
	}
	return s.await(ctx, s.kubeAPIServer, func(ctx context.Context) error {
		if err := s.aggregatorServes(ctx); err != nil {
			return errors.Join(err, s.nudgeAggregator(ctx))
		}
		return nil
	})
}

func (s *supervisor) aggregatorServes(ctx context.Context) error {
	if err := s.api.condition(ctx, apiServiceURL, "Available"); err != nil {
		return err
	}
	if err := s.api.discovers(ctx, groupVersion); err != nil {
		return err
	}
	return s.api.get(ctx, "/apis/"+groupVersion, nil)
}

// nudgeAggregator makes it look again now. In a cluster a change of endpoints does that; here it would back off for long.
func (s *supervisor) nudgeAggregator(ctx context.Context) error {
	if time.Since(s.lastNudge) < time.Second {
		return nil
	}
	s.lastNudge = time.Now()
	patch := map[string]any{"metadata": map[string]any{"annotations": map[string]string{
		"devplane.kubemirage.dev/nudged": s.lastNudge.Format(time.RFC3339Nano),
	}}}
	return s.api.do(ctx, http.MethodPatch, serviceURL, patch, nil)
}

func (s *supervisor) stop(r *replica) error {
	return r.Stop(time.Duration(s.pod.TerminationGracePeriodSeconds) * time.Second)
}

// roll replaces one replica at a time, each once the one before is ready.
func (s *supervisor) roll(ctx context.Context, flags []string) error {
	for _, r := range s.replicas {
		if err := s.stop(r); err != nil {
			return err
		}
		if err := s.start(ctx, flags, r); err != nil {
			return err
		}
	}
	return nil
}

// selected returns the replica of that number, or all for 0.
func (s *supervisor) selected(number int) ([]*replica, error) {
	if number < 0 || number > len(s.replicas) {
		return nil, fmt.Errorf("there is no replica %d: the plane has %d", number, len(s.replicas))
	}
	if number == 0 {
		return s.replicas, nil
	}
	return s.replicas[number-1 : number], nil
}
