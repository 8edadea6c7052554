package server

import (
	"fmt"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	auditapi "k8s.io/apiserver/pkg/apis/audit"
	"k8s.io/apiserver/pkg/audit"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/options"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/client-go/rest"

	"github.com/kubemirage/kubemirage/internal/server/limit"
)

// watchDrainPeriod spreads the ends of a stopping replica's watches, so that they do not all reconnect at once.
const watchDrainPeriod = 10 * time.Second

// newAPIServer sets up k8s.io/apiserver to listen, authenticate, authorize, audit and profile, and no more.
func (o *Options) newAPIServer(cluster *rest.Config, requestBytes int64, stopping <-chan struct{}) (*genericapiserver.GenericAPIServer, error) {
	config := genericapiserver.NewConfig(metaCodecs())
	config.EffectiveVersion = compatibility.DefaultBuildEffectiveVersion()
	config.LoopbackClientConfig = &rest.Config{} // must be set; with no token it grants nothing
	config.EnableIndex, config.EnableProfiling = false, false
	config.EnableDiscovery = false // the router's job

	config.ShutdownDelayDuration = o.ShutdownDelay
	config.ShutdownWatchTerminationGracePeriod = watchDrainPeriod

	// A few tenants could fill a cap that all share, and shut out the aggregator's checks.
	config.MaxRequestsInFlight, config.MaxMutatingRequestsInFlight = 0, 0
	config.BuildHandlerChainFunc = func(api http.Handler, c *genericapiserver.Config) http.Handler {
		chain := genericapiserver.DefaultBuildHandlerChain(limit.Filter(api, o.PerUser, requestBytes, c.Serializer), c)
		return withReconnect(withWriteDeadline(chain, c.RequestTimeout+5*time.Second), stopping)
	}

	if err := o.SecureServing.ApplyTo(&config.SecureServing); err != nil {
		return nil, fmt.Errorf("setting up secure serving: %w", err)
	}
	authentication := options.NewDelegatingAuthenticationOptions()
	authentication.RemoteKubeConfigFile = o.Kubeconfig
	if err := authentication.ApplyTo(&config.Authentication, config.SecureServing, nil); err != nil {
		return nil, fmt.Errorf("setting up delegated authentication: %w", err)
	}
	config.Authentication.Authenticator = withFrontProxy(config.Authentication.RequestHeaderConfig, config.Authentication.Authenticator)
	var err error
	if config.Authorization.Authorizer, err = newAuthorizer(cluster); err != nil {
		return nil, fmt.Errorf("setting up delegated authorization: %w", err)
	}
	if err := o.Audit.ApplyTo(config); err != nil {
		return nil, fmt.Errorf("setting up auditing: %w", err)
	}
	if config.AuditPolicyRuleEvaluator != nil {
		config.AuditPolicyRuleEvaluator = withoutBodies{config.AuditPolicyRuleEvaluator}
	}
	api, err := config.Complete(nil).New("kubemirage", genericapiserver.NewEmptyDelegate())
	if err != nil {
		return nil, err
	}
	// This bounds only the wait for connections to close. Requests that are under way are waited for anyway.
	api.ShutdownTimeout = watchDrainPeriod + 2*time.Second
	installProfiling(api.Handler.NonGoRestfulMux)
	return api, nil
}

// metaCodecs write statuses and discovery documents.
func metaCodecs() serializer.CodecFactory {
	scheme, v1 := runtime.NewScheme(), schema.GroupVersion{Version: "v1"}
	metav1.AddToGroupVersion(scheme, v1)
	return serializer.NewCodecFactory(scheme)
}

// withWriteDeadline frees a handler from a client that does not read its response, which the
// request timeout cannot do during a write. A watch or a profile extends the deadline for itself.
func withWriteDeadline(next http.Handler, timeout time.Duration) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(timeout)) // fails only if the connection is gone
		next.ServeHTTP(w, req)
	})
}

// withoutBodies keeps objects, which may be secret, out of the audit log whatever the policy says.
type withoutBodies struct{ policy audit.PolicyRuleEvaluator }

func (w withoutBodies) EvaluatePolicyRule(attributes authorizer.Attributes) audit.RequestAuditConfig {
	config := w.policy.EvaluatePolicyRule(attributes)
	if config.Level.GreaterOrEqual(auditapi.LevelMetadata) {
		config.Level = auditapi.LevelMetadata
	}
	return config
}
