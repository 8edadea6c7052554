package plugin

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// replaceProcess waits for the command, since Windows cannot replace a process.
func replaceProcess(program string, args, environment []string) error {
	command := exec.Command(program, args[1:]...)
	command.Env, command.Stdin, command.Stdout, command.Stderr = environment, os.Stdin, os.Stdout, os.Stderr
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // The console sends Ctrl+C to the command too.
	err := command.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &exitError{code: exit.ExitCode()}
	}
	if err != nil {
		return &exitError{exitCannotRun, err}
	}
	return nil
}

func shellCommand(ctx context.Context, line string) (*exec.Cmd, error) {
	command := exec.CommandContext(ctx, cmp.Or(os.Getenv("ComSpec"), "cmd.exe"))
	// cmd.exe does not undo the quoting that Go gives to arguments.
	command.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /S /C "` + line + `"`}
	return command, command.Err
}
