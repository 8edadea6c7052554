package driver

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/container-storage-interface/spec/lib/go/csi"

	"github.com/kubemirage/kubemirage/internal/model/mount"
)

const tokensKey = mount.KubeletPrefix + "serviceAccount.tokens"

// volumeSpec is all that is needed to keep one volume current. It is saved as JSON for the next run of the driver.
type volumeSpec struct {
	Path       string
	Pod        pod
	Attributes mount.Attributes
	// Group is the Pod's fsGroup.
	Group *int
	Token string
	// Unshared is set for an optional volume that started though its own token was denied. It joins no other Pod's watch.
	Unshared bool
}

type pod struct {
	Namespace, Name, UID, ServiceAccount string
}

// checkTarget refuses a path at which the node would not see the driver's mount.
func checkTarget(path, podsDir string) error {
	if path != filepath.Clean(path) || !strings.HasPrefix(path, podsDir+string(filepath.Separator)) {
		return fmt.Errorf("the volume's path %s is not in %s: set the driver's --kubelet-dir to the kubelet's root directory", path, podsDir)
	}
	return nil
}

func parseRequest(request *csi.NodePublishVolumeRequest) (volumeSpec, error) {
	attributes, err := mount.ParseAttributes(request.VolumeContext)
	if err != nil {
		return volumeSpec{}, err
	}
	// A Pod that could write there could also lay links for the privileged driver to follow.
	if !request.Readonly {
		return volumeSpec{}, errors.New("the volume needs readOnly: true, beside its driver")
	}
	fromKubelet := func(name string) string { return request.VolumeContext[mount.KubeletPrefix+name] }
	spec := volumeSpec{
		Path: request.TargetPath, Attributes: attributes,
		Pod: pod{fromKubelet("pod.namespace"), fromKubelet("pod.name"), fromKubelet("pod.uid"), fromKubelet("serviceAccount.name")},
	}
	if fromKubelet("ephemeral") != "true" || spec.Pod.Namespace == "" || spec.Pod.ServiceAccount == "" {
		return volumeSpec{}, errors.New("the kubelet did not say which Pod the volume is for: it must be in the Pod's own volumes, and the CSIDriver needs podInfoOnMount: true")
	}
	if text := request.GetVolumeCapability().GetMount().GetVolumeMountGroup(); text != "" {
		group, err := strconv.Atoi(text)
		if err != nil {
			return volumeSpec{}, fmt.Errorf("the fsGroup %q is not a number", text)
		}
		spec.Group = &group
	}
	spec.Token, err = parseToken(request.Secrets[tokensKey], request.VolumeContext[tokensKey])
	return spec, err
}

// parseToken looks in both places where a kubelet may put the token. The kubelet overwrites only one of them,
// so the other can hold what the Pod's author wrote.
func parseToken(inSecrets, inContext string) (string, error) {
	if inSecrets != "" && inContext != "" {
		return "", fmt.Errorf("%s is the kubelet's to set: remove it from the volume's attributes and its nodePublishSecretRef", tokensKey)
	}
	var byAudience map[string]struct{ Token string }
	// The decoder's error could quote the token.
	if json.Unmarshal([]byte(cmp.Or(inSecrets, inContext)), &byAudience) != nil || byAudience[""].Token == "" {
		return "", errors.New(`the kubelet sent no token of the Pod's: the CSIDriver needs tokenRequests with the audience ""`)
	}
	return byAudience[""].Token, nil
}
