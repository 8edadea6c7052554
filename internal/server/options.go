package server

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/server/options"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	cliflag "k8s.io/component-base/cli/flag"

	"github.com/kubemirage/kubemirage/internal/catalog"
	"github.com/kubemirage/kubemirage/internal/compat/translate"
	"github.com/kubemirage/kubemirage/internal/controller/copier"
	"github.com/kubemirage/kubemirage/internal/server/limit"
	"github.com/kubemirage/kubemirage/internal/version"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

// maxVerbosity is the last level at which client-go logs no response bodies, and so no Secrets.
const maxVerbosity = 7

// Options are the server's flags. There is none for authentication or authorization: both come
// from the cluster, and cannot be weakened.
type Options struct {
	Kubeconfig          string
	Namespace           string
	ClusterName         string
	ReferenceAPIService string
	ShutdownDelay       time.Duration
	Verbosity           int
	LoggingFormat       string

	MemoryLimit          resource.QuantityValue
	NamespaceProjections int
	NamespaceBytes       resource.QuantityValue
	PerUser              limit.PerUser

	CopiesOnly  bool
	Copies      copier.Options
	Annotations translate.Options

	SecureServing *options.SecureServingOptions
	Audit         *options.AuditOptions
}

// NewOptions returns the defaults.
func NewOptions() *Options {
	serving := options.NewSecureServingOptions()
	serving.Required = true
	serving.BindPort = 8443
	serving.HTTP2MaxStreamsPerConnection = 1000
	return &Options{
		Namespace:            "kubemirage-system",
		ReferenceAPIService:  catalog.APIServiceName(virtual.SchemeGroupVersion),
		LoggingFormat:        textLogs,
		ShutdownDelay:        5 * time.Second,
		NamespaceProjections: 500,
		NamespaceBytes:       resource.QuantityValue{Quantity: resource.MustParse("64Mi")},
		PerUser:              limit.PerUser{Requests: 100, Watches: 2500},
		Copies:               copier.NewOptions(),
		Annotations:          translate.Options{PushFrom: []string{"*"}},
		SecureServing:        serving,
		Audit:                options.NewAuditOptions(),
	}
}

// Flags binds the options, in sections.
func (o *Options) Flags() (sections cliflag.NamedFlagSets) {
	general := sections.FlagSet("general")
	general.StringVar(&o.Kubeconfig, "kubeconfig", o.Kubeconfig, "The kubeconfig for all that the server asks of the cluster, delegated authentication and authorization included. Default: the Pod's service account.")
	general.StringVar(&o.Namespace, "namespace", o.Namespace, "The server's own namespace, which holds its Lease and its hash key.")
	general.StringVar(&o.ClusterName, "cluster-name", o.ClusterName, "This cluster's name, which the annotation kubemirage.dev/share-clusters of an object in another cluster must match. Without it, no such object is shared with this cluster.")
	general.StringVar(&o.ReferenceAPIService, "reference-apiservice", o.ReferenceAPIService, "The APIService that those of VirtualGroups are cloned from.")
	general.DurationVar(&o.ShutdownDelay, "shutdown-delay-duration", o.ShutdownDelay, "How long the server goes on serving after SIGTERM, while it is taken out of the Service.")
	general.StringVar(&o.LoggingFormat, "logging-format", o.LoggingFormat, "text, with key=value pairs, or json.")
	general.IntVarP(&o.Verbosity, "v", "v", o.Verbosity, fmt.Sprintf("Log verbosity, 0 to %d.", maxVerbosity))

	limits := sections.FlagSet("limits")
	limits.Var(&o.MemoryLimit, "memory-limit", "The memory that the budgets for objects and requests are shares of. 0 means the container's limit or, without one, the machine's memory.")
	limits.IntVar(&o.NamespaceProjections, "max-projections-per-namespace", o.NamespaceProjections, "The most Projections served in one namespace. The newest over the limit fail with LimitExceeded.")
	limits.Var(&o.NamespaceBytes, "max-bytes-per-namespace", "The most bytes in the results of one namespace's Projections. The newest over the limit fail with LimitExceeded.")
	limits.IntVar(&o.PerUser.Requests, "max-requests-per-user", o.PerUser.Requests, "The most gets and lists that one user may have under way on one replica; more get 429. A namespace's service accounts count as one user.")
	limits.IntVar(&o.PerUser.Watches, "max-watches-per-user", o.PerUser.Watches, "The most watches that one user may have open on one replica; more get 429. A namespace's service accounts count as one user.")

	copies := sections.FlagSet("copies")
	copies.BoolVar(&o.CopiesOnly, "copies-only", o.CopiesOnly, "Write copies and statuses, but serve no virtual object and register no APIService. Those of VirtualGroups are removed.")
	o.Copies.AddFlags(copies)
	copies.StringSliceVar(&o.Annotations.Tools, "honor-annotations", o.Annotations.Tools, "The tools whose annotations the server acts on in their place: replicator, reflector. Whoever may annotate an object can then have copies written.")
	copies.StringSliceVar(&o.Annotations.PushFrom, "annotation-push-from", o.Annotations.PushFrom, "Globs of the namespaces whose objects may push copies by an annotation. Empty allows only pulls. Only a namespace that is named in full can push labels that instruct Argo CD or Flux.")
	copies.StringSliceVar(&o.Annotations.ExcludeNamespaces, "annotation-exclude-namespaces", o.Annotations.ExcludeNamespaces, "Globs of the namespaces to which no annotation pushes a copy, and in which reflector's annotations are ignored. Copies that are there already stay as they are.")
	copies.StringSliceVar(&o.Annotations.ReplicatorSkipKinds, "replicator-skip-kinds", o.Annotations.ReplicatorSkipKinds, "The kinds on which kubernetes-replicator's annotations are ignored: ConfigMap, Secret, Role, RoleBinding, ServiceAccount.")

	// The server never makes a certificate of its own, which the aggregator could not verify.
	stock, serving := pflag.NewFlagSet("", pflag.ContinueOnError), sections.FlagSet("secure serving")
	o.SecureServing.AddFlags(stock)
	stock.Lookup("tls-cert-file").Usage = "The serving certificate, followed by any intermediates. Required. It is read again when it changes."
	stock.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "cert-dir" {
			serving.AddFlag(flag)
		}
	})

	o.Audit.AddFlags(sections.FlagSet("auditing"))
	return sections
}

