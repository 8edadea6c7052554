//go:build unix

package volume

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// isLockedByOther tries to lock the directory until its handle is closed. A file system without locks is used without one.
func isLockedByOther(directory *os.File) bool {
	return errors.Is(syscall.Flock(int(directory.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

func (d *Directory) hasMode(file fs.FileInfo) bool { return file.Mode().Perm() == d.mode }
