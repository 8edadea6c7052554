package registry

import (
	"bufio"
	"context"
	"errors"
	"net/http"
	"time"
	"unsafe"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"
)

var errAborted = apierrors.NewTooManyRequests("the response was broken off to free memory", 1)

// ended returns the error for a request whose context has ended.
func ended(ctx context.Context) error {
	if errors.Is(context.Cause(ctx), errAborted) {
		return errAborted
	}
	return apierrors.NewTimeoutError("the request ended before its answer was complete", 1)
}

// response writes the answer to one request. It never compresses: the aggregator asks for that whether its
// client does or not, and it takes longer than all the rest.
type response struct {
	w    http.ResponseWriter
	req  *http.Request
	info *request.RequestInfo

	// ctx is the request's, and also ends with abort. aborted ends only with abort.
	ctx, aborted context.Context
	abort        func()

	buffer *bufio.Writer
	// stall is nil except in a watch.
	stall *stallTimer
	// err is that of the first write that failed. Later writes do nothing.
	err error

	// These are nil until the status is sent.
	setDeadline func(time.Time) error
	ignoreAbort func()
}

// respond runs serve, and tells the client of its error: as a status, or once that is too late by breaking off.
func respond(w http.ResponseWriter, req *http.Request, info *request.RequestInfo, serve func(*response) error) {
	ctx, cancel := context.WithCancelCause(req.Context())
	aborted, markAborted := context.WithCancel(context.Background())
	r := &response{w: w, req: req, info: info, ctx: ctx, aborted: aborted, abort: func() { markAborted(); cancel(errAborted) }}
	defer func() {
		if r.ignoreAbort != nil {
			r.ignoreAbort()
		}
		r.dropBuffer()
		r.abort()
	}()

	err := serve(r)
	if err == nil {
		err = r.drain()
	}
	switch {
	case err == nil:
	case r.setDeadline == nil:
		responsewriters.ErrorNegotiated(err, codecs, schema.GroupVersion{Group: info.APIGroup, Version: info.APIVersion}, w, req)
	case errors.Is(r.breakOff(), http.ErrNotSupported):
		panic(http.ErrAbortHandler)
	}
}

// breakOff ends a blocked write and fails every later one, so that the body gets no proper end.
func (r *response) breakOff() error { return r.setDeadline(time.Unix(1, 0)) }

// begin notes that the status is sent, and from then on lets abort break off the response.
func (r *response) begin(setDeadline func(time.Time) error) {
	r.setDeadline = setDeadline
	done := make(chan struct{})
	stop := context.AfterFunc(r.aborted, func() {
		defer close(done)
		_ = r.breakOff() // if it fails, so does the next write
	})
	// To set a deadline after the handler has returned would crash the process.
	r.ignoreAbort = func() {
		if !stop() {
			<-done
		}
	}
}

// Write sends p with no buffer.
func (r *response) Write(p []byte) (int, error) {
	if r.err == nil && r.aborted.Err() != nil {
		r.err = errAborted
	}
	if r.err != nil {
		return 0, r.err
	}
	if r.setDeadline == nil {
		r.w.WriteHeader(http.StatusOK)
		setDeadline := http.NewResponseController(r.w).SetWriteDeadline
		if r.req.Context().Err() != nil {
			// The timeout filter may have answered and returned, and then no deadline can be set.
			setDeadline = func(time.Time) error { return http.ErrNotSupported }
		}
		r.begin(setDeadline)
	}
	var n int
	r.stall.during(func() { n, r.err = r.w.Write(p) })
	return n, r.err
}

// write sends a piece, through a buffer if one is free.
func (r *response) write(piece string) {
	if r.buffer == nil {
		r.buffer = borrowBuffer(r)
	}
	if r.buffer != nil {
		_, _ = r.buffer.WriteString(piece) // r.err has the error
		return
	}
	for piece != "" && r.err == nil {
		n := min(len(piece), bufferBytes)
		// A conversion would copy the piece for each client. No Writer may change what it is given.
		_, _ = r.Write(unsafe.Slice(unsafe.StringData(piece), n))
		piece = piece[n:]
	}
}

// drain writes what is buffered, and gives the buffer back.
func (r *response) drain() error {
	if r.buffer != nil {
		_ = r.buffer.Flush() // r.err has the error
		r.dropBuffer()
	}
	return r.err
}

func (r *response) dropBuffer() {
	if r.buffer != nil {
		returnBuffer(r.buffer)
		r.buffer = nil
	}
}

// flush sends all that was written on to the client.
func (r *response) flush() error {
	if r.drain() == nil {
		r.stall.during(func() { r.err = http.NewResponseController(r.w).Flush() })
	}
	return r.err
}
