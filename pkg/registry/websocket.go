package registry

import (
	"context"
	"time"

	"golang.org/x/net/websocket"
)

// overWebSocket sends each event as one message. end is called when the client goes.
func (w *watcher) overWebSocket(ctx context.Context, end func(), deadline time.Time) {
	r := w.r
	websocket.Handler(func(conn *websocket.Conn) {
		defer conn.Close()
		if conn.SetWriteDeadline(deadline) != nil {
			return
		}
		r.begin(conn.SetWriteDeadline)
		if w.form.isProtobuf() {
			conn.PayloadType = websocket.BinaryFrame
		}
		go func() {
			defer end()
			// Reading answers pings, and notices the close. What the client sends is not kept.
			for ignored := make([]byte, 512); ; {
				if _, err := conn.Read(ignored); err != nil {
					return
				}
			}
		}()
		w.deliver = func(event text, _ bool) error {
			// The library takes a message only whole.
			return holding(ctx, event.size()+len(event.head), func() error {
				r.stall.during(func() { _, r.err = conn.Write(event.join()) })
				return r.err
			})
		}
		w.run(ctx)
	}).ServeHTTP(r.w, r.req)
}
