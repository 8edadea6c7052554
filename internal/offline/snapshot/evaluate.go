package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

// Evaluation has either an Outcome or a Gap.
type Evaluation struct {
	Claim
	*resolve.Outcome
	// Gap is the first thing that the outcome depends on, and that could not be read.
	Gap error
	// ReadSecret says that a Secret was read, here or further up a chain.
	ReadSecret bool

	asked []Place
}

// Evaluate resolves a claim.
func (s *Snapshot) Evaluate(claim Claim) *Evaluation {
	e, d := &Evaluation{Claim: claim}, claim.Definition
	w := &world{s, e}
	w.miss(s.Hidden.Labels[claim.Namespace.Name])
	if d.Kind == resolve.KindProjection {
		w.miss(s.Hidden.ProjectionsIn(d.Namespace))
	}
	if d.outranked {
		w.miss(s.Hidden.ClusterProjections)
	}
	if winner := s.ClaimsAt(claim.Place())[0].Definition; winner != d {
		e.Outcome = &resolve.Outcome{Failure: resolve.NameConflict(winner.Definition)}
	} else if e.Gap == nil {
		var err error
		e.Outcome, err = s.resolver.Resolve(d.Definition, claim.Namespace, w)
		w.miss(err)
	}
	if e.Gap != nil {
		e.Outcome = nil
	}
	return e
}

// Explain says which source set each field of a claim that is served.
func (s *Snapshot) Explain(claim Claim) (*virtual.Explanation, error) {
	return s.resolver.Explain(claim.Definition.Definition, claim.Namespace, &world{s, &Evaluation{Claim: claim}})
}

// IsServed is false for nil.
func (e *Evaluation) IsServed() bool { return e != nil && e.Outcome != nil && e.Result != nil }

// Asked reports whether the object was looked up by name, here or further up a chain.
func (e *Evaluation) Asked(at Place) bool { return slices.Contains(e.asked, at) }

// Uses reports whether the object is among the sources of a claim that is served.
func (e *Evaluation) Uses(at Place) bool {
	var status virtual.Status
	switch object := e.Result.Object(metav1.ObjectMeta{}).(type) {
	case *virtual.VirtualConfigMap:
		status = object.Status
	case *virtual.VirtualSecret:
		status = object.Status
	case *virtual.VirtualResource:
		status = object.Status
	}
	return slices.Contains(status.Sources, virtual.SourceReference{Group: at.Kind.Group, Kind: at.Kind.Kind, Namespace: at.Namespace, Name: at.Name})
}

// world is a resolve.World that notes in an Evaluation what it is asked, and what it cannot answer.
type world struct {
	*Snapshot
	notes *Evaluation
}

func (w *world) miss(err error) { w.notes.Gap = cmp.Or(w.notes.Gap, err) }

func isUnknownKind(err error) bool {
	_, unknown := errors.AsType[*input.UnknownKindError](err)
	return unknown
}

func (w *world) Kind(wanted schema.GroupVersionKind) (input.Kind, error) {
	kind, err := w.Sources.Kind(wanted)
	if !isUnknownKind(err) {
		w.miss(err)
	}
	return kind, err
}

func (w *world) Find(kind input.Kind, query input.Query) ([]*input.Meta, error) {
	w.notes.asked = append(w.notes.asked, Place{kind.GroupKind(), query.Namespace, query.Name})
	found, err := w.Sources.Find(kind, query)
	w.miss(err)
	return found, err
}

func (w *world) Object(kind input.Kind, meta *input.Meta) (*input.Object, error) {
	w.notes.ReadSecret = w.notes.ReadSecret || kind.GroupKind() == input.Secrets.GroupKind()
	object, err := w.Sources.Object(kind, meta)
	w.miss(err)
	return object, err
}

func (w *world) Clusters(pattern string) []*resolve.Cluster {
	w.miss(fmt.Errorf("only the server can read the SourceCluster %s", pattern))
	return nil
}

func (w *world) Shares(resource schema.GroupResource, namespace string) (shares []*v1alpha1.Share) {
	all, err := w.Sources.Shares(namespace)
	w.miss(err)
	for _, share := range all {
		if source := share.Spec.Source; source.Group == resource.Group && source.Resource == resource.Resource {
			shares = append(shares, share)
		}
	}
	return shares
}

func (w *world) Namespace(name string) *input.Namespace {
	w.miss(w.Hidden.Labels[name])
	if w.Namespaces[name] == nil {
		w.miss(w.Hidden.Namespaces)
	}
	return w.Namespaces[name]
}

func (w *world) VirtualKind(wanted schema.GroupKind) *kinds.Kind {
	kind := w.Snapshot.VirtualKind(wanted)
	if kind == nil && w.Hidden.Groups != nil && !kinds.Reserved(wanted.Group) {
		if _, err := w.Sources.Kind(wanted.WithVersion("")); err != nil {
			w.miss(w.Hidden.Groups)
		}
	}
	return kind
}

// Claims is never asked about all namespaces at once.
func (w *world) Claims(kind schema.GroupKind, namespace, name string) (winners []resolve.Claim) {
	at := Place{kind, namespace, name}
	w.notes.asked = append(w.notes.asked, at)
	w.miss(w.Hidden.ProjectionsIn(namespace))
	target := w.Namespace(namespace)
	claims := slices.CompactFunc(w.ClaimsAt(at), func(a, b Claim) bool { return a.Place() == b.Place() })
	if name == "" || len(claims) == 0 || claims[0].Definition.outranked {
		w.miss(w.Hidden.ClusterProjections)
	}
	for _, claim := range claims {
		winners = append(winners, resolve.Claim{Definition: claim.Definition.Definition, Namespace: target})
	}
	return winners
}
