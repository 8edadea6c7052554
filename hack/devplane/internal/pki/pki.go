// Package pki makes the control plane's own certificates. kubemirage's come from cert-manager.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"
)

// Pair is a certificate and its key, in memory and in files.
type Pair struct {
	CertFile, KeyFile string
	TLS               tls.Certificate
}

// NewAuthority writes a self-signed authority to dir/name.crt and dir/name.key.
func NewAuthority(dir, name string) (Pair, error) {
	return write(filepath.Join(dir, name), nil, &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	})
}

// Issue writes, beside the authority p, a certificate that is good for a client and for a server on loopback.
// It is also good for the first Service address, at which Pods reach kube-apiserver.
func (p Pair) Issue(name string, groups ...string) (Pair, error) {
	return write(filepath.Join(filepath.Dir(p.CertFile), name), &p.TLS, &x509.Certificate{
		Subject:     pkix.Name{CommonName: name, Organization: groups},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv4(10, 96, 0, 1)},
	})
}

// Pool trusts the authority p alone.
func (p Pair) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(p.TLS.Leaf)
	return pool
}

func write(path string, authority *tls.Certificate, template *x509.Certificate) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, err
	}
	if authority == nil {
		authority = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-time.Hour)
	template.NotAfter = time.Now().AddDate(1, 0, 0)
	certDER, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, key.Public(), authority.PrivateKey)
	if err != nil {
		return Pair{}, err
	}
	keyDER, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return Pair{}, err
	}
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER})
	pair := Pair{CertFile: path + ".crt", KeyFile: path + ".key"}
	if pair.TLS, err = tls.X509KeyPair(certPEM, keyPEM); err != nil {
		return Pair{}, err
	}
	return pair, errors.Join(os.WriteFile(pair.CertFile, certPEM, 0o600), os.WriteFile(pair.KeyFile, keyPEM, 0o600))
}
