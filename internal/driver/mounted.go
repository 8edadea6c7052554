package driver

import (
	"errors"
	"fmt"
	"log/slog"
	"syscall"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubemirage/kubemirage/internal/volume"
)

// The reasons of the events that a running Pod gets.
const (
	reasonDenied  = "VolumeDenied"
	reasonStale   = "VolumeStale"
	reasonCurrent = "VolumeCurrent"
)

// mounted is one volume of one Pod. Once it has joined a follower, that one's lock guards it.
type mounted struct {
	volumeSpec
	directory *volume.Directory
	// cause is empty while the volume is not counted in the metrics.
	cause cause
	// warned is the last warning that the Pod got, or empty if it has been told since that all is well.
	warned string
}

func openVolume(spec volumeSpec) (*mounted, error) {
	directory, err := volume.Open(spec.Path, spec.Attributes.Mode)
	if err != nil {
		return nil, err
	}
	if spec.Group != nil {
		directory.GiveToGroup(*spec.Group)
	}
	return &mounted{volumeSpec: spec, directory: directory}, nil
}

func (s *volumeSpec) reading() reading { return reading{s.Pod.Namespace, s.Attributes.Object, s.Token} }

func (s *volumeSpec) logger() *slog.Logger {
	return slog.With("pod", s.Pod.Namespace+"/"+s.Pod.Name, "object", s.Attributes.MountName())
}

// write leaves the files as they are if the content does not fit the volume.
func (m *mounted) write(c content) (changed bool, err error) {
	if c.err != nil {
		return false, &problem{invalid, fmt.Sprintf("%s cannot be made into files: %v", m.Attributes.Object, c.err)}
	}
	files, err := m.Attributes.Select(c.files)
	if err != nil {
		return false, &problem{invalid, err.Error()}
	}
	changed, err = m.directory.Write(files)
	switch {
	case errors.Is(err, volume.ErrKey):
		err = &problem{invalid, fmt.Sprintf("%s: %v; rename it, or list the others in the volume's keys", m.Attributes.Object, err)}
	case errors.Is(err, syscall.ENOSPC):
		err = fmt.Errorf("%s does not fit in a volume, which takes %d MiB and %d files and links; list fewer in its keys", m.Attributes.Object, volumeBytes>>20, volumeInodes)
	}
	return changed, err
}

// notice is an event for a Pod.
type notice struct {
	eventType, reason, message string
}

// noticeOf says what to tell a Pod whose last warning was warned, if anything. An outage is not told: it would
// be the same for every Pod, and kube-apiserver may be down too.
func noticeOf(object fmt.Stringer, err error, warned string) (notice, bool) {
	switch cause := causeOf(err); {
	case cause == none:
		return notice{corev1.EventTypeNormal, reasonCurrent, fmt.Sprintf("The volume of %s is current again", object)}, warned != ""
	case cause == unreachable || cause == badToken:
		return notice{}, false
	case cause == denied:
		message := fmt.Sprintf("The volume of %s keeps its files and gets no more updates: %v", object, err)
		return notice{corev1.EventTypeWarning, reasonDenied, message}, message != warned
	}
	message := fmt.Sprintf("The volume of %s keeps its last files: %v", object, err)
	return notice{corev1.EventTypeWarning, reasonStale, message}, message != warned
}
