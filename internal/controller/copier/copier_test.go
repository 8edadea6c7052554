package copier

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubemirage/kubemirage/internal/controller/copier/decision"
	"github.com/kubemirage/kubemirage/internal/controller/copier/work"
	"github.com/kubemirage/kubemirage/internal/engine"
	"github.com/kubemirage/kubemirage/internal/input"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

func TestLanesTakeTurns(t *testing.T) {
	queue := newCopyQueue()
	defer queue.ShutDown()
	for i := range 3 {
		queue.Add(itemFor(engine.Key{Name: "team"}, copyKey{name: fmt.Sprint("rollout-", i)}))
	}
	for i := range 2 {
		name := fmt.Sprint("tenant-", i)
		queue.Add(itemFor(engine.Key{Namespace: "team", Name: name}, copyKey{name: name}))
	}
	var order []string
	for queue.Len() > 0 {
		next, _ := queue.Get()
		order = append(order, next.name)
	}
	assert.Equal(t, []string{"rollout-0", "tenant-0", "rollout-1", "tenant-1", "rollout-2"}, order)
}

func TestRefusalOfASecretQuotesNothing(t *testing.T) {
	secrets := input.Secrets.GroupResource()
	for _, err := range []error{
		apierrors.NewInvalid(input.Secrets.GroupKind(), "app", field.ErrorList{field.Invalid(field.NewPath("data").Key("hunter2"), "hunter2", "hunter2")}),
		apierrors.NewForbidden(secrets, "app", errors.New("a webhook denied hunter2")),
		apierrors.NewForbidden(secrets, "app", errors.New("exceeded quota: hunter2")),
		apierrors.NewBadRequest("hunter2"),
		apierrors.NewInternalError(errors.New("hunter2")),
	} {
		refusal := refusalOf(err, "write", secrets, true)
		require.NotNil(t, refusal, err)
		assert.Equal(t, v1alpha1.ReasonCopyRejected, refusal.Reason)
		assert.NotContains(t, refusal.Message+work.KindOfError(err), "hunter2")
	}
}

func TestPassingErrorsAreNoRefusals(t *testing.T) {
	secrets := input.Secrets.GroupResource()
	terminating := apierrors.NewForbidden(secrets, "app", errors.New("the namespace is being terminated"))
	terminating.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause}}
	for _, err := range []error{
		nil, work.ErrNotYet, errors.New("connection refused"), terminating,
		apierrors.NewConflict(secrets, "app", errors.New("modified")), apierrors.NewTooManyRequests("later", 1), apierrors.NewTimeoutError("late", 1),
	} {
		assert.Nil(t, refusalOf(err, "write", secrets, false), err)
	}
}

func TestTenThousandFailuresMakeOneShortMessage(t *testing.T) {
	p := &plan{}
	p.outcomes.set("fine", outcome{state: copied})
	for i := range 10_000 {
		p.outcomes.set(fmt.Sprintf("team-%05d", i), outcome{state: failed, failure: conflict("number %d", i)})
	}
	assert.Equal(t, conflict("copying fails in 10000 namespaces; in team-00000: number 0"), (&reporter{}).tally(p).failure(p))
}

func TestARefusedRemovalIsReportedAndNotWaitedFor(t *testing.T) {
	p := &plan{key: engine.Key{Name: "app"}}
	p.outcomes.set("team", outcome{state: pending})
	c := &reporter{faults: map[task]fault{{copyKey: copyKey{namespace: "team"}}: {p.key, *rejected("no")}}}
	assert.Equal(t, tally{failing: 1, first: *rejected("no"), firstNamespace: "team"}, c.tally(p))
}

func TestACopyThatIsASecretQuotesNoRefusalWhateverItsSources(t *testing.T) {
	refused, err := outcomeOfWrite(input.Secrets, apierrors.NewBadRequest("it holds hunter2"))
	require.Error(t, err)
	assert.NotContains(t, refused.failure.Message, "hunter2")
}

func TestBadFlagsAreAllNamed(t *testing.T) {
	good := NewOptions()
	good.TenantKinds = []string{"ServiceAccount", "NetworkPolicy.networking.k8s.io"}
	require.NoError(t, good.Validate())
	err := (&Options{Graces: decision.Graces{Copy: -1, Demand: -1}, CopyRate: -1, TenantKinds: []string{"networkpolicies", "apps/Deployment"}}).Validate()
	for _, want := range []string{"--copy-grace", "--demand-grace", "--copy-rate", "--restart-rate", `"networkpolicies"`, `"apps/Deployment"`} {
		assert.ErrorContains(t, err, want)
	}
}
