package server

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/apiserver/pkg/server/options"
	authorizationv1 "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
)

const (
	reviewTimeout = 10 * time.Second
	allowCacheTTL = 10 * time.Second
	// Short, so that a new grant soon takes effect.
	denyCacheTTL = time.Second
)

var openPaths = []string{"/healthz", "/livez", "/readyz"}

// newAuthorizer allows what kube-apiserver has authorized already. For the rest it asks the cluster as k8s.io/apiserver's
// authorizer does, but without its cap of 200 reviews a second, with which one caller could hold up all others.
func newAuthorizer(cluster *rest.Config) (authorizer.Authorizer, error) {
	config := rest.CopyConfig(cluster)
	config.Timeout, config.ContentType = reviewTimeout, runtime.ContentTypeProtobuf
	client, err := authorizationv1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	delegate, err := authorizerfactory.DelegatingAuthorizerConfig{
		SubjectAccessReviewClient: client,
		AllowCacheTTL:             allowCacheTTL,
		DenyCacheTTL:              denyCacheTTL,
		WebhookRetryBackoff:       options.DefaultAuthWebhookRetryBackoff(),
	}.New()
	if err != nil {
		return nil, err
	}

	return authorizer.AuthorizerFunc(func(ctx context.Context, request authorizer.Attributes) (authorizer.Decision, string, error) {
		caller := request.GetUser()
		_, isProxied := caller.(proxiedUser)
		switch {
		case isProxied:
			return authorizer.DecisionAllow, "", nil
		case !request.IsResourceRequest() && slices.Contains(openPaths, request.GetPath()):
			return authorizer.DecisionAllow, "", nil
		case caller == nil || caller.GetName() == user.Anonymous:
			// Decided here, so that whoever can reach the port cannot flood the cluster with reviews.
			return authorizer.DecisionDeny, "credentials are required", nil
		case slices.Contains(caller.GetGroups(), user.SystemPrivilegedGroup):
			return authorizer.DecisionAllow, "", nil
		default:
			return delegate.Authorize(ctx, request)
		}
	}), nil
}
