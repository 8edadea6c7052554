package volume

import (
	"io/fs"
	"os"
)

// Windows has neither locks on directories nor permission bits.

func isLockedByOther(*os.File) bool { return false }

func (*Directory) hasMode(fs.FileInfo) bool { return true }
