package live

import (
	"context"
	"encoding/json"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// manyRequests is the number after which one list across namespaces is tried in place of more of them.
const manyRequests = 25

// sources implements offline.Live. It fetches the content of an object only if a definition reads it.
type sources struct {
	ctx    context.Context
	client *Client

	listings map[scope]answer[[]*input.Meta]
	payloads map[scope]answer[*input.Object]
	shares   map[string]answer[[]*v1alpha1.Share]
	requests map[scope]int
}

// scope is some objects of a kind. An empty field does not restrict it.
type scope struct {
	kind            input.Kind
	namespace, name string
}

type answer[T any] struct {
	value T
	err   error
}

func newSources(ctx context.Context, client *Client) *sources {
	return &sources{
		ctx: ctx, client: client,
		listings: map[scope]answer[[]*input.Meta]{},
		payloads: map[scope]answer[*input.Object]{},
		shares:   map[string]answer[[]*v1alpha1.Share]{},
		requests: map[scope]int{},
	}
}

func (s *sources) Find(kind input.Kind, query input.Query) (found []*input.Meta, err error) {
	at := scope{kind, query.Namespace, query.Name}
	if query.OrAlias || kind.Namespaced && query.Namespace == "" {
		at.name = ""
	}
	listing := s.listing(at)
	for _, meta := range listing.value {
		if query.Matches(meta) {
			found = append(found, meta)
		}
	}
	return found, listing.err
}

// listing asks for as little as will do, since the user may have no right to more.
func (s *sources) listing(at scope) answer[[]*input.Meta] {
	whole := scope{kind: at.kind}
	if _, known := s.listings[at]; !known && at != whole {
		if s.requests[whole]++; s.requests[whole] > manyRequests && s.listing(whole).err == nil {
			return s.listings[at]
		}
	}
	if _, known := s.listings[at]; !known {
		s.listings[at] = s.fetchListing(at)
		if at == whole {
			s.fileListing(at.kind)
		}
	}
	return s.listings[at]
}

func (s *sources) fetchListing(at scope) (listing answer[[]*input.Meta]) {
	resource := at.kind.GroupVersionResource()
	if at.name != "" {
		object, err := s.client.Metadata.Resource(resource).Namespace(at.namespace).Get(s.ctx, at.name, metav1.GetOptions{})
		if err == nil {
			listing.value = []*input.Meta{input.NewMeta(object)}
		} else if !apierrors.IsNotFound(err) {
			listing.err = describe(err, "get", resource, at.namespace)
		}
		return listing
	}
	listing.err = s.client.EachMetadata(s.ctx, resource, at.namespace, metav1.ListOptions{}, func(object *metav1.PartialObjectMetadata) {
		listing.value = append(listing.value, input.NewMeta(object))
	})
	return listing
}

// fileListing answers every narrower question from the list of a whole kind, but changes no answer that was given.
func (s *sources) fileListing(kind input.Kind) {
	narrower := map[scope][]*input.Meta{}
	for _, meta := range s.listings[scope{kind: kind}].value {
		for _, at := range []scope{{kind, meta.Namespace, ""}, {kind, meta.Namespace, meta.Name}} {
			narrower[at] = append(narrower[at], meta)
		}
	}
	for at, metas := range narrower {
		if _, known := s.listings[at]; !known && s.listings[scope{kind: kind}].err == nil {
			s.listings[at] = answer[[]*input.Meta]{value: metas}
		}
	}
}

func (s *sources) Object(kind input.Kind, meta *input.Meta) (*input.Object, error) {
	at, namesakes := scope{kind, meta.Namespace, meta.Name}, scope{kind: kind, name: meta.Name}
	if _, known := s.payloads[at]; !known {
		if s.requests[namesakes]++; s.requests[namesakes] == manyRequests {
			s.fetchNamesakes(namesakes)
		}
	}
	if _, known := s.payloads[at]; !known {
		var payload answer[*input.Object]
		var raw *json.RawMessage
		if raw, payload.err = Get[json.RawMessage](s.ctx, s.client, kind.GroupVersionResource(), at.namespace, at.name); raw != nil {
			payload.value, payload.err = input.Decode(kind, *raw)
		}
		s.payloads[at] = payload
	}
	return s.payloads[at].value, s.payloads[at].err
}

// fetchNamesakes only saves requests, so what it fails to get is left for those.
func (s *sources) fetchNamesakes(namesakes scope) {
	named := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", namesakes.name).String()}
	all, _ := List[json.RawMessage](s.ctx, s.client, namesakes.kind.GroupVersionResource(), "", named)
	for _, raw := range all {
		if object, err := input.Decode(namesakes.kind, *raw); err == nil {
			at := scope{namesakes.kind, object.Meta.Namespace, object.Meta.Name}
			if _, known := s.payloads[at]; !known {
				s.payloads[at] = answer[*input.Object]{value: object}
			}
		}
	}
}

func (s *sources) Shares(namespace string) ([]*v1alpha1.Share, error) {
	if _, known := s.shares[""]; !known {
		all, err := List[v1alpha1.Share](s.ctx, s.client, Shares, "", metav1.ListOptions{})
		s.shares[""] = answer[[]*v1alpha1.Share]{all, err}
		for _, share := range all {
			s.shares[share.Namespace] = answer[[]*v1alpha1.Share]{value: append(s.shares[share.Namespace].value, share)}
		}
	}
	if _, known := s.shares[namespace]; !known && s.shares[""].err != nil {
		own := answer[[]*v1alpha1.Share]{err: s.shares[""].err}
		if errors.Is(own.err, ErrForbidden) {
			own.value, own.err = List[v1alpha1.Share](s.ctx, s.client, Shares, namespace, metav1.ListOptions{})
		}
		s.shares[namespace] = own
	}
	return s.shares[namespace].value, s.shares[namespace].err
}
