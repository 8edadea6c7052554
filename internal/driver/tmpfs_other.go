//go:build !linux

package driver

import (
	"errors"
	"io/fs"
)

func isTmpfsRoot(string) bool { return false }

func usedBytes(string) int64 { return 0 }

func mountTmpfs(string, fs.FileMode, int, int) error {
	return errors.New("the driver runs only on Linux")
}

func unmount(string) error { return nil }
