package render

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// Clusters implements resolve.World. No other cluster is ever reached, so that a result fails
// rather than lacks what one would add.
func (w *World) Clusters(pattern string) []*resolve.Cluster {
	return []*resolve.Cluster{{Remote: unreached{}, Name: pattern, AllowedNamespaces: &v1alpha1.NamespaceMatch{Names: []string{"*"}}}}
}

type unreached struct{}

func (unreached) Kind(schema.GroupVersionKind) (input.Kind, error) {
	return input.Kind{}, input.ErrUnreachable
}

func (unreached) Find(input.Kind, input.Query) ([]*input.Meta, error) {
	return nil, input.ErrUnreachable
}

func (unreached) Object(input.Kind, *input.Meta) (*input.Object, error) {
	return nil, input.ErrUnreachable
}

func (unreached) Stale(input.Kind) bool { return true }
