// Package translate reads the annotations of kubernetes-replicator and reflector, and gives the
// definitions and shares that they stand for. It is pure.
package translate

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubemirage/kubemirage/internal/model/glob"
	"github.com/kubemirage/kubemirage/internal/model/input"
)

// The tools, as flags name them.
const (
	Replicator = "replicator"
	Reflector  = "reflector"
)

// The kinds that only kubernetes-replicator handles.
var (
	roles           = input.Kind{GroupVersionKind: rbacv1.SchemeGroupVersion.WithKind("Role"), Resource: "roles", Namespaced: true}
	roleBindings    = input.Kind{GroupVersionKind: rbacv1.SchemeGroupVersion.WithKind("RoleBinding"), Resource: "rolebindings", Namespaced: true}
	serviceAccounts = input.Kind{GroupVersionKind: corev1.SchemeGroupVersion.WithKind("ServiceAccount"), Resource: "serviceaccounts", Namespaced: true}
)

var allKinds = []input.Kind{input.ConfigMaps, input.Secrets, roles, roleBindings, serviceAccounts}

// Options say which annotations count. The zero value honours none.
type Options struct {
	Tools []string
	// PushFrom are globs of the namespaces whose objects may push.
	PushFrom []string
	// ExcludeNamespaces are globs of the namespaces to which nothing is pushed, and in which reflector's annotations do not count.
	ExcludeNamespaces []string
	// ReplicatorSkipKinds name the kinds on which kubernetes-replicator's annotations do not count.
	ReplicatorSkipKinds []string
}

// Everything reads annotations as the tools themselves would.
func Everything() Options {
	return Options{Tools: []string{Replicator, Reflector}, PushFrom: []string{"*"}}
}

// Validate returns every error at once.
func (o Options) Validate() error {
	var errs []error
	for _, tool := range o.Tools {
		if tool != Replicator && tool != Reflector {
			errs = append(errs, fmt.Errorf("--honor-annotations: %q must be %s or %s", tool, Replicator, Reflector))
		}
	}
	for _, name := range o.ReplicatorSkipKinds {
		if !slices.ContainsFunc(allKinds, func(kind input.Kind) bool { return kind.Kind == name }) {
			errs = append(errs, fmt.Errorf("--replicator-skip-kinds: %q must be ConfigMap, Secret, Role, RoleBinding or ServiceAccount", name))
		}
	}
	return errors.Join(slices.Concat(errs, checkGlobs("--annotation-push-from", o.PushFrom), checkGlobs("--annotation-exclude-namespaces", o.ExcludeNamespaces))...)
}

func checkGlobs(flag string, patterns []string) (errs []error) {
	for _, pattern := range patterns {
		if !validGlob.MatchString(pattern) {
			errs = append(errs, fmt.Errorf("%s: %q must be a namespace's name, or a glob such as platform-*", flag, pattern))
		}
	}
	return errs
}

// Kinds are those that the honoured tools handle.
func (o Options) Kinds() []input.Kind {
	return slices.DeleteFunc(slices.Clone(allKinds), func(kind input.Kind) bool { return !o.honors(Replicator, kind) && !o.honors(Reflector, kind) })
}

func (o Options) honors(tool string, kind input.Kind) bool {
	if tool == Reflector {
		return slices.Contains(o.Tools, tool) && kind.HoldsData()
	}
	return slices.Contains(o.Tools, tool) && !slices.Contains(o.ReplicatorSkipKinds, kind.Kind)
}

// AllowsPush reports whether objects in one namespace may be pushed to another.
func (o Options) AllowsPush(from, to string) bool { return o.mayPushFrom(from) && !o.excludes(to) }

func (o Options) mayPushFrom(namespace string) bool { return glob.MatchAny(o.PushFrom, namespace) }

func (o Options) excludes(namespace string) bool {
	return glob.MatchAny(o.ExcludeNamespaces, namespace)
}