// Validate returns every error at once.
func (o *Options) Validate() error {
	errs := append(o.SecureServing.Validate(), o.Audit.Validate()...)
	require := func(ok bool, format string, args ...any) {
		if !ok {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	certificate := o.SecureServing.ServerCert.CertKey
	require(certificate.CertFile != "" && certificate.KeyFile != "", "--tls-cert-file and --tls-private-key-file are required")
	require(len(validation.IsDNS1123Label(o.Namespace)) == 0, "--namespace %q is not a valid name for a namespace", o.Namespace)
	require(len(validation.IsDNS1123Subdomain(o.ReferenceAPIService)) == 0 && strings.Contains(o.ReferenceAPIService, "."),
		"--reference-apiservice %q must have the form <version>.<group>", o.ReferenceAPIService)
	require(o.ClusterName == "" || len(validation.IsDNS1123Subdomain(o.ClusterName)) == 0, "--cluster-name %q must be lower-case letters, digits, '-' and '.'", o.ClusterName)
	require(o.ShutdownDelay >= 0, "--shutdown-delay-duration must not be negative")
	require(o.Verbosity >= 0 && o.Verbosity <= maxVerbosity, "-v must be 0 to %d: higher levels would log the contents of Secrets", maxVerbosity)
	require(o.LoggingFormat == textLogs || o.LoggingFormat == jsonLogs, "--logging-format must be text or json, not %q", o.LoggingFormat)
	require(o.MemoryLimit.IsZero() || o.MemoryLimit.Value() >= 64<<20, "--memory-limit must be at least 64Mi")
	require(o.NamespaceProjections > 0, "--max-projections-per-namespace must be positive")
	require(o.NamespaceBytes.Value() > 0, "--max-bytes-per-namespace must be positive")
	require(o.PerUser.Requests > 0, "--max-requests-per-user must be positive")
	require(o.PerUser.Watches > 0, "--max-watches-per-user must be positive")
	return errors.Join(append(errs, o.Copies.Validate(), o.Annotations.Validate())...)
}

func (o *Options) clusterConfig() (*rest.Config, error) {
	config, err := rest.InClusterConfig()
	if o.Kubeconfig != "" {
		config, err = clientcmd.BuildConfigFromFlags("", o.Kubeconfig)
	}
	if err != nil {
		return nil, fmt.Errorf("finding the cluster, from --kubeconfig or else the Pod: %w", err)
	}
	config.UserAgent = "kubemirage/" + version.Version
	config.DisableCompression = true // it costs both sides more time than it saves within a cluster
	config.QPS = -1                  // each user of it bounds its own concurrency, and kube-apiserver has its own fairness
	return config, nil
}
