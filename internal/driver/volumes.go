package driver

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"sync"

	"github.com/kubemirage/kubemirage/internal/volume"
)

// A change needs room for the old files and the new, so the present ones may take half of a volume. Each takes at
// least a page, and so the inodes are enough for the files and links of both.
const (
	volumeBytes  = 64 << 20
	maxFileBytes = volumeBytes / 2
	volumeInodes = 33 << 10
)

// volumes mounts and unmounts.
type volumes struct {
	*followers
	saved state
	quota *quota
	// busy has the paths that a call is working on. The kubelet sends a second only after it gave up on the first.
	busy sync.Map
}

var errBusy = errors.New("an earlier request for this volume is still running")

// hasFiles reports whether a volume is mounted and filled, so that a Pod may be using it.
func hasFiles(path string) bool { return isTmpfsRoot(path) && volume.IsWritten(path) }

// publish mounts a volume and fills it, or gives one that is followed already a new token.
func (v *volumes) publish(ctx context.Context, spec volumeSpec) error {
	if _, isBusy := v.busy.LoadOrStore(spec.Path, true); isBusy {
		return errBusy
	}
	defer v.busy.Delete(spec.Path)

	if renewed, isFollowed := v.renew(spec.Path, spec.Token); isFollowed {
		if isTmpfsRoot(spec.Path) {
			return v.saved.put(renewed)
		}
		v.remove(spec.Path) // someone else has unmounted it
	}
	wasInUse := hasFiles(spec.Path)
	if err := mountTmpfs(spec.Path, 0o755, volumeBytes, volumeInodes); err != nil {
		return err
	}
	err := v.start(ctx, spec, wasInUse)
	if err != nil && !wasInUse {
		return errors.Join(err, unmount(spec.Path))
	}
	return err
}

// start reads the object with the Pod's own token, and only then lets the volume share a watch.
func (v *volumes) start(ctx context.Context, spec volumeSpec, wasInUse bool) error {
	m, err := openVolume(spec, v.quota, wasInUse)
	if err != nil {
		return err
	}
	var hash string
	err = v.api.get(ctx, m.reading(), func(c content) error {
		hash = c.hash
		_, err := m.write(c)
		return err
	})
	// An account that no definition lists cannot tell an absent object from a forbidden one.
	if cause := causeOf(err); spec.Attributes.Optional && (cause == notServed || cause == denied) {
		m.Unshared, err = cause == denied, nil
		if !wasInUse {
			_, err = m.directory.Write(nil)
		}
	}
	if err == nil {
		err = v.saved.put(m.volumeSpec)
	}
	if err != nil {
		m.close()
		return err
	}
	m.logger().Info("Mounted a volume")
	v.add(m, hash)
	return nil
}

func (v *volumes) unpublish(path string) error {
	if _, isBusy := v.busy.LoadOrStore(path, true); isBusy {
		return errBusy
	}
	defer v.busy.Delete(path)

	v.remove(path)
	if err := errors.Join(v.saved.delete(path), unmount(path)); err != nil {
		return err
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// resume follows the volumes of the driver's last run again, without waiting a minute for the kubelet to republish
// them. One that it cannot take over is left to that republish.
func (v *volumes) resume() {
	for _, spec := range v.saved.list() {
		if !hasFiles(spec.Path) {
			_ = v.saved.delete(spec.Path) // tried again by the next run
			continue
		}
		m, err := openVolume(spec, v.quota, true)
		if err != nil {
			slog.Warn("Cannot resume a volume", "path", spec.Path, "err", err)
			continue
		}
		v.add(m, "")
	}
}
