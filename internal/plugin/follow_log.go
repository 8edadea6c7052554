package plugin

import (
	"context"
	"errors"
	"log"
	"net/http"
	"sync/atomic"
)

const retryNotice = "keeping the present files, and trying again"

// errorLog logs an error once however often it repeats, and then the recovery.
type errorLog struct {
	*log.Logger
	last string
}

func (l *errorLog) report(err error) {
	switch {
	case err == nil && l.last != "":
		l.Print("recovered")
		l.last = ""
	case err != nil && err.Error() != l.last:
		l.last = err.Error()
		l.Printf("%s; %s", l.last, retryNotice)
	}
}

// outageLog logs when the cluster goes out of reach and comes back. It sits in the transport
// because client-go turns a broken connection into a watch that ends with no error.
type outageLog struct {
	log    *log.Logger
	next   http.RoundTripper
	isDown atomic.Bool
}

func (l *outageLog) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := l.next.RoundTrip(request)
	switch {
	case errors.Is(request.Context().Err(), context.Canceled):
	case err != nil && !l.isDown.Swap(true):
		l.log.Printf("cannot reach the cluster: %v; %s", err, retryNotice)
	case err == nil && l.isDown.Swap(false):
		l.log.Print("reached the cluster again")
	}
	return response, err
}
