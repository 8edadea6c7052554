package source

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// Fault says why another cluster cannot be read. Its message is fixed text, since an error
// from the transport can hold a credential.
type Fault struct {
	Reason, Message string
}

func unreachable(cause string) *Fault {
	return &Fault{Reason: v1alpha1.ReasonClusterUnreachable, Message: cause}
}

// probe asks for something that every user who is logged in may read, and no other.
func (e *endpoint) probe(ctx context.Context, timeout time.Duration) *Fault {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "/api", nil)
	if err != nil {
		return networkFault(err)
	}
	response, err := e.RoundTrip(request)
	if err != nil {
		// A connection that is dead but open would fail the next probe too.
		e.dialer.CloseAll()
		return networkFault(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4096)

	switch code := response.StatusCode; code {
	case http.StatusOK, http.StatusTooManyRequests:
		return nil
	case http.StatusUnauthorized, http.StatusForbidden:
		return &Fault{v1alpha1.ReasonCredentialRefused, fmt.Sprintf("the cluster refuses the credential with %d %s; put a valid one in the Secret", code, http.StatusText(code))}
	default:
		return unreachable(fmt.Sprintf("the server answers %d %s for /api; check that it is a healthy kube-apiserver", code, http.StatusText(code)))
	}
}

func networkFault(err error) *Fault {
	if _, is := errors.AsType[*tls.CertificateVerificationError](err); is {
		return unreachable("the server's certificate cannot be verified; check certificate-authority-data and the server's name")
	}
	if _, is := errors.AsType[*net.DNSError](err); is {
		return unreachable("the server's name cannot be resolved")
	}
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return unreachable("the server refuses connections")
	case errors.Is(err, context.DeadlineExceeded):
		return unreachable("the server does not answer")
	}
	return unreachable("the connection to the server fails")
}
