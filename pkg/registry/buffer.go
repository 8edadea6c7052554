package registry

import (
	"bufio"
	"io"
	"sync"
)

const (
	// bufferBytes joins many objects into one write. Each write to an HTTP/2 stream costs a hand-over
	// between goroutines and a system call, here and again in the aggregator.
	bufferBytes = 128 << 10
	// maxBuffers is for the whole process, since a client that stops reading keeps its buffer.
	maxBuffers = 128
)

var (
	buffers     = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, bufferBytes) }}
	buffersLent = make(chan struct{}, maxBuffers)
)

// borrowBuffer returns nil if all are lent.
func borrowBuffer(w io.Writer) *bufio.Writer {
	select {
	case buffersLent <- struct{}{}:
		buffer, _ := buffers.Get().(*bufio.Writer)
		buffer.Reset(w)
		return buffer
	default:
		return nil
	}
}

func returnBuffer(buffer *bufio.Writer) {
	buffer.Reset(nil)
	buffers.Put(buffer)
	<-buffersLent
}
