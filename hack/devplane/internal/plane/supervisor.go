package plane

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/kubemirage/kubemirage/hack/devplane/internal/process"
)

// startTimeout is generous because builds may be taking every core. A crash ends a wait at once.
const startTimeout = 3 * time.Minute

// The supervisor inherits these from Up, and the last one only inside a node's namespaces.
const progressDescriptor, lockDescriptor, entranceDescriptor = 3, 4, 5

type supervisor struct {
	config
	// mu makes commands take turns.
	mu sync.Mutex

	ports       ports
	servicePort int
	pod         podSpec
	mirror      *mirror
	// unmount stops the mirror from following its Secret.
	unmount   context.CancelFunc
	lastNudge time.Time

	// cluster is the one that has kubemirage in it.
	*cluster
	others []*cluster

	controllerManager, certManager *process.Process
	replicas                       []*replica

	// These run only in a plane with a node.
	containerd, kubelet, kubeProxy, scheduler *process.Process
	imageTag                                  string
}

// step is one message from a starting supervisor to Up. The last is Ready or has an Error.
type step struct {
	Doing, Error string
	Ready        bool
}

// Supervise is the background process that Up starts. It runs the plane until ctx ends.
func Supervise(ctx context.Context, configuration io.Reader) error {
	syscall.CloseOnExec(progressDescriptor)
	syscall.CloseOnExec(lockDescriptor)
	progress := os.NewFile(progressDescriptor, "progress")
	// Up may have been interrupted, and then nobody is listening.
	report := func(s step) { _ = json.NewEncoder(progress).Encode(s) }

	s := &supervisor{ports: ports{}, unmount: func() {}}
	if err := json.NewDecoder(configuration).Decode(&s.config); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if s.Owner != 0 {
		go func() {
			defer cancel()
			for pause(ctx, time.Second) && syscall.Kill(s.Owner, 0) == nil {
			}
		}()
	}

	if s.Node && s.HostPort == 0 {
		return superviseIsolated(ctx, s.config, progress)
	}
	if s.Node {
		if err := s.forwardFromHost(); err != nil {
			return err
		}
	}

	s.cluster = s.newCluster("")
	s.apiPort = s.HostPort
	s.controllerManager, s.certManager = s.newProcess("kube-controller-manager"), s.newProcess("cert-manager")
	s.containerd, s.kubelet = s.newProcess("containerd"), s.newProcess("kubelet")
	s.kubeProxy, s.scheduler = s.newProcess("kube-proxy"), s.newProcess("kube-scheduler")
	s.mirror = &mirror{dir: s.Dir.run("serving")}
	defer s.shutDown()

	// Commands that arrive early wait in the socket's backlog.
	control, err := net.Listen("unix", controlSocket)
	if err == nil {
		err = s.startAll(ctx, func(doing string) { report(step{Doing: doing}) })
	}
	if err != nil {
		report(step{Error: err.Error()})
		return err
	}
	report(step{Ready: true})
	context.AfterFunc(ctx, func() { control.Close() })
	if err := http.Serve(control, s.commands(ctx)); ctx.Err() == nil {
		return err
	}
	return nil
}

func (s *supervisor) startAll(ctx context.Context, say func(string)) (err error) {
	if s.servicePort, err = s.ports.next(); err != nil {
		return err
	}
	asProcesses, asPods := !s.Empty && !s.Node, !s.Empty && s.Node
	for _, stage := range []struct {
		doing  string
		wanted bool
		run    func(context.Context) error
	}{
		{"Starting etcd and kube-apiserver", true, s.startFirstCluster},
		{"Starting cert-manager", true, s.startCertManager},
		{"Applying artifacts/", asProcesses, s.install},
		{"Waiting for the serving certificate", asProcesses, s.preparePod},
		{"Starting kubemirage", asProcesses, func(ctx context.Context) error { return s.start(ctx, nil, s.replicas...) }},
		// It comes after the server so that it never meets the APIService while that is unavailable.
		{"Starting kube-controller-manager", true, s.startControllerManager},
		{"Starting the node", s.Node, s.startNode},
		{"Loading the image", s.Node, s.loadProduct},
		{"Installing the chart", asPods, func(ctx context.Context) error { return s.installChart(ctx, nil) }},
	} {
		if !stage.wanted {
			continue
		}
		say(stage.doing)
		if err := stage.run(ctx); err != nil {
			return err
		}
	}
	if s.Clusters > 1 {
		say("Starting the other clusters")
	}
	return s.startOthers(ctx, s.Clusters)
}

func (s *supervisor) startFirstCluster(ctx context.Context) error {
	if err := s.startCluster(ctx, s.cluster); err != nil || s.Node {
		return err
	}
	return s.addReplicas(ctx)
}

func (s *supervisor) newProcess(name string) *process.Process {
	return &process.Process{Name: name, Log: s.Dir.log(name)}
}

func (s *supervisor) controlPlane() []*process.Process {
	processes := []*process.Process{s.etcd, s.kubeAPIServer, s.certManager, s.controllerManager}
	if s.Node {
		processes = append(processes, s.scheduler, s.containerd, s.kubelet, s.kubeProxy)
	}
	for _, c := range s.others {
		processes = append(processes, c.etcd, c.kubeAPIServer)
	}
	return processes
}

// await polls until check passes. It gives up when a process that is needed crashes, and blames subject for a timeout.
func (s *supervisor) await(ctx context.Context, subject *process.Process, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	var unmet error
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if unmet == nil || ctx.Err() == nil {
			unmet = err
		}
		for _, needed := range append(s.controlPlane(), subject) {
			if err := needed.Crash(); err != nil {
				return err
			}
		}
		if pause(ctx, 200*time.Millisecond) {
			continue
		}
		if errors.Is(ctx.Err(), context.Canceled) {
			return errors.New("the plane was stopped")
		}
		return subject.Failure(fmt.Errorf("not ready after %s: %w", startTimeout, unmet))
	}
}

// shutDown need not be gentle: nothing but the logs is kept.
func (s *supervisor) shutDown() {
	s.mu.Lock() // for good, so that no command starts anything after this
	for _, r := range s.replicas {
		r.Kill()
	}
	for _, p := range slices.Backward(s.controlPlane()) {
		p.Kill()
	}
	// A node's files still have mounts in them here. The supervisor on the host discards them.
	if s.Node {
		return
	}
	if err := s.Dir.discard(); err != nil {
		log.Print(err)
	}
}
