package plane

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/kubemirage/kubemirage/hack/devplane/internal/pki"
	"github.com/kubemirage/kubemirage/hack/devplane/internal/process"
)

// controllers are those of kube-controller-manager that kubemirage meets. The rest would only cost CPU.
var controllers = []string{
	"clusterrole-aggregation-controller",
	"deployment-controller",
	"garbage-collector-controller",
	"namespace-controller",
	"replicaset-controller",
	"resourcequota-controller",
	"root-ca-certificate-publisher-controller",
	"serviceaccount-controller",
	"validatingadmissionpolicy-status-controller",
}

// auditPolicy records what the server writes, so that a test can show that it wrote nothing.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: None
  resources: [{group: authentication.k8s.io}, {group: authorization.k8s.io}]
- level: Metadata
  userGroups: ["system:serviceaccounts:` + namespace + `"]
  verbs: [create, update, patch, delete, deletecollection]
`

// admissionConfig admits a Pod of a system priority class only where a quota covers it, as GKE does.
const admissionConfig = `apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- name: ResourceQuota
  configuration:
    apiVersion: apiserver.config.k8s.io/v1
    kind: ResourceQuotaConfiguration
    limitedResources:
    - resource: pods
      matchScopes:
      - {scopeName: PriorityClass, operator: In, values: [system-cluster-critical, system-node-critical]}
