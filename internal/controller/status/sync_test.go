package status

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"

	"github.com/kubemirage/kubemirage/internal/engine"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

func TestOnlyAConditionThatWasJustWrittenIsPutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		events := record.NewFakeRecorder(10)
		c := New(nil, nil, nil, events)
		defer c.queue.ShutDown()
		stored := &v1alpha1.Projection{ObjectMeta: metav1.ObjectMeta{Namespace: "team"}}
		for _, step := range []struct {
			name         string
			after        time.Duration
			reason, kind string
			virtual      string
			writes       bool
			storedReason string
		}{
			{"the first write", 0, "One", "Secret", "a", true, "One"},
			{"nothing differs", writeInterval, "One", "Secret", "a", false, "One"},
			{"Copied changes", 0, "Two", "Secret", "a", true, "Two"},
			{"Copied changes again at once", 0, "Three", "Secret", "a", false, "Two"},
			{"Ready does not wait for Copied", 0, "Three", "Secret", "b", true, "Two"},
			{"copyKinds waits for nothing", 0, "Three", "ConfigMap", "b", true, "Two"},
			{"Copied is due", writeInterval, "Three", "ConfigMap", "b", true, "Three"},
		} {
			time.Sleep(step.after)
			c.SetCopier(func(_ engine.Key, _ metav1.Object, status v1alpha1.ProjectionStatus) v1alpha1.ProjectionStatus {
				status.CopyKinds = []v1alpha1.CopyKind{{Kind: step.kind}}
				status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionCopied, Status: metav1.ConditionFalse, Reason: step.reason, Message: "why"}}
				return status
			})
			u, next, wrote := &update{Controller: c}, *stored, false
			u.setCopies(stored, &next.Status)
			set(u, v1alpha1.ConditionReady, &next.Status.Virtual, &v1alpha1.VirtualReference{Name: step.virtual})
			require.NoError(t, write(t.Context(), u, stored, &next, func(_ context.Context, p *v1alpha1.Projection, _ metav1.UpdateOptions) (*v1alpha1.Projection, error) {
				stored, wrote = p, true
				return p, nil
			}))
			assert.Equal(t, step.writes, wrote, step.name)
			assert.Equal(t, step.storedReason, stored.Status.Conditions[0].Reason, step.name)
			assert.Equal(t, step.kind, stored.Status.CopyKinds[0].Kind, step.name)
		}
		assert.Equal(t, []string{"Warning One why", "Warning Two why", "Warning Three why"}, drain(events))
	})
}
