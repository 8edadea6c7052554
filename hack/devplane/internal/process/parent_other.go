//go:build !linux

package process

import "syscall"

// EndWithParent has no equivalent outside Linux.
func EndWithParent() *syscall.SysProcAttr { return nil }
