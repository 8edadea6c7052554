package copier

import (
	"fmt"
	"net"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/kubemirage/kubemirage/internal/controller/work"
	"github.com/kubemirage/kubemirage/internal/engine"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

var definitionResources = map[string]schema.GroupVersionResource{
	engine.KindProjection:        v1alpha1.SchemeGroupVersion.WithResource("projections"),
	engine.KindClusterProjection: v1alpha1.SchemeGroupVersion.WithResource("clusterprojections"),
}

// Clients are what the copier reads and writes the cluster with.
type Clients struct {
	typed    kubernetes.Interface
	dynamic  dynamic.Interface
	metadata metadata.Interface
	// rollouts has a connection to itself, so that no watch or urgent write stands in line behind one.
	rollouts metadata.Interface
}

// NewClients takes a config with no rate limit, since the workers and --copy-rate set the pace.
func NewClients(config *rest.Config) (*Clients, error) {
	config = rest.CopyConfig(config)
	// A warning can quote the object.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("making the client for copies: %w", err)
	}
	var clients Clients
	if clients.dynamic, err = dynamic.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, fmt.Errorf("making the client for copies: %w", err)
	}
	if clients.metadata, err = metadata.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, fmt.Errorf("making the client for copies' metadata: %w", err)
	}
	apart := rest.CopyConfig(config)
	// Clients share a connection unless their dialers differ.
	apart.Dial = (&net.Dialer{Timeout: work.RequestTimeout}).DialContext
	if clients.rollouts, err = metadata.NewForConfig(apart); err != nil {
		return nil, fmt.Errorf("making the client for rollouts: %w", err)
	}
	config.ContentType = runtime.ContentTypeProtobuf
	if clients.typed, err = kubernetes.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, fmt.Errorf("making the client for consumers: %w", err)
	}
	return &clients, nil
}
