package engine_test

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubemirage/kubemirage/internal/informer"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/source"
)

type objectKey struct {
	kind            input.Kind
	namespace, name string
}

// memorySources answers as source.Cache does: a payload is pending until it has been fetched.
type memorySources struct {
	changed func(source.Change)

	mu         sync.Mutex
	objects    map[objectKey]*input.Object
	hasWidgets bool
	syncState  informer.SyncState
	listed     time.Time
	fetchTime  time.Duration
	arrivals   map[*input.Object]time.Time
	// asked counts the requests for each payload.
	asked map[objectKey]int
	// slow makes each request for a payload take that long, as a costly merge would.
	slow map[objectKey]time.Duration
	// superseded, if set, has the last state of each payload that had been fetched.
	superseded map[objectKey]*input.SupersededError
	retained   sets.Set[source.Ref]
}

func newMemorySources(objects map[objectKey]*input.Object, hasWidgets bool, fetchTime time.Duration) *memorySources {
	return &memorySources{
		objects: objects, hasWidgets: hasWidgets, fetchTime: fetchTime,
		syncState: informer.SyncState{Loaded: true, Current: true},
		arrivals:  map[*input.Object]time.Time{}, asked: map[objectKey]int{}, slow: map[objectKey]time.Duration{},
	}
}

func (s *memorySources) set(key objectKey, object *input.Object) {
	change := source.Change{Kind: key.kind.GroupKind()}
	s.mu.Lock()
	if before := s.objects[key]; before != nil {
		change.Before = before.Meta
		if arrival, started := s.arrivals[before]; started && s.superseded != nil && !arrival.After(time.Now()) {
			s.superseded[key] = &input.SupersededError{Object: before, CurrentUntil: time.Now(), Cause: input.ErrPending}
		}
		delete(s.arrivals, before)
	}
	if delete(s.objects, key); object != nil {
		s.objects[key], change.After = object, object.Meta
	}
	s.mu.Unlock()
	if change.Before != nil || change.After != nil {
		s.changed(change)
	}
}

func (s *memorySources) installWidgets(installed bool) {
	s.mu.Lock()
	s.hasWidgets = installed
	s.mu.Unlock()
	s.changed(source.Change{})
}

func (s *memorySources) setSyncState(syncState informer.SyncState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.syncState = syncState
}

func (s *memorySources) slowDown(key objectKey, delay time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.slow[key] = delay
}

// takeAsked returns the requests for payloads since the last call.
func (s *memorySources) takeAsked() map[objectKey]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer clear(s.asked)
	return maps.Clone(s.asked)
}

func (s *memorySources) SyncState() informer.SyncState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.syncState
}

func (s *memorySources) kinds() []input.Kind {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hasWidgets {
		return []input.Kind{input.ConfigMaps, input.Secrets, widgets}
	}
	return []input.Kind{input.ConfigMaps, input.Secrets}
}

func (s *memorySources) Kind(wanted schema.GroupVersionKind) (input.Kind, error) {
	known := s.kinds()
	for _, kind := range known {
		if kind.GroupKind() == wanted.GroupKind() {
			return kind, nil
		}
	}
	return input.Kind{}, &input.UnknownKindError{Wanted: wanted, Known: known}
}

func (s *memorySources) Resource(wanted schema.GroupResource) (input.Kind, bool, error) {
	for _, kind := range s.kinds() {
		if kind.GroupResource() == wanted {
			return kind, true, nil
		}
	}
	return input.Kind{}, false, nil
}

func (s *memorySources) Find(kind input.Kind, query input.Query) ([]*input.Meta, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Now().Before(s.listed) {
		return nil, input.ErrPending
	}
	var found []*input.Meta
	for key, object := range s.objects {
		if key.kind == kind && query.Matches(object.Meta) {
			found = append(found, object.Meta)
		}
	}
	slices.SortFunc(found, func(a, b *input.Meta) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return found, nil
}

func (s *memorySources) Object(kind input.Kind, meta *input.Meta) (*input.Object, error) {
	key := objectKey{kind, meta.Namespace, meta.Name}
	s.mu.Lock()
	delay := s.slow[key]
	s.mu.Unlock()
	time.Sleep(delay)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asked[key]++
	object := s.objects[key]
	if object == nil || s.fetchTime == 0 {
		return object, nil
	}
	if _, started := s.arrivals[object]; !started {
		s.arrivals[object] = time.Now().Add(s.fetchTime)
		time.AfterFunc(s.fetchTime, func() {
			s.changed(source.Change{Kind: kind.GroupKind(), Before: object.Meta, After: object.Meta})
		})
	}
	switch left := time.Until(s.arrivals[object]); {
	case left <= 0:
		return object, nil
	case s.fetchTime-left > 5*time.Second:
		return nil, input.ErrSlow
	case s.superseded[key] != nil:
		return nil, s.superseded[key]
	}
	return nil, input.ErrPending
}

func (s *memorySources) Retain(used sets.Set[source.Ref]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retained = used
}

func (*memorySources) Vouch(input.Kind, *input.Meta) {}
