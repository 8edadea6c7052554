package driver

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync/atomic"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"

	"github.com/kubemirage/kubemirage/internal/model/mount"
	"github.com/kubemirage/kubemirage/internal/version"
)

// registrar introduces the driver to the kubelet, which spares a sidecar.
type registrar struct {
	registration.UnimplementedRegistrationServer
	socket     string
	registered atomic.Bool
}

func (r *registrar) GetInfo(context.Context, *registration.InfoRequest) (*registration.PluginInfo, error) {
	return &registration.PluginInfo{Type: registration.CSIPlugin, Name: mount.DriverName, Endpoint: r.socket, SupportedVersions: []string{"1.0.0"}}, nil
}

func (r *registrar) NotifyRegistrationStatus(_ context.Context, outcome *registration.RegistrationStatus) (*registration.RegistrationStatusResponse, error) {
	r.registered.Store(outcome.PluginRegistered)
	if outcome.PluginRegistered {
		slog.Info("Registered with the kubelet")
	} else {
		slog.Warn("The kubelet could not register the driver, and will try again", "err", outcome.Error)
	}
	return &registration.RegistrationStatusResponse{}, nil
}

func (r *registrar) checkSocket() error {
	_, err := os.Stat(r.socket)
	return err
}

func (r *registrar) checkRegistered() error {
	if !r.registered.Load() {
		return errors.New("the kubelet has not registered the driver; is --kubelet-dir its root directory?")
	}
	return r.checkSocket()
}

type identity struct {
	csi.UnimplementedIdentityServer
}

func (identity) GetPluginInfo(context.Context, *csi.GetPluginInfoRequest) (*csi.GetPluginInfoResponse, error) {
	return &csi.GetPluginInfoResponse{Name: mount.DriverName, VendorVersion: version.Version}, nil
}

func (identity) GetPluginCapabilities(context.Context, *csi.GetPluginCapabilitiesRequest) (*csi.GetPluginCapabilitiesResponse, error) {
	return &csi.GetPluginCapabilitiesResponse{}, nil
}

func (identity) Probe(context.Context, *csi.ProbeRequest) (*csi.ProbeResponse, error) {
	return &csi.ProbeResponse{}, nil
}

// node is CSI's node service.
type node struct {
	csi.UnimplementedNodeServer
	name    string
	podsDir string
	volumes *volumes
}

func (n *node) NodeGetInfo(context.Context, *csi.NodeGetInfoRequest) (*csi.NodeGetInfoResponse, error) {
	return &csi.NodeGetInfoResponse{NodeId: n.name}, nil
}

// NodeGetCapabilities asks for the Pod's fsGroup, which the kubelet itself does not apply to a read-only volume.
func (*node) NodeGetCapabilities(context.Context, *csi.NodeGetCapabilitiesRequest) (*csi.NodeGetCapabilitiesResponse, error) {
	mountGroup := &csi.NodeServiceCapability_RPC{Type: csi.NodeServiceCapability_RPC_VOLUME_MOUNT_GROUP}
	return &csi.NodeGetCapabilitiesResponse{Capabilities: []*csi.NodeServiceCapability{{Type: &csi.NodeServiceCapability_Rpc{Rpc: mountGroup}}}}, nil
}

// NodePublishVolume's error is what the Pod's FailedMount event says. It never fails for a volume that a Pod may
// be using: many kubelets would then delete the directory under the Pod.
func (n *node) NodePublishVolume(ctx context.Context, request *csi.NodePublishVolumeRequest) (*csi.NodePublishVolumeResponse, error) {
	if err := checkTarget(request.TargetPath, n.podsDir); err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	wasInUse := hasFiles(request.TargetPath)
	spec, err := parseRequest(request)
	if err != nil {
		err = &problem{invalid, err.Error()}
	} else {
		err = n.volumes.publish(ctx, spec)
	}
	switch {
	case !wasInUse:
		n.volumes.metrics.countMount(err)
	case err != nil:
		slog.Warn("Cannot renew a volume, which keeps its files", "path", request.TargetPath, forLog(err))
		err = nil
	}
	if err != nil {
		return nil, status.Error(grpcCodes[causeOf(err)], err.Error())
	}
	return &csi.NodePublishVolumeResponse{}, nil
}

func (n *node) NodeUnpublishVolume(_ context.Context, request *csi.NodeUnpublishVolumeRequest) (*csi.NodeUnpublishVolumeResponse, error) {
	// Nothing was mounted at such a path, and an error would keep its Pod from terminating.
	if checkTarget(request.TargetPath, n.podsDir) != nil {
		return &csi.NodeUnpublishVolumeResponse{}, nil
	}
	if err := n.volumes.unpublish(request.TargetPath); err != nil {
		return nil, status.Error(codes.Internal, err.Error())
	}
	return &csi.NodeUnpublishVolumeResponse{}, nil
}

var grpcCodes = map[cause]codes.Code{
	invalid:     codes.InvalidArgument,
	denied:      codes.PermissionDenied,
	notServed:   codes.NotFound,
	unreachable: codes.Unavailable,
	badToken:    codes.Unauthenticated,
	unwritable:  codes.Internal,
	throttled:   codes.Unavailable,
	overLimit:   codes.FailedPrecondition,
}