`

const frontProxyName = "front-proxy-client"

type credentials struct {
	ca, frontProxyCA                            pki.Pair
	serving, admin, frontProxy, serviceAccounts pki.Pair
}

func newCredentials(dir string) (c credentials, err error) {
	if err = os.MkdirAll(dir, 0o700); err != nil {
		return c, err
	}
	if c.ca, err = pki.NewAuthority(dir, "ca"); err != nil {
		return c, err
	}
	if c.frontProxyCA, err = pki.NewAuthority(dir, "front-proxy-ca"); err != nil {
		return c, err
	}
	var errs [4]error
	c.serving, errs[0] = c.ca.Issue("kube-apiserver")
	c.admin, errs[1] = c.ca.Issue("admin", "system:masters")
	c.serviceAccounts, errs[2] = c.ca.Issue("service-accounts")
	c.frontProxy, errs[3] = c.frontProxyCA.Issue(frontProxyName)
	return c, errors.Join(errs[:]...)
}

// cluster is an etcd with its kube-apiserver, and an authority of their own.
type cluster struct {
	// suffix ends the names of its processes and files.
	suffix, kubeconfig  string
	etcdPort, apiPort   int
	credentials         credentials
	api                 apiClient
	etcd, kubeAPIServer *process.Process
}

func (s *supervisor) newCluster(suffix string) *cluster {
	return &cluster{
		suffix: suffix, kubeconfig: s.Dir.Kubeconfig() + suffix,
		etcd: s.newProcess("etcd" + suffix), kubeAPIServer: s.newProcess("kube-apiserver" + suffix),
	}
}

// startCluster brings up etcd and kube-apiserver, and writes the administrator's kubeconfig.
func (s *supervisor) startCluster(ctx context.Context, c *cluster) error {
	var errs [4]error
	var peerPort int
	c.credentials, errs[0] = newCredentials(s.Dir.run("pki" + c.suffix))
	c.etcdPort, errs[1] = s.ports.next()
	peerPort, errs[2] = s.ports.next()
	if c.apiPort == 0 {
		c.apiPort, errs[3] = s.ports.next()
	}
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	c.api = apiClient{url: "https://" + loopback(c.apiPort), http: &http.Client{Transport: newTransport(&tls.Config{
		RootCAs:      c.credentials.ca.Pool(),
		Certificates: []tls.Certificate{c.credentials.admin.TLS},
	})}}

	clientURL, peerURL := "http://"+loopback(c.etcdPort), "http://"+loopback(peerPort)
	err := c.etcd.Start([]string{
		s.Programs.Etcd,
		"--data-dir=" + s.Dir.run("etcd"+c.suffix),
		"--listen-client-urls=" + clientURL,
		"--advertise-client-urls=" + clientURL,
		"--listen-peer-urls=" + peerURL,
		"--initial-advertise-peer-urls=" + peerURL,
		"--initial-cluster=default=" + peerURL,
		"--unsafe-no-fsync",
		// The benchmark writes more than the default of 2 GiB between two compactions.
		"--quota-backend-bytes=" + strconv.FormatInt(8<<30, 10),
		"--log-level=warn",
	})
	if err != nil {
		return err
	}
	etcd := apiClient{url: clientURL, http: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
	if err := s.await(ctx, c.etcd, func(ctx context.Context) error { return etcd.get(ctx, "/health", nil) }); err != nil {
		return err
	}
	if err := os.WriteFile(s.Dir.run("audit-policy.yaml"), []byte(auditPolicy), 0o600); err != nil {
		return err
	}
	if err := os.WriteFile(s.Dir.run("admission.yaml"), []byte(admissionConfig), 0o600); err != nil {
		return err
	}
	if err := s.startKubeAPIServer(ctx, c); err != nil {
		return err
	}

	cert, certErr := os.ReadFile(c.credentials.admin.CertFile)
	key, keyErr := os.ReadFile(c.credentials.admin.KeyFile)
	if err := errors.Join(certErr, keyErr); err != nil {
		return err
	}
	user := map[string]any{"client-certificate-data": cert, "client-key-data": key}
	return writeKubeconfig(c.kubeconfig, c.api.url, c.credentials.ca.CertFile, user)
}

func (s *supervisor) startKubeAPIServer(ctx context.Context, c *cluster) error {
	access := []string{"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--authorization-mode=RBAC"}
	if s.Node {
		access = c.nodeAPIServerFlags()
	}
	err := c.kubeAPIServer.Start(append([]string{
		s.Programs.KubeAPIServer,
		"--etcd-servers=http://" + loopback(c.etcdPort),
		"--secure-port=" + strconv.Itoa(c.apiPort),
		"--tls-cert-file=" + c.credentials.serving.CertFile,
		"--tls-private-key-file=" + c.credentials.serving.KeyFile,
		"--client-ca-file=" + c.credentials.ca.CertFile,
		// Some distributions turn this on, and the shipped RBAC has to be enough there too.
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
		"--admission-control-config-file=" + s.Dir.run("admission.yaml"),
		"--service-cluster-ip-range=10.96.0.0/16",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.credentials.serviceAccounts.CertFile,
		"--service-account-signing-key-file=" + c.credentials.serviceAccounts.KeyFile,
		"--requestheader-client-ca-file=" + c.credentials.frontProxyCA.CertFile,
		"--requestheader-allowed-names=" + frontProxyName,
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--proxy-client-cert-file=" + c.credentials.frontProxy.CertFile,
		"--proxy-client-key-file=" + c.credentials.frontProxy.KeyFile,
		"--audit-policy-file=" + s.Dir.run("audit-policy.yaml"),
		"--audit-log-path=" + s.Dir.log("audit"+c.suffix),
	}, access...))
	if err != nil {
		return err
	}
	return s.await(ctx, c.kubeAPIServer, func(ctx context.Context) error { return c.api.get(ctx, "/readyz", nil) })
}

func (s *supervisor) startControllerManager(ctx context.Context) error {
	enabled := strings.Join(controllers, ",")
	if s.Node {
		enabled = "*"
	}
	err := s.controllerManager.Start([]string{
		s.Programs.ControllerManager,
		"--kubeconfig=" + s.Dir.Kubeconfig(),
		"--controllers=" + enabled,
		"--flex-volume-plugin-dir=" + s.Dir.run("volume-plugins"),
		"--root-ca-file=" + s.credentials.ca.CertFile,
		"--secure-port=0",
		"--leader-elect=false",
		// At the default rate, furnishing thousands of namespaces takes minutes.
		"--kube-api-qps=1000",
		"--kube-api-burst=2000",
	})
	if err != nil {
		return err
	}
	return s.await(ctx, s.controllerManager, func(ctx context.Context) error {
		// admin is the last to fill: it aggregates edit, which aggregates view.
		var admin struct {
			Rules []struct{ Resources []string }
		}
		if err := s.api.get(ctx, "/apis/rbac.authorization.k8s.io/v1/clusterroles/admin", &admin); err != nil {
			return err
		}
		wanted := "virtualconfigmaps"
		if s.Empty || s.Node {
			wanted = "configmaps"
		}
		if !strings.Contains(fmt.Sprint(admin.Rules), wanted) {
			return fmt.Errorf("the role admin does not include %s yet", wanted)
		}
		return s.api.get(ctx, "/api/v1/namespaces/default/serviceaccounts/default", nil)
	})
}

func (s *supervisor) kubectl(ctx context.Context, args ...string) error {
	return s.runClient(ctx, s.Programs.Kubectl, args...)
}

// runClient runs kubectl or helm as the administrator.
func (s *supervisor) runClient(ctx context.Context, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+s.Dir.Kubeconfig(), "KUBECACHEDIR="+s.Dir.run("kubectl"), "KUBERC=off")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w\n%s", filepath.Base(program), strings.Join(args, " "), err, bytes.TrimSpace(output))
	}
	return nil
}
