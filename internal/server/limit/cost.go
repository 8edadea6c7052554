package limit

import (
	"net/http"

	"k8s.io/apiserver/pkg/endpoints/request"
)

// What a request takes whatever it reads: goroutine stacks, and the state of the filters and of its stream.
// They are measured, as the growth of the live heap and the stacks with hundreds of idle watches or stalled lists.
const (
	// watchBytes is 32 KiB of stack, most of it for the filters, and the rest heap.
	watchBytes = 48 << 10
	// requestBytes is more, since a request with a timeout has a second goroutine.
	requestBytes = 64 << 10
	// connectionBytes is for a request that does not share its connection, as those over HTTP/2 do.
	connectionBytes = 64 << 10
	// selectorFactor is what a byte of a selector can take once it is parsed.
	selectorFactor = 32
	// headerBytes is what a header takes beside its text.
	headerBytes = 64
)

// baseCost is what a request is charged for as long as it lasts.
func baseCost(req *http.Request, info *request.RequestInfo) int {
	cost := requestBytes
	if info.Verb == "watch" {
		cost = watchBytes
	}
	if req.ProtoMajor < 2 {
		cost += connectionBytes
	}
	// The URL is held both as it came and decoded.
	cost += 2*len(req.RequestURI) + selectorFactor*(len(info.LabelSelector)+len(info.FieldSelector))
	for name, values := range req.Header {
		for _, value := range values {
			cost += headerBytes + len(name) + len(value)
		}
	}
	return cost
}
