// Package volume writes a set of files so that they all change in one step, in the kubelet's layout:
//
//	app.yaml -> ..data/app.yaml
//	..data -> ..mirage-123
//	..mirage-123/app.yaml
//
// Programs that follow a ConfigMap volume by watching ..data therefore follow this one.
package volume

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	dataLink = "..data"
	// ownPrefix begins the name of everything else that is ours to delete.
	ownPrefix = "..mirage-"
	// retention is how long a generation stays after it was replaced, for a reader that has just followed ..data.
	retention = time.Second
)

// ErrForeign means that a name is taken by something that this package did not write.
var ErrForeign = errors.New("was not written by kubectl mirage mount, and is left alone; move it, or use another directory")

// ErrKey means that a key is no name for a file.
var ErrKey = errors.New("it cannot name a file, which takes letters, digits, -, _ and . and does not begin with two dots")

// Directory is held by one writer at a time. Files in it that are not ours stay as they are.
type Directory struct {
	path   string
	mode   fs.FileMode
	handle *os.File
	// group is nil to leave the files' group to the system.
	group *int

	retention time.Duration
	// retired has the names of the generations that a timer will remove, and removals counts those timers.
	retired  sync.Map
	removals sync.WaitGroup
}

// Open creates the directory if need be. Files will have the given permissions.
func Open(path string, mode fs.FileMode) (*Directory, error) {
	if err := os.MkdirAll(path, 0o755); err != nil {
		return nil, err
	}
	handle, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	d := &Directory{path: path, mode: mode, handle: handle, retention: retention}
	if isLockedByOther(handle) {
		err = fmt.Errorf("another kubectl mirage mount is writing to %s", path)
	} else {
		_, err = d.generation()
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// GiveToGroup makes the files of later generations belong to a group, which may read them.
func (d *Directory) GiveToGroup(id int) { d.group, d.mode = &id, d.mode|0o040 }

// Close lets another writer have the directory, once the replaced generations are gone. The files stay.
func (d *Directory) Close() {
	d.removals.Wait()
	_ = d.handle.Close()
}

// IsWritten reports whether a Write has ever succeeded in a directory.
func IsWritten(path string) bool {
	generation, _ := (&Directory{path: path}).generation()
	return generation != ""
}

func (d *Directory) String() string { return d.path }

func (d *Directory) join(names ...string) string {
	return filepath.Join(d.path, filepath.Join(names...))
}

// Write makes the directory hold these files, and reports whether a reader can see a change.
// It also finishes what an interrupted Write left undone.
func (d *Directory) Write(files map[string][]byte) (changed bool, err error) {
	return d.WriteIf(files, func() error { return nil })
}

// WriteIf is Write, but asks admit before it takes room for a new generation.
func (d *Directory) WriteIf(files map[string][]byte, admit func() error) (changed bool, err error) {
	generation, err := d.generation()
	if err != nil {
		return false, err
	}
	unlinked, err := d.unlinked(files)
	if err != nil {
		return false, err
	}
	if generation == "" || !d.holds(generation, files) {
		if err := admit(); err != nil {
			return false, err
		}
		replaced := generation
		if generation, err = d.replace(files); err != nil {
			return false, err
		}
		d.retire(replaced)
		changed = true
	}
	for _, name := range unlinked {
		if err := os.Symlink(filepath.Join(dataLink, name), d.join(name)); err != nil {
			return changed, err
		}
		changed = true
	}
	return changed, d.removeStale(generation, files)
}

// generation names the directory that holds the present files. It is empty before the first write.
func (d *Directory) generation() (string, error) {
	if _, err := os.Lstat(d.join(dataLink)); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	name, _ := os.Readlink(d.join(dataLink))
	if !strings.HasPrefix(name, ownPrefix) || name != filepath.Base(name) {
		return "", fmt.Errorf("%s %w", d.join(dataLink), ErrForeign)
	}
	return name, nil
}

// unlinked checks that each name can be used, and returns those that have no link yet.
func (d *Directory) unlinked(files map[string][]byte) ([]string, error) {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if len(validation.IsConfigMapKey(name)) > 0 || !filepath.IsLocal(name) {
			return nil, &KeyError{name, ErrKey}
		}
		switch _, err := os.Lstat(d.join(name)); {
		case errors.Is(err, fs.ErrNotExist):
			names = append(names, name)
		case err != nil:
			return nil, err
		case !d.isOwnLink(name):
			return nil, fmt.Errorf("%s %w", d.join(name), ErrForeign)
		}
	}
	return names, nil
}

func (d *Directory) isOwnLink(name string) bool {
	target, err := os.Readlink(d.join(name))
	return err == nil && target == filepath.Join(dataLink, name)
}

func (d *Directory) holds(generation string, files map[string][]byte) bool {
	entries, err := os.ReadDir(d.join(generation))
	if err != nil || len(entries) != len(files) {
		return false
	}
	for name, wanted := range files {
		info, err := os.Lstat(d.join(generation, name))
		if err != nil || !info.Mode().IsRegular() || info.Size() != int64(len(wanted)) || !d.hasMode(info) {
			return false
		}
		if content, err := os.ReadFile(d.join(generation, name)); err != nil || !bytes.Equal(content, wanted) {
			return false
		}
	}
	return true
}

// replace writes a new generation, and points ..data at it.
func (d *Directory) replace(files map[string][]byte) (generation string, err error) {
	path, err := os.MkdirTemp(d.path, ownPrefix)
	if err != nil {
		return "", err
	}
	link := path + ".link"
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(path), os.RemoveAll(link))
		}
	}()
	for name, content := range files {
		if err := d.writeFile(filepath.Join(path, name), content); err != nil {
			return "", err
		}
	}
	// This comes after the files, since it also clears the setgid bit by which files inherit a Pod's fsGroup.
	if err := os.Chmod(path, 0o755); err != nil {
		return "", err
	}
	if err := os.Symlink(filepath.Base(path), link); err != nil {
		return "", err
	}
	if runtime.GOOS == "windows" { // It cannot rename over a link to a directory.
		if err := os.Remove(d.join(dataLink)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return filepath.Base(path), os.Rename(link, d.join(dataLink))
}

// retire removes a generation after the retention. If that fails, the next Write tries again and reports it.
func (d *Directory) retire(generation string) {
	if generation == "" {
		return
	}
	d.retired.Store(generation, true)
	d.removals.Add(1)
	time.AfterFunc(d.retention, func() {
		defer d.removals.Done()
		_ = os.RemoveAll(d.join(generation))
		d.retired.Delete(generation)
	})
}

func (d *Directory) writeFile(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if d.group != nil {
		err = errors.Join(err, file.Chown(-1, *d.group))
	}
	return errors.Join(err, file.Chmod(d.mode), file.Sync(), file.Close())
}

// removeStale deletes what an earlier writer left behind, and the links of keys that are gone.
func (d *Directory) removeStale(generation string, files map[string][]byte) error {
	entries, err := os.ReadDir(d.path)
	for _, entry := range entries {
		name := entry.Name()
		_, wanted := files[name]
		_, isRetired := d.retired.Load(name)
		if strings.HasPrefix(name, ownPrefix) && name != generation && !isRetired || !wanted && d.isOwnLink(name) {
			err = errors.Join(err, os.RemoveAll(d.join(name)))
		}
	}
	return err
}
