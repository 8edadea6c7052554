package plugin

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/offline"
	"github.com/kubemirage/kubemirage/internal/plugin/live"
)

// source is the object, stored or virtual, that KIND/NAME stands for.
type source struct {
	offline.Key
	kind      input.Kind
	isVirtual bool

	client   *live.Client
	snapshot *offline.Snapshot
}

func (c *cluster) source(cmd *cobra.Command, argument string) (*source, error) {
	kindName, name, err := splitKindAndName(argument, "secret/regcred")
	if err != nil {
		return nil, err
	}
	namespace, err := c.namespace()
	if err != nil {
		return nil, err
	}
	s := &source{}
	if s.client, err = c.client(); err != nil {
		return nil, err
	}
	if s.snapshot, err = s.client.Snapshot(cmd.Context(), namespace); err != nil {
		return nil, err
	}
	if s.kind, s.isVirtual, err = sourceKind(s.client, s.snapshot.VirtualKinds(), kindName); err != nil {
		return nil, err
	}
	if !s.kind.Namespaced {
		namespace = ""
	}
	s.Key = offline.Key{Kind: s.kind.GroupKind(), Namespace: namespace, Name: name}
	return s, nil
}

// sourceKind takes the first kind of a name, as kubectl does. The declared virtual kinds are found even while the server is down.
func sourceKind(client *live.Client, declared []*kinds.Kind, name string) (kind input.Kind, isVirtual bool, err error) {
	served, err := client.Discovery()
	if err != nil {
		return kind, false, err
	}
	if found := called(name, served.Stored); len(found) > 0 {
		return found[0].Kind, false, nil
	}
	// Discovery has the virtual kinds too, for a user who may not read VirtualGroups.
	if found := called(name, append(eachVersion(declared), served.Virtual...)); len(found) > 0 {
		return found[0].Kind, true, nil
	}
	if len(served.Down) > 0 {
		return kind, false, fmt.Errorf("the cluster has no kind %q, unless in an API that does not answer: %s", name, strings.Join(served.Down, ", "))
	}
	return kind, false, fmt.Errorf("the cluster has no kind %q; kubectl api-resources lists those that it has", name)
}
