package doctor

import (
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

func TestEachFaultOfTheDriverIsFound(t *testing.T) {
	shipped, err := os.ReadFile("../../../artifacts/components/csi/driver.yaml")
	require.NoError(t, err)
	for _, c := range []struct {
		change func(*State)
		want   string
	}{
		{func(*State) {}, "ok: it is ready on 2 nodes"},
		{func(s *State) { s.Driver = Driver{} }, "ok: it is not installed"},
		{func(s *State) {
			s.Driver = Driver{}
			s.Projections.Value = append(s.Projections.Value, parse[v1alpha1.Projection](t, "{metadata: {namespace: a, name: b}, spec: {mount: {serviceAccounts: [web]}}}"))
		}, "warning: it is not installed, so no Pod can mount the object of Projection a/b\n.*csi.enabled"},
		{func(s *State) { s.Driver.Object.Value = nil }, "fault: the CSIDriver csi.kubemirage.dev is missing"},
		{func(s *State) { s.Driver.DaemonSet.Value = nil }, "fault: the DaemonSet kubemirage-csi-driver is missing"},
		{func(s *State) { s.Driver.DaemonSet = Fetched[*appsv1.DaemonSet]{Err: errors.New("you may not")} }, "could not check: you may not"},
		{func(s *State) { s.Driver.Object.Value.Spec.TokenRequests[0].Audience = "other" }, "fault: the CSIDriver has been changed"},
		{func(s *State) { s.Driver.Object.Value.Spec.RequiresRepublish = nil }, "fault: the CSIDriver has been changed"},
		{func(s *State) { s.Driver.MayNotMount.Value = true }, "fault: service accounts may not get and watch mounts"},
		{func(s *State) { s.Deployment.Value.Spec.Template.Spec.Containers[0].Args = []string{"--copies-only"} }, "fault: the server makes only copies"},
		{func(s *State) { s.Driver.DaemonSet.Value.Status.NumberReady = 0 }, "fault: it is ready on no node\n.*-n csi"},
		{func(s *State) { s.Driver.DaemonSet.Value.Status.NumberReady = 1 }, "warning: it is ready on 1 of 2 nodes"},
		{func(s *State) { s.Driver.Nodes.Value = s.Driver.Nodes.Value[:1] }, "fault: .* the kubelet knows of it on only 1\n.*kubeletDir"},
	} {
		s, node := healthy(t), parse[storagev1.CSINode](t, "spec: {drivers: [{name: csi.kubemirage.dev}]}")
		s.Driver.Object.Value, s.Driver.Nodes.Value = parse[storagev1.CSIDriver](t, string(shipped)), []*storagev1.CSINode{node, node}
		s.Driver.DaemonSet.Value = parse[appsv1.DaemonSet](t, "{metadata: {namespace: csi}, status: {desiredNumberScheduled: 2, numberReady: 2}}")
		c.change(s)
		assert.Regexp(t, "Driver +"+c.want, Text(Examine(s)))
	}
}
