// Package mount has what the CSI driver, the server and the plugin must agree on: how a Pod's volume names
// a virtual object, and how the driver asks the server for it.
package mount

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

const (
	// DriverName is the name of the CSIDriver, and the value of csi.driver in a Pod's volume.
	DriverName = "csi.kubemirage.dev"
	// DaemonSetName is that of the driver's DaemonSet and service account, and its Pods' app.kubernetes.io/name.
	DaemonSetName = "kubemirage-csi-driver"

	// Resource, in the group of the built-in kinds, serves any virtual object to those who may mount it.
	Resource = "mounts"
	// CauseDenied marks the server's own refusal of a mount. A 403 without it can come from a
	// kube-apiserver that is still loading its roles.
	CauseDenied metav1.CauseType = "MountDenied"
	// CauseFailing names the definition that keeps an object from being served, and its reason. Unlike the
	// answer's own message, this one never quotes a source.
	CauseFailing metav1.CauseType = "DefinitionFailing"
)

// Object names a virtual object in a Pod's namespace.
type Object struct {
	Kind schema.GroupKind
	Name string
}

// MountName is the object's name in Resource, such as VirtualSecret:database or Database.example.com:main.
func (o Object) MountName() string { return o.kindName() + ":" + o.Name }

// String names the object as messages do.
func (o Object) String() string { return o.kindName() + " " + o.Name }

func (o Object) kindName() string {
	if o.Kind.Group == virtual.GroupName {
		return o.Kind.Kind
	}
	return o.Kind.String()
}

// ParseMountName is the reverse of MountName.
func ParseMountName(mountName string) (Object, error) {
	kindName, name, found := strings.Cut(mountName, ":")
	if !found {
		return Object{}, errors.New("a mount is named KIND:NAME, such as VirtualSecret:database")
	}
	return parseObject(kindName, name)
}

var kindPattern = regexp.MustCompile(`^[A-Z][A-Za-z0-9]{0,62}$`)

func parseObject(kindName, name string) (Object, error) {
	kind := schema.ParseGroupKind(kindName)
	if kind.Group == "" {
		kind.Group = virtual.GroupName
	}
	isKind := kindPattern.MatchString(kind.Kind) && len(validation.IsDNS1123Subdomain(kind.Group)) == 0
	if kind.Group == virtual.GroupName {
		isKind = kind.Kind == "VirtualConfigMap" || kind.Kind == "VirtualSecret" || kind.Kind == "VirtualResource"
	}
	switch {
	case !isKind:
		return Object{}, fmt.Errorf("kind %.100q must be VirtualConfigMap, VirtualSecret, VirtualResource, or a VirtualGroup's kind with its group, such as Database.example.com", kindName)
	case name == "":
		return Object{}, errors.New("name is required, and is that of a virtual object in the Pod's namespace")
	case len(validation.IsDNS1123Subdomain(name)) > 0:
		return Object{}, fmt.Errorf("name %.100q must be that of a virtual object in the Pod's namespace, made of lower-case letters, digits, dashes and dots", name)
	}
	return Object{kind, name}, nil
}
