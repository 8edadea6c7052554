//go:build unix

package plugin

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
)

// replaceProcess replaces this process, so that in a container the command is the one that signals reach.
func replaceProcess(program string, args, environment []string) error {
	err := syscall.Exec(program, args, environment)
	if errors.Is(err, syscall.E2BIG) {
		err = fmt.Errorf("the data is too large for an environment; leave keys out, or use mount: %w", err)
	}
	return &exitError{exitCannotRun, fmt.Errorf("running %s: %w", program, err)}
}

// shellCommand does without a shell if there is none, as in kubemirage's own image, and the line needs none.
func shellCommand(ctx context.Context, line string) (*exec.Cmd, error) {
	for _, shell := range []string{"sh", "/bin/sh"} {
		if path, err := exec.LookPath(shell); err == nil {
			return exec.CommandContext(ctx, path, "-c", line), nil
		}
	}
	return commandWithoutShell(ctx, line)
}

func commandWithoutShell(ctx context.Context, line string) (*exec.Cmd, error) {
	words := strings.Fields(line)
	if len(words) == 0 || strings.ContainsAny(line, "|&;<>()$`\\\"'*\n") {
		return nil, errors.New("there is no shell here, so it must be a program and plain arguments")
	}
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	return command, command.Err
}
