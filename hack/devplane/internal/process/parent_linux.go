package process

import "syscall"

// EndWithParent leaves no orphan even if the supervisor is killed.
func EndWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
