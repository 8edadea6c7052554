package plugin

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/plugin/live"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

// target is the virtual object that KIND/NAME stands for.
type target struct {
	kind            input.Kind
	namespace, name string
	client          *rest.RESTClient
	scheme          *runtime.Scheme
}

func (t *target) String() string { return t.kind.Kind + " " + t.namespace + "/" + t.name }

func (c *cluster) target(argument string) (*target, error) {
	kind, name, err := splitKindAndName(argument, "vcm/app-config")
	if err != nil {
		return nil, err
	}
	config, err := c.flags.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	t := &target{name: name, scheme: runtime.NewScheme()}
	if t.namespace, err = c.namespace(); err != nil {
		return nil, err
	}
	if t.kind, err = c.findKind(kind); err != nil {
		return nil, err
	}

	// Every kind is decoded into a type of ours, since unstructured data would round long numbers.
	version := t.kind.GroupVersion()
	if version == virtual.SchemeGroupVersion {
		if err := virtual.AddToScheme(t.scheme); err != nil {
			return nil, err
		}
	} else {
		t.scheme.AddKnownTypeWithName(t.kind.GroupVersionKind, &virtual.VirtualResource{})
		t.scheme.AddKnownTypeWithName(version.WithKind(t.kind.Kind+"List"), &virtual.VirtualResourceList{})
		metav1.AddToGroupVersion(t.scheme, version)
	}
	config.APIPath, config.GroupVersion = "/apis", &version
	config.NegotiatedSerializer = serializer.NewCodecFactory(t.scheme).WithoutConversion()
	if t.client, err = rest.RESTClientFor(config); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *target) collection() *rest.Request {
	return t.client.Get().Namespace(t.namespace).Resource(t.kind.Resource)
}

func (t *target) get(ctx context.Context) (runtime.Object, error) {
	object, err := t.collection().Name(t.name).Do(ctx).Get()
	return object, t.describe(err)
}

func (t *target) explanation(ctx context.Context) (*virtual.Explanation, error) {
	result := t.collection().Name(t.name).SubResource(live.ExplanationSubresource).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, t.describe(err)
	}
	raw, _ := result.Raw()
	explanation := &virtual.Explanation{}
	return explanation, json.Unmarshal(raw, explanation)
}

// describe adds what the API's own message leaves the user to guess.
func (t *target) describe(err error) error {
	switch {
	case apierrors.IsNotFound(err) && apierrors.IsUnexpectedServerError(err):
		return fmt.Errorf("the cluster does not serve %s; is kubemirage installed?", t.kind.GroupResource())
	case apierrors.IsNotFound(err) && strings.HasSuffix(err.Error(), fmt.Sprintf("%q not found", t.name)):
		return fmt.Errorf("%s not found: no Projection or ClusterProjection defines it in that namespace", t)
	case apierrors.IsServiceUnavailable(err):
		return fmt.Errorf("%w; see the APIService %s.%s", err, t.kind.Version, t.kind.Group)
	}
	return err
}

func splitKindAndName(argument, example string) (kind, name string, err error) {
	kind, name, _ = strings.Cut(argument, "/")
	if kind == "" || name == "" || strings.Contains(name, "/") {
		return "", "", fmt.Errorf("%q must be KIND/NAME, such as %s", argument, example)
	}
	return kind, name, nil
}
