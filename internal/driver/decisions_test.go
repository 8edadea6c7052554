package driver

import (
	"errors"
	"testing"
	"time"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubemirage/kubemirage/internal/model/mount"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

const tokens = `{"": {"token": "hunter2", "expirationTimestamp": "2030-01-01T00:00:00Z"}}`

var app = mount.Object{Kind: virtual.SchemeGroupVersion.WithKind("VirtualConfigMap").GroupKind(), Name: "app"}

type publishRequest = csi.NodePublishVolumeRequest

func goodRequest() *publishRequest {
	return &publishRequest{
		TargetPath: "/k/pods/1/mount", Readonly: true,
		VolumeCapability: &csi.VolumeCapability{AccessType: &csi.VolumeCapability_Mount{Mount: &csi.VolumeCapability_MountVolume{VolumeMountGroup: "2000"}}},
		VolumeContext: map[string]string{
			"name": "app", tokensKey: tokens, "csi.storage.k8s.io/ephemeral": "true", "csi.storage.k8s.io/serviceAccount.name": "web",
			"csi.storage.k8s.io/pod.namespace": "team", "csi.storage.k8s.io/pod.name": "web-1", "csi.storage.k8s.io/pod.uid": "1",
		},
	}
}

func TestTheTokenIsFoundInEitherPlace(t *testing.T) {
	inSecrets := goodRequest()
	inSecrets.Secrets = map[string]string{tokensKey: tokens}
	delete(inSecrets.VolumeContext, tokensKey)
	for _, request := range []*publishRequest{goodRequest(), inSecrets} {
		spec, err := parseRequest(request)
		require.NoError(t, err)
		assert.Equal(t, volumeSpec{
			Path: "/k/pods/1/mount", Pod: pod{"team", "web-1", "1", "web"}, Group: new(2000), Token: "hunter2",
			Attributes: mount.Attributes{Object: app, Mode: 0o644},
		}, spec)
	}
}

func TestABadRequestNamesTheFixAndNotTheToken(t *testing.T) {
	for want, spoil := range map[string]func(*publishRequest){
		"readOnly: true":           func(r *publishRequest) { r.Readonly = false },
		`unknown attribute "knid"`: func(r *publishRequest) { r.VolumeContext["knid"] = "" },
		"podInfoOnMount":           func(r *publishRequest) { delete(r.VolumeContext, "csi.storage.k8s.io/pod.namespace") },
		"the Pod's own volumes":    func(r *publishRequest) { r.VolumeContext["csi.storage.k8s.io/ephemeral"] = "false" },
		"tokenRequests":            func(r *publishRequest) { delete(r.VolumeContext, tokensKey) },
		"sent no token":            func(r *publishRequest) { r.VolumeContext[tokensKey] = `{"": "hunter2"}` },
		"the kubelet's to set":     func(r *publishRequest) { r.Secrets = map[string]string{tokensKey: tokens} },
	} {
		request := goodRequest()
		spoil(request)
		_, err := parseRequest(request)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestATargetMustBeAmongThePods(t *testing.T) {
	assert.NoError(t, checkTarget("/k/pods/1/mount", "/k/pods"))
	for _, path := range []string{"", "/k/pods", "/k/pods2/1", "/k/pods/../x", "/other/pods/1"} {
		assert.ErrorContains(t, checkTarget(path, "/k/pods"), "--kubelet-dir", path)
	}
}

var (
	denial   = metav1.Status{Code: 403, Message: "no", Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: mount.CauseDenied}}}}
	notFound = metav1.Status{Code: 404, Message: "SourceNotFound", Details: &metav1.StatusDetails{Name: "app"}}
)

func TestOnlyTheServersOwnAnswerIsDefinite(t *testing.T) {
	for _, c := range []struct {
		status metav1.Status
		want   cause
	}{
		{denial, denied},
		{notFound, notServed},
		{metav1.Status{Code: 403, Details: &metav1.StatusDetails{Name: app.MountName()}}, unreachable},
		{metav1.Status{Code: 404}, unreachable},
		{metav1.Status{Code: 404, Details: &metav1.StatusDetails{Name: app.MountName()}}, unreachable},
		{metav1.Status{Code: 401}, badToken},
		{metav1.Status{Code: 429}, throttled},
		{metav1.Status{Code: 503}, unreachable},
	} {
		assert.Equal(t, c.want, refusal(c.status, "team", app).cause, "%+v", c.status)
	}
}

func TestAFailingDefinitionsMessageIsNotPassedOn(t *testing.T) {
	for code, want := range map[int32]cause{404: notServed, 503: unreachable} {
		got := refusal(metav1.Status{Code: code, Message: "Projection app: ParseError: hunter2", Details: &metav1.StatusDetails{
			Name: "app", Causes: []metav1.StatusCause{{Type: mount.CauseFailing, Message: "Projection app: ParseError"}},
		}}, "team", app)
		assert.Equal(t, want, got.cause)
		assert.Contains(t, got.message, "Projection app: ParseError; kubectl mirage explain VirtualConfigMap/app -n team")
		assert.NotContains(t, got.message, "hunter2")
		assert.Equal(t, "cause="+string(want), forLog(got).String())
	}
}

func TestWhatAPodIsTold(t *testing.T) {
	first, _ := noticeOf(app, &problem{denied, "no"}, 0, "")
	for _, c := range []struct {
		err          error
		warned, want string
	}{
		{nil, "", ""},
		{nil, first.message, reasonCurrent},
		{&problem{denied, "no"}, "", reasonDenied},
		{&problem{denied, "no"}, first.message, ""},
		{&problem{notServed, "gone"}, first.message, reasonStale},
		{&problem{invalid, "no key"}, "", reasonStale},
		{errors.New("no space"), "", reasonStale},
		{outage("down"), "", ""},
		{&problem{badToken, "expired"}, first.message, ""},
	} {
		n, isNew := noticeOf(app, c.err, 0, c.warned)
		if assert.Equal(t, c.want != "", isNew, "%+v", c) && isNew {
			assert.Equal(t, c.want, n.reason)
		}
	}
}

func TestPauses(t *testing.T) {
	assert.Equal(t, minPause, nextPause(time.Minute, true, unreachable))
	assert.Equal(t, 2*time.Second, nextPause(time.Second, false, none))
	assert.Equal(t, maxPause, nextPause(time.Minute, false, unreachable))
	assert.Equal(t, maxRefusedPause, nextPause(time.Minute, false, denied))
}
