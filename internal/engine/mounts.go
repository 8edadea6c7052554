package engine

import (
	"context"

	"github.com/kubemirage/kubemirage/internal/engine/store"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
)

// MountAccounts returns the mount.serviceAccounts of the definition that holds a name now, if any does.
func (r *Reader) MountAccounts(ctx context.Context, kind *kinds.Kind, namespace, name string) ([]string, error) {
	return await(ctx, r.inputs, kind, func(*servedKind) ([]string, error) {
		held, isClaimed := r.inputs.holder(kind.GroupKind, namespace, name)
		if !isClaimed {
			return nil, nil
		}
		return held.spec.MountAccounts(), nil
	})
}

// MountAccountsOf returns the mount.serviceAccounts of the newest spec that is known to give this very object.
// The store keeps an object through a change of the spec that leaves it the same.
func (r *Reader) MountAccountsOf(kind *kinds.Kind, object store.Object) []string {
	held, _ := r.inputs.holder(kind.GroupKind, object.Namespace.Name, object.Name())
	if latest := held.resolution.result(); latest != nil && latest.Fingerprint == object.Result.Fingerprint {
		return latest.MountAccounts
	}
	return object.Result.MountAccounts
}
