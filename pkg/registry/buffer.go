package registry

import (
	"bufio"
	"io"
	"net/http"
	"sync"

	"k8s.io/streaming/pkg/httpstream/wsstream"
)

// bufferBytes joins many objects into one write. Each write to an HTTP/2 stream costs a hand-over
// between goroutines and a system call, here and again in the aggregator.
const bufferBytes = 128 << 10

var writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, bufferBytes) }}

func getWriter(w io.Writer) *bufio.Writer {
	out, _ := writers.Get().(*bufio.Writer)
	out.Reset(w)
	return out
}

func putWriter(out *bufio.Writer) {
	out.Reset(nil)
	writers.Put(out)
}

// withBurstBuffer joins the events of a watch that come between two flushes.
func withBurstBuffer(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if wsstream.IsWebSocketRequest(req) {
			next.ServeHTTP(w, req)
			return
		}
		burst := &burstWriter{ResponseWriter: w}
		defer burst.drain()
		next.ServeHTTP(burst, req)
	})
}

// burstWriter takes a buffer only after several writes without a flush, so that thousands of quiet watches
// hold none.
type burstWriter struct {
	http.ResponseWriter
	unflushed int
	buffer    *bufio.Writer
	err       error
}

func (w *burstWriter) Write(p []byte) (int, error) {
	const unbuffered = 4
	if w.err != nil {
		return 0, w.err
	}
	w.unflushed++
	if w.unflushed <= unbuffered {
		return w.ResponseWriter.Write(p)
	}
	if w.buffer == nil {
		w.buffer = getWriter(w.ResponseWriter)
	}
	return w.buffer.Write(p)
}

func (w *burstWriter) drain() {
	if w.buffer != nil {
		w.err = w.buffer.Flush()
		putWriter(w.buffer)
	}
	w.buffer, w.unflushed = nil, 0
}

func (w *burstWriter) Flush() {
	w.drain()
	_ = http.NewResponseController(w.ResponseWriter).Flush() // a failure shows in the next write
}
