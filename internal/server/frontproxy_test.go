package server

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/authenticatorfactory"
	"k8s.io/apiserver/pkg/authentication/request/headerrequest"
	x509request "k8s.io/apiserver/pkg/authentication/request/x509"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
)

type keyPair struct {
	*x509.Certificate
	key *ecdsa.PrivateKey
}

// issue signs with the new key itself if there is no issuer. Every certificate may sign others.
func issue(t testing.TB, issuer *keyPair, name string, lifetime time.Duration, usages ...x509.ExtKeyUsage) *keyPair {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(lifetime), ExtKeyUsage: usages, IsCA: true, BasicConstraintsValid: true,
	}
	if issuer == nil {
		issuer = &keyPair{template, key}
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, issuer.Certificate, key.Public(), issuer.key)
	require.NoError(t, err)
	certificate, err := x509.ParseCertificate(signed)
	require.NoError(t, err)
	return &keyPair{certificate, key}
}

// proxySettings stands in for the cluster's ConfigMap.
type proxySettings struct {
	dynamiccertificates.CAContentProvider
	roots *x509.CertPool
	names []string
}

func (s *proxySettings) VerifyOptions() (x509.VerifyOptions, bool) {
	options := x509request.DefaultVerifyOptions()
	options.Roots = s.roots
	return options, s.roots != nil
}

func (s *proxySettings) trust(authority *keyPair) {
	s.roots = x509.NewCertPool()
	s.roots.AddCert(authority.Certificate)
}

// authenticators returns k8s.io/apiserver's and ours, for a cluster whose client CA is also the front proxy's.
func (s *proxySettings) authenticators(t testing.TB) (stock, ours authenticator.Request) {
	config := &authenticatorfactory.RequestHeaderConfig{
		UsernameHeaders:     headerrequest.StaticStringSlice{"X-Remote-User"},
		UIDHeaders:          headerrequest.StaticStringSlice{},
		GroupHeaders:        headerrequest.StaticStringSlice{"X-Remote-Group"},
		ExtraHeaderPrefixes: headerrequest.StaticStringSlice{},
		CAContentProvider:   s,
		AllowedClientNames:  headerrequest.StringSliceProviderFunc(func() []string { return s.names }),
	}
	stock, _, err := authenticatorfactory.DelegatingAuthenticatorConfig{RequestHeaderConfig: config, ClientCertificateCAContentProvider: s}.New()
	require.NoError(t, err)
	return stock, withFrontProxy(config, stock)
}

// identify returns nil for a request that is refused.
func identify(by authenticator.Request, claimed string, chain ...*keyPair) user.Info {
	req := httptest.NewRequest(http.MethodGet, "/apis/a/v1/things", nil)
	req.Header.Set("X-Remote-User", claimed)
	req.Header.Set("X-Remote-Group", user.SystemPrivilegedGroup)
	req.TLS = &tls.ConnectionState{}
	for _, pair := range chain {
		req.TLS.PeerCertificates = append(req.TLS.PeerCertificates, pair.Certificate)
	}
	response, ok, _ := by.AuthenticateRequest(req)
	if !ok {
		return nil
	}
	return response.User
}

func TestFrontProxyIsWhoeverTheStockAuthenticatorBelieves(t *testing.T) {
	authority := issue(t, nil, "authority", time.Hour)
	intermediate := issue(t, authority, "intermediate", time.Hour)
	proxy, alice := issue(t, authority, "proxy", time.Hour), issue(t, authority, "alice", time.Hour)
	onlyProxy := []string{"proxy"}
	for name, c := range map[string]struct {
		names     []string
		claimed   string
		chain     []*keyPair
		isProxied bool
	}{
		"the proxy":                {onlyProxy, "bob", []*keyPair{proxy}, true},
		"through an intermediate":  {onlyProxy, "bob", []*keyPair{issue(t, intermediate, "proxy", time.Hour), intermediate}, true},
		"a user":                   {onlyProxy, "bob", []*keyPair{alice}, false},
		"a user who appends it":    {onlyProxy, "bob", []*keyPair{alice, proxy}, false},
		"self-signed":              {onlyProxy, "bob", []*keyPair{issue(t, nil, "proxy", time.Hour), authority}, false},
		"expired":                  {onlyProxy, "bob", []*keyPair{issue(t, authority, "proxy", -time.Hour)}, false},
		"a server's certificate":   {onlyProxy, "bob", []*keyPair{issue(t, authority, "proxy", time.Hour, x509.ExtKeyUsageServerAuth)}, false},
		"no certificate":           {nil, "bob", nil, false},
		"no names, and no claim":   {nil, "", []*keyPair{alice}, false},
		"no names, and any holder": {nil, "bob", []*keyPair{alice}, true},
	} {
		settings := &proxySettings{names: c.names}
		settings.trust(authority)
		stock, ours := settings.authenticators(t)
		want, got := identify(stock, c.claimed, c.chain...), identify(ours, c.claimed, c.chain...)
		marked, isProxied := got.(proxiedUser)
		require.Equal(t, c.isProxied, isProxied, name)
		if isProxied {
			got = marked.Info
			assert.Contains(t, want.GetGroups(), user.SystemPrivilegedGroup, "%s: the mark gives more than the headers could", name)
		}
		assert.Equal(t, want, got, name)
	}
}

func TestOpenConnectionLosesTheProxysTrust(t *testing.T) {
	for name, change := range map[string]func(*testing.T, *proxySettings){
		"another authority": func(t *testing.T, s *proxySettings) { s.trust(issue(t, nil, "another", time.Hour)) },
		"no authority":      func(_ *testing.T, s *proxySettings) { s.roots = nil },
		"other names":       func(_ *testing.T, s *proxySettings) { s.names = []string{"another"} },
		// The clock is synctest's, so no time passes.
		"the authority expires": func(*testing.T, *proxySettings) { <-time.After(2 * time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				authority, settings := issue(t, nil, "authority", time.Hour), &proxySettings{names: []string{"proxy"}}
				settings.trust(authority)
				proxy := issue(t, authority, "proxy", 3*time.Hour)
				_, ours := settings.authenticators(t)
				require.IsType(t, proxiedUser{}, identify(ours, "bob", proxy))
				change(t, settings)
				assert.IsNotType(t, proxiedUser{}, identify(ours, "bob", proxy))
			})
		})
	}
}

func TestOnlyCleanAPIPathsAreAggregated(t *testing.T) {
	for path, want := range map[string]bool{
		"/apis": true, "/apis/": true, "/apis/a/v1/things/": true, "/openapi/v2": true, "/openapi/v3/apis/a/v1": true,
		"/": false, "/apisx": false, "/metrics": false, "/debug/pprof/heap": false,
		"/apis/../metrics": false, "/apis/%2e%2e/metrics": false, "/metrics/../apis": false, "/apis//a": false,
	} {
		assert.Equal(t, want, isAggregated(httptest.NewRequest(http.MethodGet, path, nil)), path)
	}
}
