package driver

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// isTmpfsRoot reports whether a tmpfs is mounted at exactly this path.
func isTmpfsRoot(path string) bool {
	var own, parent unix.Stat_t
	var system unix.Statfs_t
	return unix.Lstat(path, &own) == nil && unix.Stat(filepath.Dir(path), &parent) == nil && own.Dev != parent.Dev &&
		unix.Statfs(path, &system) == nil && system.Type == unix.TMPFS_MAGIC
}

// usedBytes returns the memory that a tmpfs takes, with files that are deleted but open. An inode takes about 1 KiB.
func usedBytes(path string) int64 {
	var system unix.Statfs_t
	if unix.Statfs(path, &system) != nil || system.Type != unix.TMPFS_MAGIC {
		return 0
	}
	return max(int64(system.Blocks-system.Bfree)*int64(os.Getpagesize()), int64(system.Files-system.Ffree)<<10)
}

// mountTmpfs does nothing if one is there already. A limit of 0 is none.
func mountTmpfs(path string, mode fs.FileMode, bytes, inodes int) error {
	if isTmpfsRoot(path) {
		return nil
	}
	if err := os.MkdirAll(path, 0o750); err != nil {
		return err
	}
	const flags = unix.MS_NOSUID | unix.MS_NODEV
	options := fmt.Sprintf("mode=%o,size=%d,nr_inodes=%d", mode, bytes, inodes)
	err := unix.Mount("tmpfs", path, "tmpfs", flags, options+",noswap")
	if errors.Is(err, unix.EINVAL) { // before Linux 6.4
		err = unix.Mount("tmpfs", path, "tmpfs", flags, options)
	}
	if err != nil {
		return fmt.Errorf("mounting a tmpfs at %s: %w", path, err)
	}
	return nil
}

// unmount does nothing unless a tmpfs is there. It does not wait for a program that has a file open.
func unmount(path string) error {
	for isTmpfsRoot(path) {
		if err := unix.Unmount(path, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW); err != nil {
			return fmt.Errorf("unmounting %s: %w", path, err)
		}
	}
	return nil
}
