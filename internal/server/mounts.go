package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/klog/v2"

	"github.com/kubemirage/kubemirage/internal/engine/store"
	"github.com/kubemirage/kubemirage/internal/model/glob"
	"github.com/kubemirage/kubemirage/internal/model/mount"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
	"github.com/kubemirage/kubemirage/pkg/registry"
)

// A watch of a mount is checked before each change, and at these intervals while nothing changes.
// The definition's list is in memory, whereas RBAC costs a review.
const (
	listRecheck = 5 * time.Second
	rbacRecheck = time.Minute
)

// mountReader gives one object of a kind to a caller who may mount it. Nothing else protects that object:
// kube-apiserver lets every service account ask for any mount.
type mountReader struct {
	objects reader
	rbac    authorizer.UnconditionalAuthorizer
}

func (r mountReader) Get(ctx context.Context, namespace, name string) (runtime.Object, error) {
	access, err := r.admit(ctx, namespace, name)
	if err != nil {
		return nil, err
	}
	object, err := r.objects.engine.Get(ctx, r.objects.kind, namespace, name)
	if err != nil {
		return nil, err
	}
	if err := access.check(ctx, &object); err != nil {
		return nil, err
	}
	return assemble(object), nil
}

// List gives no objects. A get calls it to wait for a resource version.
func (r mountReader) List(ctx context.Context, options registry.ListOptions) (registry.Page, error) {
	if _, err := r.admit(ctx, options.Namespace, options.Name); err != nil {
		return registry.Page{}, err
	}
	_, err := r.objects.List(ctx, options)
	return registry.Page{}, err
}

func (mountReader) Explain(context.Context, string, string) (*virtual.Explanation, error) {
	return nil, apierrors.NewMethodNotSupported(virtual.Resource(mount.Resource), "explain")
}

// Watch always begins with the present state. History could hold what the object was before the caller might read it.
func (r mountReader) Watch(ctx context.Context, options registry.WatchOptions) (registry.Stream, error) {
	access, err := r.admit(ctx, options.Namespace, options.Name)
	if err != nil {
		return nil, err
	}
	watcher, err := r.objects.engine.Watch(ctx, r.objects.kind, store.WatchOptions{
		Filter:            store.Filter{Namespace: options.Namespace, Name: options.Name},
		ResourceVersion:   options.ResourceVersion,
		SendInitialEvents: new(true),
		Bookmarks:         options.Bookmarks,
		Abort:             options.Abort,
	})
	if err != nil {
		return nil, err
	}
	return mountStream{watcher, access}, nil
}

func (r mountReader) admit(ctx context.Context, namespace, name string) (*mountAccess, error) {
	caller, isKnown := request.UserFrom(ctx)
	if !isKnown || namespace == "" || name == "" {
		return nil, apierrors.NewBadRequest("a mount needs a user, a namespace and a name")
	}
	access := &mountAccess{mountReader: r, caller: caller, namespace: namespace, name: name}
	return access, access.check(ctx, nil)
}

// mountAccess is one caller's access to one object.
type mountAccess struct {
	mountReader
	caller          user.Info
	namespace, name string

	// matched is the last list that had the caller, which spares matching it again.
	matched   []string
	recheckAt time.Time
}

// check says whether the caller may mount the object now, and if one is given, have that state of it. An edit
// can add an account and take out a source at once, so the list must also be in the spec that gave the content.
func (a *mountAccess) check(ctx context.Context, state *store.Object) error {
	engine, kind := a.objects.engine, a.objects.kind
	accounts, err := engine.MountAccounts(ctx, kind, a.namespace, a.name)
	if err != nil {
		return err
	}
	isListed := a.isIn(accounts)
	if isListed && (state == nil || a.isIn(engine.MountAccountsOf(kind, *state))) {
		a.recheckAt = time.Now().Add(listRecheck)
		return nil
	}

	decision, _, err := a.rbac.Authorize(ctx, authorizer.AttributesRecord{
		// Not the caller itself, which counts as authorized already if it came through kube-apiserver.
		User:            &user.DefaultInfo{Name: a.caller.GetName(), UID: a.caller.GetUID(), Groups: a.caller.GetGroups(), Extra: a.caller.GetExtra()},
		ResourceRequest: true, Verb: "get", APIGroup: kind.Group, APIVersion: kind.Versions[0], Resource: kind.Plural,
		Namespace: a.namespace, Name: a.name,
	})
	switch {
	case decision == authorizer.DecisionAllow:
		a.recheckAt = time.Now().Add(rbacRecheck)
		return nil
	case err != nil:
		klog.FromContext(ctx).V(2).Info("Cannot review a mount", "err", err)
		return apierrors.NewServiceUnavailable("kube-apiserver does not say whether the mount is allowed")
	case isListed:
		return apierrors.NewTooManyRequests("the object's definition has changed, and has yet to be resolved", store.RetryAfterSeconds)
	}
	return a.denial()
}

func (a *mountAccess) isIn(accounts []string) bool {
	if len(accounts) > 0 && slices.Equal(accounts, a.matched) {
		return true
	}
	if !listsAccount(accounts, a.namespace, a.caller.GetName()) {
		return false
	}
	a.matched = accounts
	return true
}

// listsAccount reports whether a user is a service account of the object's own namespace, and matches one of the globs.
func listsAccount(globs []string, namespace, username string) bool {
	own, account, err := serviceaccount.SplitUsername(username)
	return err == nil && own == namespace && glob.MatchAny(globs, account)
}

// denial is made of the request alone, so that it does not tell whether the object exists.
func (a *mountAccess) denial() error {
	kind := a.objects.kind
	object := mount.Object{Kind: kind.GroupKind, Name: a.name}
	err := apierrors.NewForbidden(virtual.Resource(mount.Resource), object.MountName(), errors.New("denied"))
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: mount.CauseDenied}}
	err.ErrStatus.Message = fmt.Sprintf("%s does not exist in the namespace %s, or %s may not mount it: "+
		"list the service account in the definition's spec.mount.serviceAccounts, or give it a Role that can get %s",
		object, a.namespace, a.caller.GetName(), kind.GroupResource())
	return err
}

// mountStream is a watch that ends when its caller's access does.
type mountStream struct {
	*store.Watcher
	access *mountAccess
}

func (s mountStream) Next(ctx context.Context) (registry.Event, error) {
	for {
		untilRecheck, cancel := context.WithDeadline(ctx, s.access.recheckAt)
		event, err := s.Watcher.Next(untilRecheck)
		cancel()
		switch {
		case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
			if err = s.access.check(ctx, nil); err == nil {
				continue
			}
		case err != nil || event.Type == watch.Bookmark:
		case event.Type == watch.Deleted: // its content is what the caller was last sent
			err = s.access.check(ctx, nil)
		default:
			err = s.access.check(ctx, &event.Object)
		}
		if err != nil {
			return registry.Event{}, err
		}
		return assembleEvent(event), nil
	}
}
