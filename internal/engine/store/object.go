package store

import (
	"github.com/cespare/xxhash/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
)

// Object is one virtual object. The API object is built when a client reads it. The zero Object means that there is none.
type Object struct {
	Namespace *input.Namespace
	*entry
}

// entry is what all the namespaces that got one result in one commit share. It is immutable.
type entry struct {
	name       string
	definition types.UID
	Result     *resolve.Result
	Version    Version
}

// Name is the object's name.
func (o Object) Name() string { return o.name }

// Meta is the object's metadata. It decodes the annotations.
func (o Object) Meta() metav1.ObjectMeta {
	meta := o.Result.Meta(o.Namespace)
	meta.ResourceVersion = o.Version.String()
	return meta
}

// Filter picks objects. An empty field does not restrict it.
type Filter struct {
	Namespace string
	Name      string
	// Match may run under the table's lock, so it must be cheap.
	Match func(Object) bool
}

func (f Filter) matches(o Object) bool {
	return o.entry != nil && (f.Name == "" || f.Name == o.name) && (f.Match == nil || f.Match(o))
}

func (o Object) withVersion(version Version) Object {
	changed := *o.entry
	changed.Version = version
	return Object{o.Namespace, &changed}
}

// sameIdentity reports whether two objects of one name have one UID.
func (o Object) sameIdentity(other Object) bool {
	return o.definition == other.definition && o.Namespace.UID == other.Namespace.UID
}

func (o Object) sameContent(other Object) bool {
	if o.entry == nil || other.entry == nil {
		return o.entry == other.entry
	}
	return o.Result.Fingerprint == other.Result.Fingerprint && o.sameIdentity(other)
}

// hash is what the object adds to a digest. A digest is a sum of hashes, so it depends neither on the order of
// changes nor on the replica, and a change can be subtracted again. A hash is a product, so that
// the sum over an audience is one multiplication.
func (o Object) hash() uint64 {
	if o.entry == nil {
		return 0
	}
	return o.entry.hash() * hashOf(o.Namespace)
}

func (e *entry) hash() uint64 { return mix(e.Result.Fingerprint + xxhash.Sum64String(e.name)) }

// mix is SplitMix64's finalizer.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
