// Package rig runs a development plane for the benchmark and the soak test, and fills it.
//
// Both are programs that cannot go on after a failure, so functions here panic with an error in
// place of returning it. Main turns that into a message and an exit code.
package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubemirage/kubemirage/pkg/generated/clientset/versioned"
)

type failure struct{ error }

// Check ends the program if there is an error.
func Check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// Must is Check for a call that has a result.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Main runs a program from the root of the repository until it ends, fails or is interrupted.
func Main(program func(context.Context)) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := Try(func() { program(ctx) })
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
}

// Try returns the error that a function ends with.
func Try(run func()) (err error) {
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case failure:
			err = caught.error
		default:
			panic(caught)
		}
	}()
	run()
	return nil
}

var started = time.Now()

// Say shows progress.
func Say(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%6s  %s\n", time.Since(started).Round(time.Second), fmt.Sprintf(format, args...))
}

// Rig is a running plane.
type Rig struct {
	Ctx context.Context
	Dir string
	// Config is an administrator's, with no rate limit, unless the Rig comes from User. Kube speaks protobuf.
	Config *rest.Config
	Kube   kubernetes.Interface
	Mirage versioned.Interface
	// ReaderConfig is that of a service account that may read ConfigMaps and VirtualConfigMaps, so
	// that reads pay for authorization. It asks for no compression.
	ReaderConfig *rest.Config

	reader *http.Client
}

// Start starts a plane of its own, with more arguments for `hack/devplane/ctl up`. The caller must stop it.
func Start(ctx context.Context, args ...string) *Rig {
	r := &Rig{Ctx: ctx, Dir: Must(os.MkdirTemp("", "kubemirage-rig-"))}
	up := r.command("up", append(args, "-owner="+strconv.Itoa(os.Getpid()))...)
	up.Stdout, up.Stderr = os.Stderr, os.Stderr
	Check(up.Run())

	r.Config = Must(clientcmd.BuildConfigFromFlags("", filepath.Join(r.Dir, "kubeconfig")))
	r.Config.QPS = -1
	r.writeAs(r.Config)
	r.addReader()
	return r
}

// Stop stops the plane and removes its files.
func (r *Rig) Stop() {
	r.Ctl("down")
	Check(os.RemoveAll(r.Dir))
}

func (r *Rig) command(name string, args ...string) *exec.Cmd {
	return exec.Command("hack/devplane/ctl", append([]string{name, "-dir=" + r.Dir}, args...)...)
}

// Ctl runs a command of hack/devplane/ctl, and returns its output.
func (r *Rig) Ctl(name string, args ...string) []byte {
	var problems strings.Builder
	command := r.command(name, args...)
	command.Stderr = &problems
	output, err := command.Output()
	if err != nil {
		Check(fmt.Errorf("ctl %s: %w\n%s", name, err, &problems))
	}
	return output
}

type planeStatus struct {
	ServerName, ServerCA, AuditLog string
	Replicas                       []struct {
		PID int
		URL string
	}
}

func (r *Rig) status() (status planeStatus) {
	Check(json.Unmarshal(r.Ctl("status", "-json"), &status))
	return status
}

// Pause waits, unless the program is interrupted.
func (r *Rig) Pause(duration time.Duration) {
	select {
	case <-r.Ctx.Done():
		Check(r.Ctx.Err())
	case <-time.After(duration):
	}
}

// Until repeats a check, with a pause between tries, until it holds. It gives up after five minutes.
func (r *Rig) Until(what string, pause time.Duration, holds func() bool) {
	for deadline := time.Now().Add(5 * time.Minute); !holds(); r.Pause(pause) {
		if time.Now().After(deadline) {
			Check(fmt.Errorf("gave up waiting until %s", what))
		}
	}
}
