package driver

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubemirage/kubemirage/internal/model/mount"
)

// cause says why a volume is not current. Its text is the value of a metric's label.
type cause string

const (
	none cause = "current"
	// invalid means that the volume's attributes are wrong, or do not fit the object.
	invalid cause = "invalid"
	// denied and notServed are definite answers of the server.
	denied    cause = "denied"
	notServed cause = "not_served"
	// unreachable means that nothing is known.
	unreachable cause = "unreachable"
	badToken    cause = "bad_token"
	unwritable  cause = "unwritable"
	// throttled is a 429, and overLimit a refusal by the quota.
	throttled cause = "throttled"
	overLimit cause = "over_limit"
)

var causes = []cause{none, invalid, denied, notServed, unreachable, badToken, unwritable, throttled, overLimit}

// problem is an error with its cause.
type problem struct {
	cause   cause
	message string
}

func (p *problem) Error() string { return p.message }

// causeOf takes any other error for one of the file system.
func causeOf(err error) cause {
	if err == nil {
		return none
	}
	if p, ok := errors.AsType[*problem](err); ok {
		return p.cause
	}
	return unwritable
}

// forLog gives only the cause, since the log's readers may have no rights in the Pod's namespace. A fault of the
// node is theirs to mend, and is given in full.
func forLog(err error) slog.Attr {
	if cause := causeOf(err); cause != unwritable {
		return slog.String("cause", string(cause))
	}
	return slog.String("cause", err.Error())
}

// refusal tells the server's own answers from those of whatever stands before it. kube-apiserver says 403 while it
// loads its roles, and 404 while the APIService is missing, and neither says anything about the object.
func refusal(status metav1.Status, namespace string, object mount.Object) *problem {
	details := cmp.Or(status.Details, &metav1.StatusDetails{})
	isDenial := func(c metav1.StatusCause) bool { return c.Type == mount.CauseDenied }
	message := cmp.Or(status.Message, http.StatusText(int(status.Code)))
	// A failing definition's message can quote its sources, and an event has more readers than those.
	failing := slices.IndexFunc(details.Causes, func(c metav1.StatusCause) bool { return c.Type == mount.CauseFailing })
	if failing >= 0 {
		message = fmt.Sprintf("%s; kubectl mirage explain %s -n %s says why",
			details.Causes[failing].Message, strings.Replace(object.MountName(), ":", "/", 1), namespace)
	}
	switch {
	case slices.ContainsFunc(details.Causes, isDenial):
		return &problem{denied, message}
	case status.Code == http.StatusNotFound && failing >= 0:
		return &problem{notServed, fmt.Sprintf("%s not found: %s", object, message)}
	case status.Code == http.StatusNotFound && details.Name == object.Name:
		return &problem{notServed, message + "; create or mend its definition"}
	case status.Code == http.StatusUnauthorized:
		return &problem{badToken, "kube-apiserver does not accept the Pod's token; the kubelet will send a new one, unless the Pod or its service account was deleted"}
	case status.Code == http.StatusTooManyRequests:
		// The server's words differ from one try to the next, and each would be a new event.
		return &problem{throttled, "the kubemirage server cannot be asked: it is starting or over a limit, such as --max-watches-per-user"}
	case status.Code == http.StatusForbidden:
		return outage(message + "; the ClusterRoleBinding kubemirage-mount must exist")
	}
	return outage(message)
}

func outage(message string) *problem {
	return &problem{unreachable, "the kubemirage server cannot be asked: " + message + "; kubectl mirage doctor says more"}
}
