package registry

import (
	"bufio"
	"net"
	"net/http"
	"strconv"
	"time"

	"k8s.io/klog/v2"
	"k8s.io/streaming/pkg/httpstream/wsstream"
)

// writeGrace is how long after a watch's end its client may take to read what was sent.
const writeGrace = 20 * time.Second

// withWriteDeadline frees a watch's handler from a client that never reads again.
// The handler's own timeout cannot: it is not looked at during a write.
func withWriteDeadline(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		lifetime := maxWatchLifetime
		if seconds, err := strconv.ParseInt(req.URL.Query().Get("timeoutSeconds"), 10, 32); err == nil && seconds > 0 {
			lifetime = min(lifetime, time.Duration(seconds)*time.Second)
		}
		deadline := time.Now().Add(lifetime + writeGrace)
		if err := http.NewResponseController(w).SetWriteDeadline(deadline); err != nil {
			klog.FromContext(req.Context()).Error(err, "Cannot set the write deadline of a watch")
		}
		if wsstream.IsWebSocketRequest(req) {
			w = deadlineHijacker{w, deadline}
		}
		next.ServeHTTP(w, req)
	})
}

// deadlineHijacker puts back the deadline that hijacking a connection clears.
type deadlineHijacker struct {
	http.ResponseWriter
	deadline time.Time
}

func (w deadlineHijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	return conn, buffered, conn.SetWriteDeadline(w.deadline)
}
