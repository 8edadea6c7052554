// Package process runs one program in the background, with its output in a log.
package process

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

const tailLines = 20

// Process can be started again after it ends, and is safe for concurrent use.
// Nothing restarts it by itself, since that would hide a crash.
type Process struct {
	Name, Log string

	mu      sync.Mutex
	current *run
}

type run struct {
	cmd    *exec.Cmd
	exited chan struct{}
	asked  bool // to end
}

func (r *run) alive() bool {
	if r == nil {
		return false
	}
	select {
	case <-r.exited:
		return false
	default:
		return true
	}
}

// Start runs the command with env added to the environment, and appends its output to the log.
func (p *Process) Start(command []string, env ...string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current.alive() {
		return fmt.Errorf("%s is already running", p.Name)
	}
	log, err := os.OpenFile(p.Log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	fmt.Fprintln(log, "+", strings.Join(command, " "))

	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = EndWithParent()
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting %s: %w", p.Name, err)
	}
	started := &run{cmd: cmd, exited: make(chan struct{})}
	p.current = started
	go func() {
		_ = cmd.Wait() // Crash reads the outcome from ProcessState.
		close(started.exited)
	}()
	return nil
}

// PID is 0 unless the process runs.
func (p *Process) PID() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.current.alive() {
		return 0
	}
	return p.current.cmd.Process.Pid
}

// Kill ends the process with SIGKILL, and waits for that.
func (p *Process) Kill() {
	if ending := p.signal(syscall.SIGKILL); ending != nil {
		<-ending.exited
	}
}

// Stop sends SIGTERM. It is an error if the process then fails, or outlasts grace and has to be killed.
func (p *Process) Stop(grace time.Duration) error {
	ending := p.signal(syscall.SIGTERM)
	if ending == nil {
		return nil
	}
	select {
	case <-ending.exited:
		if !ending.cmd.ProcessState.Success() {
			return p.Failure(fmt.Errorf("ended with %s after SIGTERM", ending.cmd.ProcessState))
		}
		return nil
	case <-time.After(grace):
		p.Kill()
		return p.Failure(fmt.Errorf("still ran %s after SIGTERM, and was killed", grace))
	}
}

func (p *Process) signal(signal syscall.Signal) *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.current.alive() {
		return nil
	}
	p.current.asked = true
	_ = p.current.cmd.Process.Signal(signal) // It fails only if the process has just ended.
	return p.current
}

// Crash describes an end that nobody asked for, and is nil otherwise.
func (p *Process) Crash() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == nil || p.current.alive() || p.current.asked {
		return nil
	}
	return p.Failure(fmt.Errorf("ended by itself (%s)", p.current.cmd.ProcessState))
}

// Failure adds the process's name and the end of its log to cause.
func (p *Process) Failure(cause error) error {
	content, err := os.ReadFile(p.Log)
	if err != nil {
		return fmt.Errorf("%s: %w (and its log: %w)", p.Name, cause, err)
	}
	lines := strings.Split(strings.TrimSpace(string(content)), "\n")
	lines = lines[max(0, len(lines)-tailLines):]
	return fmt.Errorf("%s: %w\nThe end of %s:\n  %s", p.Name, cause, p.Log, strings.Join(lines, "\n  "))
}
