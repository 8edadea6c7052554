package plugin

import (
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubemirage/kubemirage/internal/plugin/live"
	"github.com/kubemirage/kubemirage/internal/version"
)

// cluster is the one that kubectl would talk to, or else the one that the Pod runs in.
type cluster struct {
	flags   *genericclioptions.ConfigFlags
	timeout timeoutFlag
}

func newCluster(streams genericiooptions.IOStreams) *cluster {
	c := &cluster{flags: genericclioptions.NewConfigFlags(true)}
	c.flags.Timeout = nil
	warnings := rest.NewWarningWriter(streams.ErrOut, rest.WarningWriterOptions{Deduplicate: true})
	c.flags.WrapConfigFn = func(config *rest.Config) *rest.Config {
		config.Timeout, config.WarningHandler = time.Duration(c.timeout), warnings
		config.UserAgent = "kubectl-mirage/" + version.Version
		return config
	}
	return c
}

func (c *cluster) addFlags(root *cobra.Command) {
	c.flags.AddFlags(root.PersistentFlags())
	root.PersistentFlags().Var(&c.timeout, "request-timeout", "How long to wait for one request, such as 10s; 0 waits for ever")
	for flag, complete := range c.flagCompletions() {
		cobra.CheckErr(root.RegisterFlagCompletionFunc(flag, complete))
	}
}

func (c *cluster) client() (*live.Client, error) {
	config, err := c.flags.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	return live.New(config)
}

func (c *cluster) namespace() (string, error) {
	namespace, _, err := c.flags.ToRawKubeConfigLoader().Namespace()
	return namespace, err
}

// timeoutFlag replaces cli-runtime's --request-timeout. Once that is set, client-go no longer falls back on a Pod's service account.
type timeoutFlag time.Duration

func (f *timeoutFlag) String() string { return time.Duration(*f).String() }
func (f *timeoutFlag) Type() string   { return "duration" }

func (f *timeoutFlag) Set(value string) error {
	timeout, err := clientcmd.ParseTimeout(value)
	*f = timeoutFlag(timeout)
	return err
}
