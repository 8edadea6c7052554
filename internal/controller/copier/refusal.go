package copier

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

const (
	maxQuoted  = 512
	howToGrant = `install the component artifacts/components/copy, and for another kind than ConfigMap and Secret add a rule to a ClusterRole labelled kubemirage.dev/aggregate-to-server: "true"`
)

func failure(reason string) func(string, ...any) *resolve.Failure {
	return func(format string, args ...any) *resolve.Failure {
		return &resolve.Failure{Reason: reason, Message: fmt.Sprintf(format, args...)}
	}
}

var (
	conflict  = failure(v1alpha1.ReasonCopyConflict)
	forbidden = failure(v1alpha1.ReasonCopyForbidden)
	rejected  = failure(v1alpha1.ReasonCopyRejected)
	overLimit = failure(v1alpha1.ReasonLimitExceeded)
)

// final is a failure that only a change to the object or the definition can fix, so it is not tried again.
type final struct{ *resolve.Failure }

func statusOf(err error) metav1.Status {
	if refusal, isStatus := errors.AsType[*apierrors.StatusError](err); isStatus {
		return refusal.ErrStatus
	}
	return metav1.Status{}
}

// verbsFor lists the verbs that each purpose needs, with the main one first.
var verbsFor = map[string][]string{
	// An apply is authorized as a patch, and as a create if there is no object. An owner reference can need delete.
	"write":   {"patch", "create", "get", "delete"},
	"remove":  {"delete", "patch", "get"},
	"restart": {"patch"},
}

// rightsToGrant are what RBAC asks of a writer who lacks some of the rights that the object grants.
var rightsToGrant = map[schema.GroupResource][]right{
	rbacv1.Resource("roles"):        {{"escalate", rbacv1.Resource("roles")}},
	rbacv1.Resource("rolebindings"): {{"bind", rbacv1.Resource("clusterroles")}, {"bind", rbacv1.Resource("roles")}},
}

// refusalOf turns the answer to a request into a failure, or nil if the error says nothing about the request itself.
// For a secret object it quotes nothing, since validation and webhooks can repeat values.
func refusalOf(err error, purpose string, resource schema.GroupResource, isSecret bool, isDenied func(right) bool) *resolve.Failure {
	if own, isOwn := errors.AsType[*resolve.Failure](err); isOwn {
		return own
	}
	status := statusOf(err)
	switch status.Code {
	case 0, http.StatusUnauthorized, http.StatusConflict, http.StatusTooManyRequests, http.StatusGatewayTimeout:
		return nil
	case http.StatusForbidden:
		if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			return nil
		}
		// A quota's refusal has no status cause, so only its text tells it apart.
		if strings.Contains(status.Message, "is forbidden: exceeded quota: ") {
			return rejected("the namespace's quota allows no more %s; raise it, or delete some", resource)
		}
		// RBAC gives details and no cause. An admission policy gives a cause, and a webhook as a rule no details.
		if status.Details != nil && len(status.Details.Causes) == 0 {
			if failure := missingRight(purpose, resource, isDenied); failure != nil {
				return failure
			}
		}
	}
	if !isSecret {
		return rejected("the cluster refuses to %s it: %s", purpose, quote(status.Message))
	}
	return rejected("the cluster refuses to %s it: %d %s%s; the message is withheld, as it may hold secret data",
		purpose, status.Code, http.StatusText(int(status.Code)), blamedFields(status))
}

// missingRight returns nil if the server has every right that a purpose needs.
func missingRight(purpose string, resource schema.GroupResource, isDenied func(right) bool) *resolve.Failure {
	for _, verb := range verbsFor[purpose] {
		if isDenied(right{verb, resource}) {
			return mayNot(verb, resource)
		}
	}
	if purpose == "write" && slices.ContainsFunc(rightsToGrant[resource], isDenied) {
		return forbidden("the server may not grant what the copy would; give it the verb bind on the role, or escalate on roles, " +
			`in a ClusterRole labelled kubemirage.dev/aggregate-to-server: "true"`)
	}
	return nil
}

func mayNot(verb string, resources ...schema.GroupResource) *resolve.Failure {
	return forbidden("the server may not %s %s; %s", verb, joined(resources), howToGrant)
}

func joined(resources []schema.GroupResource) string {
	names := make([]string, len(resources))
	for i, resource := range resources {
		names[i] = resource.String()
	}
	return strings.Join(names, ", ")
}

func quote(message string) string {
	message = strings.Join(strings.Fields(message), " ")
	if len(message) > maxQuoted {
		return strings.ToValidUTF8(message[:maxQuoted], "") + "..."
	}
	return message
}

// blamedFields names the parts of a Secret that a refusal is about, and nothing below them.
func blamedFields(status metav1.Status) string {
	if status.Details == nil {
		return ""
	}
	parts := slices.DeleteFunc([]string{"data", "type", "metadata"}, func(part string) bool {
		return !slices.ContainsFunc(status.Details.Causes, func(cause metav1.StatusCause) bool { return strings.HasPrefix(cause.Field, part) })
	})
	if len(parts) == 0 {
		return ""
	}
	return " for its " + strings.Join(parts, " and ")
}
