package registry

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// shutdowns has a context for each server's shutdown signal. That is a channel, for which every watch would
// otherwise need a second goroutine.
var shutdowns sync.Map

// afterShutdown calls f once the server of a request begins to end its watches, unless stop is called first.
func afterShutdown(ctx context.Context, f func()) (stop func() bool) {
	signal := request.ServerShutdownSignalFrom(ctx)
	if signal == nil {
		return func() bool { return true }
	}
	closing := signal.ShuttingDown()
	shutdown, cancel := context.WithCancel(context.Background())
	if known, loaded := shutdowns.LoadOrStore(closing, shutdown); loaded {
		cancel()
		shutdown, _ = known.(context.Context)
	} else {
		context.AfterFunc(wait.ContextForChannel(closing), cancel)
	}
	return context.AfterFunc(shutdown, f)
}
