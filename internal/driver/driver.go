// Package driver is the CSI driver through which Pods mount virtual objects. It runs on each node, gives each
// volume a tmpfs, and keeps the files current by a watch with the Pod's own token.
//
// It logs no request, since a request holds a token. It imports neither client-go nor the server's packages,
// which would cost memory on every node.
package driver

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"

	"github.com/kubemirage/kubemirage/internal/model/mount"
	"github.com/kubemirage/kubemirage/internal/version"
)

// softMemoryLimit makes the collector work harder before the process grows past it. GOMEMLIMIT overrides it.
const softMemoryLimit = 32 << 20

// Options are the driver's flags.
type Options struct {
	NodeName    string
	KubeletDir  string
	HTTPAddress string
	// MaxVolumes and MaxMiB are for each namespace.
	MaxVolumes int
	MaxMiB     int64
}

// Run serves the kubelet until ctx ends. The volumes stay mounted, and the next run takes them over.
func Run(ctx context.Context, o Options) error {
	if o.NodeName == "" {
		return errors.New("--node-name is required")
	}
	if o.MaxVolumes < 1 || o.MaxMiB < 1 || o.MaxMiB > 1<<20 {
		return errors.New("--max-volumes-per-namespace must be at least 1, and --max-mib-per-namespace from 1 to 1048576")
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	slog.Info("Starting the kubemirage CSI driver", "version", version.Version, "node", o.NodeName)

	api, err := newInClusterClient()
	if err != nil {
		return err
	}
	saved, err := openState(filepath.Join(o.KubeletDir, "plugins", mount.DriverName, "volumes"))
	if err != nil {
		return err
	}
	defer saved.close()

	running, ctx := errgroup.WithContext(ctx)
	events, counts := newEvents(api, o.NodeName), newMetrics()
	volumes := &volumes{followers: newFollowers(api, events.record, counts), saved: saved, quota: newQuota(o.MaxVolumes, o.MaxMiB<<20, usedBytes)}
	defer volumes.close()
	volumes.resume()

	// The kubelet finds the socket in this directory, and uses it for both registration and CSI.
	socket := filepath.Join(o.KubeletDir, "plugins_registry", mount.DriverName+".sock")
	fromKubelet, err := listenAfresh(socket)
	if err != nil {
		return fmt.Errorf("listening for the kubelet: %w; is --kubelet-dir right?", err)
	}
	defer fromKubelet.Close()
	fromProbes, err := net.Listen("tcp", o.HTTPAddress)
	if err != nil {
		return fmt.Errorf("--http-address: %w", err)
	}

	services, registrar := grpc.NewServer(), &registrar{socket: socket}
	registration.RegisterRegistrationServer(services, registrar)
	csi.RegisterIdentityServer(services, identity{})
	csi.RegisterNodeServer(services, &node{name: o.NodeName, podsDir: filepath.Join(o.KubeletDir, "pods"), volumes: volumes})

	paths := http.NewServeMux()
	paths.Handle("GET /livez", probe(registrar.checkSocket))
	paths.Handle("GET /readyz", probe(registrar.checkRegistered))
	paths.Handle("GET /metrics", counts.handler())
	web := &http.Server{Handler: paths, ReadHeaderTimeout: 5 * time.Second, WriteTimeout: 10 * time.Second, IdleTimeout: time.Minute}

	running.Go(func() error { events.run(ctx); return nil })
	running.Go(func() error { return services.Serve(fromKubelet) })
	running.Go(func() error { return web.Serve(fromProbes) })
	running.Go(func() error {
		<-ctx.Done()
		services.GracefulStop() // a republish that is cut off would count as failed
		return web.Close()
	})
	if err := running.Wait(); !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

// listenAfresh replaces the socket of a driver that crashed. A new file also makes the kubelet register the driver again.
func listenAfresh(socket string) (net.Listener, error) {
	if err := os.Remove(socket); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return net.Listen("unix", socket)
}

// probe must not depend on the server or the control plane: a restart would mend neither.
func probe(check func() error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	})
}
