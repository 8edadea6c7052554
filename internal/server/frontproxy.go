package server

import (
	"crypto/x509"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/authenticatorfactory"
	"k8s.io/apiserver/pkg/authentication/group"
	"k8s.io/apiserver/pkg/authentication/request/headerrequest"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/utils/lru"
)

// proxyConnections is how many verifications are remembered. Each kube-apiserver keeps a few connections.
const proxyConnections = 256

// proxiedUser is a user whose request kube-apiserver has authorized. The mark is a type, and
// not a group or an extra, so that no header, token or certificate can carry it.
type proxiedUser struct{ user.Info }

// frontProxy authenticates what kube-apiserver proxies, and marks it. It makes the checks of the stock
// request-header authenticator, but verifies a certificate once for a connection and not for each request.
type frontProxy struct {
	config  *authenticatorfactory.RequestHeaderConfig
	headers authenticator.Request
	others  authenticator.Request
	// verified is keyed by the address of a certificate, which the requests of a connection share.
	verified *lru.Cache
}

// verification holds until a certificate of the chain expires, or new authorities replace the pool.
type verification struct {
	roots   *x509.CertPool
	expires time.Time
}

// withFrontProxy leaves every other request to others, whose users get no mark.
func withFrontProxy(config *authenticatorfactory.RequestHeaderConfig, others authenticator.Request) authenticator.Request {
	if config == nil {
		return others
	}
	headers := headerrequest.NewDynamic(config.UsernameHeaders, config.UIDHeaders, config.GroupHeaders, config.ExtraHeaderPrefixes)
	return &frontProxy{config, group.NewAuthenticatedGroupAdder(headers), others, lru.New(proxyConnections)}
}

func (p *frontProxy) AuthenticateRequest(req *http.Request) (*authenticator.Response, bool, error) {
	if req.TLS == nil || !isAggregated(req) || !p.isProxy(req.TLS.PeerCertificates) {
		return p.others.AuthenticateRequest(req)
	}
	response, namesUser, err := p.headers.AuthenticateRequest(req)
	if err != nil || !namesUser {
		return p.others.AuthenticateRequest(req)
	}
	response.User = proxiedUser{response.User}
	return response, true, nil
}

// isAggregated is true for the requests that kube-apiserver sends on. It parses their path and query
// as this server does, so it has authorized the same verb, namespace and name.
func isAggregated(req *http.Request) bool {
	// kube-apiserver removes these once it has acted on them. Here the mark would also allow the impersonation.
	for header := range req.Header {
		if strings.HasPrefix(header, "Impersonate-") {
			return false
		}
	}
	// Nothing on the way resolves ".." or "//", but trust should not depend on that.
	clean := path.Clean(req.URL.Path)
	return clean == strings.TrimSuffix(req.URL.Path, "/") &&
		(clean == "/apis" || strings.HasPrefix(clean, "/apis/") || strings.HasPrefix(clean, "/openapi/"))
}

func (p *frontProxy) isProxy(presented []*x509.Certificate) bool {
	options, hasAuthority := p.config.CAContentProvider.VerifyOptions()
	if !hasAuthority || len(presented) == 0 {
		return false
	}
	leaf := presented[0]
	// As in kube-apiserver, a cluster that lists no names allows any. Refusing the mark there would
	// protect nothing, since the same certificate may name itself a member of system:masters.
	if names := p.config.AllowedClientNames.Value(); len(names) > 0 && !slices.Contains(names, leaf.Subject.CommonName) {
		return false
	}
	cached, _ := p.verified.Get(leaf)
	if known, ok := cached.(verification); ok && known.roots == options.Roots && time.Now().Before(known.expires) {
		return true
	}

	options.Intermediates = x509.NewCertPool()
	for _, intermediate := range presented[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	chains, err := leaf.Verify(options)
	if err != nil {
		return false
	}
	first := slices.MinFunc(chains[0], func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
	p.verified.Add(leaf, verification{options.Roots, first.NotAfter})
	return true
}
