package leader

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// memoryLock is a Lease whose requests can be made to run into the client's timeout.
type memoryLock struct {
	resourcelock.Interface

	mu     sync.Mutex
	record resourcelock.LeaderElectionRecord
	hangs  bool
}

func (*memoryLock) Identity() string   { return "this" }
func (*memoryLock) Describe() string   { return LeaseName }
func (*memoryLock) RecordEvent(string) {}

func (l *memoryLock) request(ctx context.Context, do func()) error {
	l.mu.Lock()
	if !l.hangs {
		defer l.mu.Unlock()
		do()
		return nil
	}
	l.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	<-ctx.Done()
	return ctx.Err()
}

func (l *memoryLock) Get(ctx context.Context) (record *resourcelock.LeaderElectionRecord, raw []byte, err error) {
	err = l.request(ctx, func() { record, raw = new(l.record), []byte(l.record.RenewTime.String()) })
	return record, raw, err
}

func (l *memoryLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.request(ctx, func() { l.record = record })
}

func TestWritersStopBeforeALeaseThatCannotBeRenewedExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lock := &memoryLock{}
		var renewed, stopped time.Time
		require.NoError(t, campaign(t.Context(), lock, func(term context.Context) {
			time.Sleep(time.Minute + time.Millisecond)
			require.NoError(t, lock.request(term, func() { renewed, lock.hangs = lock.record.RenewTime.Time, true }))
			<-term.Done()
			stopped = time.Now()
		}))
		assert.Less(t, stopped.Sub(renewed), LeaseDuration)
	})
}

func TestTheLeaseIsReleasedAfterTheLastWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lock := &memoryLock{}
		holder := func() string {
			record, _, err := lock.Get(t.Context())
			require.NoError(t, err)
			return record.HolderIdentity
		}
		ctx, shutDown := context.WithCancel(t.Context())
		require.NoError(t, campaign(ctx, lock, func(term context.Context) {
			shutDown()
			<-term.Done()
			time.Sleep(time.Minute)
			assert.Equal(t, "this", holder())
		}))
		assert.Empty(t, holder())
	})
}

func TestAnothersLeaseIsNotReleased(t *testing.T) {
	lock := &memoryLock{record: resourcelock.LeaderElectionRecord{HolderIdentity: "other"}}
	release(t.Context(), lock)
	assert.Equal(t, "other", lock.record.HolderIdentity)
}
