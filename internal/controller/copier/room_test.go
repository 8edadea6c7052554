package copier

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/internal/budget"
	"github.com/kubemirage/kubemirage/internal/controller/copier/decision"
	"github.com/kubemirage/kubemirage/internal/engine"
)

func TestAllThatATenantCanLengthenIsChargedAndDropped(t *testing.T) {
	long := strings.Repeat("x", 250_000)
	room := existingRoom(nil)
	for field, lengthen := range map[string]func(*existing){
		"definition's kind": func(o *existing) { o.markedBy.Kind = long },
		"definition's name": func(o *existing) { o.markedBy.Name = long },
		"consent":           func(o *existing) { o.consent = long },
		"deadline":          func(o *existing) { o.heldUntil = decision.Deadline(long) },
		"pending restart":   func(o *existing) { o.restart.Pending = long },
		"history":           func(o *existing) { o.restart.History = long },
		"source":            func(o *existing) { o.origin.Source.Name = long },
		"owner":             func(o *existing) { o.OwnerReferences = []metav1.OwnerReference{{UID: types.UID(long)}} },
		"owners":            func(o *existing) { o.OwnerReferences = make([]metav1.OwnerReference, 3000) },
	} {
		o := &existing{markedBy: engine.Key{Kind: engine.KindClusterProjection, Name: "app"}}
		assert.Zero(t, room.Cost(o))
		lengthen(o)
		assert.Greater(t, room.Cost(o), int64(240_000), field)
		stub := room.Stub(o, budget.ErrNoRoom)
		assert.True(t, stub.isStub(), field)
		assert.Less(t, stub.memory(), 100, field)
		assert.Equal(t, !strings.HasPrefix(field, "definition"), stub.isCopy(), field)
	}
}
