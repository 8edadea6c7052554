package budget

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"
)

// ErrNoRoom is in every refusal. Stored statuses are recognized by its text.
var ErrNoRoom = errors.New("there is no room for it in the server's memory")

// Limits are in bytes.
type Limits struct{ Server, Namespace int64 }

// demand is what the ledger would hold if it granted a request.
type demand struct {
	// namespace is empty for the administrator.
	namespace                   string
	inNamespace, inLarge, inAll int64
	isNew, isLoaded             bool
}

func (l Limits) isLarge(namespace string, bytes int64) bool {
	return namespace != "" && bytes > l.Server/256
}

// fitsNamespace leaves a full namespace some room for changes to what is served.
func (l Limits) fitsNamespace(d demand) bool {
	return d.namespace == "" || d.inNamespace <= l.Namespace || !(d.isNew && d.isLoaded) && d.inNamespace <= l.Namespace+l.Namespace/8
}

// fitsServer stops large namespaces before small ones, and new work before changes to what is served,
// so that whoever fills the ledger leaves room for the others.
func (l Limits) fitsServer(d demand) bool {
	sixteenth, isLarge := l.Server/16, l.isLarge(d.namespace, d.inNamespace)
	switch {
	case d.namespace == "" && !(d.isNew && d.isLoaded):
		return true
	case !d.isLoaded:
		// Whatever was served before must fit, in whichever order it comes.
		return d.inAll <= l.Server && (!isLarge || min(d.inLarge, d.inAll) <= 13*sixteenth)
	case isLarge && d.isNew:
		return d.inAll <= 12*sixteenth
	case isLarge:
		return d.inAll <= 13*sixteenth
	case d.isNew:
		return d.inAll <= 15*sixteenth
	}
	return d.inAll <= l.Server
}

func (l Limits) refusal(d demand) error {
	switch {
	case !l.fitsNamespace(d):
		return fmt.Errorf("%w: the namespace %s may take %s; delete what it does not need, or make that smaller",
			ErrNoRoom, d.namespace, resource.NewQuantity(l.Namespace, resource.BinarySI))
	case !l.fitsServer(d):
		return fmt.Errorf("%w: all namespaces together have filled its budget; ask an administrator to raise the memory limit", ErrNoRoom)
	}
	return nil
}

func (l Limits) fits(d demand) bool { return l.fitsNamespace(d) && l.fitsServer(d) }

func (d demand) plus(inNamespace, inAll int64) demand {
	d.inNamespace, d.inLarge, d.inAll = d.inNamespace+inNamespace, d.inLarge+inAll, d.inAll+inAll
	return d
}
