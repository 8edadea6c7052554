package driver

import (
	"errors"
	"fmt"
	"log/slog"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubemirage/kubemirage/internal/volume"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

// The reasons of the events that a running Pod gets.
const (
	reasonDenied  = "VolumeDenied"
	reasonStale   = "VolumeStale"
	reasonCurrent = "VolumeCurrent"
)

// refusalPatience is how long a Pod is not told of a refusal that normally passes. The kubelet can take two minutes
// to bring a new token.
const refusalPatience = 3 * time.Minute

// mounted is one volume of one Pod. Once it has joined a follower, that one's lock guards it.
type mounted struct {
	volumeSpec
	directory *volume.Directory
	quota     *quota
	// cause is empty while the volume is not counted in the metrics.
	cause cause
	// since is when cause last changed.
	since time.Time
	// warned is the last warning that the Pod got, or empty if it has been told since that all is well.
	warned string
}

func openVolume(spec volumeSpec, limits *quota, isInUse bool) (*mounted, error) {
	if err := limits.add(&spec, isInUse); err != nil {
		return nil, err
	}
	directory, err := volume.Open(spec.Path, spec.Attributes.Mode)
	if err != nil {
		limits.remove(&spec)
		return nil, err
	}
	if spec.Group != nil {
		directory.GiveToGroup(*spec.Group)
	}
	return &mounted{volumeSpec: spec, directory: directory, quota: limits}, nil
}

func (m *mounted) close() {
	m.directory.Close()
	m.quota.remove(&m.volumeSpec)
}

func (s *volumeSpec) reading() reading { return reading{s.Pod.Namespace, s.Attributes.Object, s.Token} }

func (s *volumeSpec) logger() *slog.Logger {
	return slog.With("pod", s.Pod.Namespace+"/"+s.Pod.Name, "object", s.Attributes.MountName())
}

// write leaves the files as they are if the content does not fit the volume.
func (m *mounted) write(c content) (changed bool, err error) {
	if c.err != nil {
		return false, m.notFiles(c.err)
	}
	keys, err := m.Attributes.Select(c.data.Keys())
	if err != nil {
		return false, &problem{invalid, err.Error()}
	}
	files, err := c.data.Files(keys)
	if err != nil {
		return false, m.notFiles(err)
	}
	size := sizeOf(files)
	if size > maxFileBytes {
		return false, m.notFiles(fmt.Errorf("they would take more than %d MiB, at a page of memory or more for each", maxFileBytes>>20))
	}
	changed, err = m.directory.WriteIf(files, func() error { return m.quota.reserve(&m.volumeSpec, size) })
	switch {
	case err == nil:
		m.quota.confirm(&m.volumeSpec, size)
	case errors.Is(err, volume.ErrKey):
		err = m.notFiles(err)
	case causeOf(err) == unwritable:
		// The whole error has a file's path, and so a key.
		err = fmt.Errorf("the files of %s cannot be written: %s", m.Attributes.Object, systemReason(err))
	}
	return changed, err
}

// notFiles quotes no key of a VirtualGroup's kind, whose fields may be secret.
func (m *mounted) notFiles(err error) error {
	if ofKey, ok := errors.AsType[*volume.KeyError](err); ok && m.Attributes.Kind.Group != virtual.GroupName {
		err = fmt.Errorf("one of its keys: %w", ofKey.Err)
	}
	return &problem{invalid, fmt.Sprintf("%s cannot be made into files: %v; change its data, or list less of it in the volume's keys", m.Attributes.Object, err)}
}

func systemReason(err error) string {
	if number, ok := errors.AsType[syscall.Errno](err); ok {
		return number.Error()
	}
	return "something else has written to the volume"
}

// notice is an event for a Pod.
type notice struct {
	eventType, reason, message string
}

// noticeOf says what to tell a Pod whose last warning was warned, if anything, when err's cause has lasted so long.
// An outage is not told: it would be the same for every Pod, and kube-apiserver may be down too.
func noticeOf(object fmt.Stringer, err error, lasted time.Duration, warned string) (notice, bool) {
	switch causeOf(err) {
	case none:
		return notice{corev1.EventTypeNormal, reasonCurrent, fmt.Sprintf("The volume of %s is current again", object)}, warned != ""
	case unreachable:
		return notice{}, false
	case badToken, throttled:
		if lasted < refusalPatience {
			return notice{}, false
		}
	case denied:
		message := fmt.Sprintf("The volume of %s keeps its files and gets no more updates: %v", object, err)
		return notice{corev1.EventTypeWarning, reasonDenied, message}, message != warned
	}
	message := fmt.Sprintf("The volume of %s keeps its last files: %v", object, err)
	return notice{corev1.EventTypeWarning, reasonStale, message}, message != warned
}
