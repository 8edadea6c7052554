package source

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// parseKubeconfig runs nothing and reads no file. client-go's errors can quote a credential, so none is passed on.
func parseKubeconfig(raw []byte) (*rest.Config, *Fault) {
	config, err := clientcmd.Load(raw)
	if err != nil {
		return nil, invalidKubeconfig("it is not a kubeconfig in YAML or JSON; check it with kubectl config view --kubeconfig FILE")
	}
	// This comes first: client-go's own validation opens the files that a kubeconfig names.
	if fault := refuseFilesAndPrograms(config); fault != nil {
		return nil, fault
	}
	if config.CurrentContext == "" && len(config.Contexts) == 1 {
		config.CurrentContext = slices.Collect(maps.Keys(config.Contexts))[0]
	}
	context := config.Contexts[config.CurrentContext]
	switch {
	case context == nil:
		return nil, invalidKubeconfig("current-context names none of its contexts")
	case config.Clusters[context.Cluster] == nil || config.Clusters[context.Cluster].Server == "":
		return nil, invalidKubeconfig("its current context has no cluster with a server")
	case config.AuthInfos[context.AuthInfo] == nil:
		return nil, invalidKubeconfig("its current context has no user")
	case strings.ContainsFunc(config.AuthInfos[context.AuthInfo].Token, unicode.IsControl):
		return nil, invalidKubeconfig("its token has a line break or another control character")
	}
	restConfig, err := clientcmd.NewNonInteractiveClientConfig(*config, config.CurrentContext, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, invalidKubeconfig("its user or cluster is inconsistent, such as a certificate without its key, two ways to log in, or a malformed proxy-url")
	}
	return restConfig, nil
}

// refuseFilesAndPrograms looks at every entry, used or not, so that a change of context cannot turn one on.
func refuseFilesAndPrograms(config *clientcmdapi.Config) *Fault {
	for _, name := range slices.Sorted(maps.Keys(config.AuthInfos)) {
		switch user := config.AuthInfos[name]; {
		case user.Exec != nil:
			return invalidKubeconfig("a user has exec, and the server runs no program; give a token or a client certificate")
		case user.AuthProvider != nil:
			return invalidKubeconfig("a user has an auth-provider, which is not supported; give a token or a client certificate")
		case user.TokenFile != "":
			return namesFile("tokenFile", "token")
		case user.ClientCertificate != "":
			return namesFile("client-certificate", "client-certificate-data")
		case user.ClientKey != "":
			return namesFile("client-key", "client-key-data")
		}
	}
	for _, cluster := range config.Clusters {
		if cluster.CertificateAuthority != "" {
			return namesFile("certificate-authority", "certificate-authority-data")
		}
	}
	return nil
}

func namesFile(field, inline string) *Fault {
	return invalidKubeconfig(fmt.Sprintf("%s is a file path, and the server reads no file; put the content in %s", field, inline))
}

func invalidKubeconfig(cause string) *Fault {
	return &Fault{Reason: v1alpha1.ReasonInvalidKubeconfig, Message: "the kubeconfig is refused: " + cause}
}
