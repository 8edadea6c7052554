package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/plugin/live"
	"github.com/kubemirage/kubemirage/internal/plugin/phrase"
	"github.com/kubemirage/kubemirage/internal/resolve/access"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// ShareFault is a mistake in the share annotations of one object.
type ShareFault struct {
	Kind                     input.Kind
	Namespace, Name, Message string
}

func (f ShareFault) source() string { return phrase.Object(f.Kind.Kind, f.Namespace, f.Name) }

func (f ShareFault) fix() string {
	return "correct the source's annotation: " + editCommand(f.Kind.GroupResource().String(), f.Namespace, f.Name)
}

// readShareFaults reads metadata only. Like list, it falls back on the user's own namespace, and keeps the error.
func (s *State) readShareFaults(ctx context.Context, c *live.Client, own string) (all []Fetched[[]ShareFault]) {
	kinds, err := s.sourceKinds(c)
	if err != nil {
		all = append(all, Fetched[[]ShareFault]{Err: err})
	}
	for _, kind := range kinds {
		read := func(namespace string) (faults []ShareFault, err error) {
			err = c.EachMetadata(ctx, kind.GroupVersionResource(), namespace, metav1.ListOptions{}, func(object *metav1.PartialObjectMetadata) {
				for _, message := range access.ShareFaults(object.Annotations) {
					faults = append(faults, ShareFault{kind, object.Namespace, object.Name, message})
				}
			})
			return faults, err
		}
		found := fetched(read(""))
		if errors.Is(found.Err, live.ErrForbidden) && kind.Namespaced {
			found.Value, _ = read(own)
		}
		all = append(all, found)
	}
	return all
}

// sourceKinds are ConfigMaps, Secrets, and the other stored kinds that definitions name in this cluster.
func (s *State) sourceKinds(c *live.Client) ([]input.Kind, error) {
	var sources []v1alpha1.Source
	for _, projection := range s.ClusterProjections.Value {
		sources = append(sources, projection.Spec.Sources...)
	}
	for _, projection := range s.Projections.Value {
		sources = append(sources, projection.Spec.Sources...)
	}
	kinds := slices.Clone(input.AlwaysServed)
	for _, source := range sources {
		wanted := schema.GroupVersionKind{Group: source.Group, Kind: source.Kind}
		if _, isKnown := kinds.Find(wanted); isKnown || source.Kind == "" || source.Cluster != "" {
			continue
		}
		served, err := c.Discovery()
		if err != nil {
			return kinds, err
		}
		// A kind that is not found is virtual, or its definition reports it.
		if kind, found := served.StoredKinds().Find(wanted); found {
			kinds = append(kinds, kind)
		}
	}
	return kinds, nil
}

func (s *State) shareFaults() (all []ShareFault) {
	for _, ofKind := range s.ShareFaults {
		all = append(all, ofKind.Value...)
	}
	return all
}

func checkSources(s *State, f *findings) string {
	for _, ofKind := range s.ShareFaults {
		f.failed(ofKind.Err)
	}
	faults := s.shareFaults()
	for _, fault := range faults[:min(len(faults), maxListed)] {
		f.add(Fault, fault.fix(), "%s: %s", fault.source(), fault.Message)
	}
	if len(faults) > maxListed {
		f.add(Fault, "correct those above, and run this again", "%s in share annotations", phrase.Count(len(faults)-maxListed, "more mistake"))
	}
	return "no share annotation is malformed"
}

// shareFaultCausing finds the mistake of the source that a failure's message names as not found.
func (s *State) shareFaultCausing(failure *metav1.Condition) (ShareFault, bool) {
	for _, fault := range s.shareFaults() {
		if strings.Contains(failure.Message, fmt.Sprintf(": %s is not found among the objects shared", fault.source())) {
			return fault, true
		}
	}
	return ShareFault{}, false
}
