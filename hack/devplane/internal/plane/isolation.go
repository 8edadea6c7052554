package plane

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/kubemirage/kubemirage/hack/devplane/internal/cgroup"
	"github.com/kubemirage/kubemirage/hack/devplane/internal/process"
)

// cgroupList names the plane's cgroups, which are all that a crash leaves outside its directory.
func (d Dir) cgroupList() string { return d.run("cgroups") }

// isolatedPID has the ID of a process in the node's namespaces.
func (d Dir) isolatedPID() string { return d.run("isolated.pid") }

func checkNodeCanRun() error {
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		return errors.New("a plane with a node needs Linux and root")
	}
	for _, program := range []string{"bash", "mount", "nsenter", "umount", "unshare"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("a plane with a node needs bash and util-linux: %w", err)
		}
	}
	return nil
}

// superviseIsolated stays on the host, runs the real supervisor through node/isolate.sh, and cleans up after it.
func superviseIsolated(ctx context.Context, c config, progress *os.File) (err error) {
	defer func() { err = errors.Join(err, c.Dir.discard()) }()
	if err := c.Dir.createCgroups(); err != nil {
		return err
	}
	// A socket stays in the network namespace that it was made in, so this one is the way in from the host.
	if c.HostPort, err = (ports{}).next(); err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: c.HostPort})
	if err != nil {
		return err
	}
	defer listener.Close()
	entrance, err := listener.File()
	if err != nil {
		return err
	}
	defer entrance.Close()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	c.Owner = 0 // It cannot be seen from inside.
	encoded, err := json.Marshal(c)
	if err != nil {
		return err
	}

	cmd := exec.CommandContext(ctx, c.nodeFile("isolate.sh"), self, "supervise")
	cmd.Env = append(os.Environ(), "PLANE="+string(c.Dir), "RUN="+c.Dir.run(), "LOGS="+c.Dir.logs(), "PROGRAMS="+c.NodePrograms.Dir, "CGROUPS="+c.Dir.cgroupList())
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(encoded), os.Stdout, os.Stderr
	cmd.ExtraFiles = []*os.File{progress, nil, entrance}
	cmd.SysProcAttr = process.EndWithParent()
	if err := cmd.Start(); err != nil {
		return err
	}
	err = errors.Join(os.WriteFile(c.Dir.isolatedPID(), []byte(strconv.Itoa(cmd.Process.Pid)), 0o600), cmd.Wait())
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// createCgroups lists them before it makes them, so that none is forgotten.
func (d Dir) createCgroups() error {
	memberships, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return err
	}
	dirs, err := cgroup.Parents(cgroup.Root, string(memberships))
	if err != nil {
		return err
	}
	name := "kubemirage-" + rand.Text()[:10]
	for i := range dirs {
		dirs[i] = filepath.Join(dirs[i], name)
	}
	if err := os.WriteFile(d.cgroupList(), []byte(strings.Join(dirs, "\n")+"\n"), 0o600); err != nil {
		return err
	}
	for _, dir := range dirs {
		if err := cgroup.Create(dir); err != nil {
			return err
		}
	}
	return nil
}

// removeCgroups returns once every process of the node has ended.
func (d Dir) removeCgroups() error {
	list, err := os.ReadFile(d.cgroupList())
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	errs := []error{err}
	for line := range strings.Lines(string(list)) {
		// A line without its end was half written, and may name a parent.
		if dir, whole := strings.CutSuffix(line, "\n"); whole {
			errs = append(errs, cgroup.Remove(dir))
		}
	}
	return errors.Join(errs...)
}

// forwardFromHost passes connections to the host's port on to the same port in the node's network.
func (s *supervisor) forwardFromHost() error {
	entrance := os.NewFile(entranceDescriptor, "entrance")
	defer entrance.Close()
	listener, err := net.FileListener(entrance)
	if err != nil {
		return err
	}
	go func() {
		for {
			outside, err := listener.Accept()
			if err != nil {
				log.Printf("accepting from the host: %v", err)
				return
			}
			go relay(outside, loopback(s.HostPort))
		}
	}()
	return nil
}

// relay copies both ways until either end closes or fails. The client sees a closed connection in both cases.
func relay(outside net.Conn, address string) {
	defer outside.Close()
	inside, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer inside.Close()
		_, _ = io.Copy(inside, outside)
	}()
	_, _ = io.Copy(outside, inside)
}

// OnNode prepares a command that sees the files, network and processes of the node in dir.
func OnNode(ctx context.Context, dir Dir, command []string) (*exec.Cmd, error) {
	if _, err := Send(ctx, dir, Command{Name: "status"}); err != nil {
		return nil, err
	}
	pid, err := os.ReadFile(dir.isolatedPID())
	if err != nil {
		return nil, fmt.Errorf("the plane in %s has no node: %w", dir, err)
	}
	args := []string{"--target", string(pid), "--mount", "--net", "--uts", "--ipc", "--pid=/proc/" + string(pid) + "/ns/pid_for_children", "--"}
	cmd := exec.CommandContext(ctx, "nsenter", append(args, command...)...)
	cmd.Env = append(os.Environ(), "PATH=/run/programs/bin:"+os.Getenv("PATH"), "LD_LIBRARY_PATH=/run/programs/lib")
	return cmd, nil
}
