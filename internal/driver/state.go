package driver

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
)

// state is a directory with a file for each volume. The files hold tokens, so it is a tmpfs of its own. Like the
// volumes, it outlasts the driver's Pod and not the node's boot.
type state string

// openState sets no limit, which some namespaces could use up for all. The quota bounds each one's volumes.
func openState(path string) (state, error) {
	return state(path), mountTmpfs(path, 0o700, 0, 0)
}

// close leaves nothing mounted on a node that has no volumes, in case the driver does not come back.
func (s state) close() {
	if entries, err := os.ReadDir(string(s)); err != nil || len(entries) > 0 {
		return
	}
	if err := unmount(string(s)); err != nil {
		slog.Warn("Cannot unmount the driver's state", "err", err)
	}
}

func (s state) file(volumePath string) string {
	return filepath.Join(string(s), fmt.Sprintf("%x.json", sha256.Sum256([]byte(volumePath))))
}

func (s state) put(spec volumeSpec) error {
	if !isTmpfsRoot(string(s)) {
		return fmt.Errorf("%s is no longer a tmpfs, so no token is saved there; restart the driver", s)
	}
	encoded, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	file := s.file(spec.Path)
	if err := os.WriteFile(file+".new", encoded, 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

func (s state) delete(volumePath string) error {
	if err := os.Remove(s.file(volumePath)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// list removes what it cannot read, such as a file that a crash cut short.
func (s state) list() (specs []volumeSpec) {
	entries, err := os.ReadDir(string(s))
	if err != nil {
		slog.Warn("Cannot read the driver's state", "err", err)
	}
	for _, entry := range entries {
		var spec volumeSpec
		file := filepath.Join(string(s), entry.Name())
		encoded, err := os.ReadFile(file)
		if err != nil || json.Unmarshal(encoded, &spec) != nil || file != s.file(spec.Path) {
			_ = os.Remove(file) // tried again by the next run
			continue
		}
		specs = append(specs, spec)
	}
	return specs
}
