//go:build unix

package volume

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// isHeld takes a lock that lasts until the handle is closed. A file system without locks is used without one.
func isHeld(directory *os.File) bool {
	return errors.Is(syscall.Flock(int(directory.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

func (d *Directory) hasMode(file fs.FileInfo) bool { return file.Mode().Perm() == d.mode }
