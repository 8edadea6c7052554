package store

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"iter"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// ListOptions are a LIST request's parameters.
type ListOptions struct {
	Filter
	Limit    int64
	Continue string
	// ResourceVersion is a lower bound, unless Exact is set.
	ResourceVersion string
	Exact           bool
}

// Page is one answer to LIST, sorted by namespace and name.
type Page struct {
	Objects         Objects
	ResourceVersion string
	Continue        string
	// Remaining is set when more pages follow and no selector was given.
	Remaining *int64
}

// token is the content of a continue token: a state, and the last object that was sent of it.
type token struct {
	Cursor    Version `json:"rv"`
	Namespace string  `json:"ns"`
	Name      string  `json:"name"`
}

func (k token) String() string {
	text, _ := json.Marshal(k) // strings and an integer always marshal
	return base64.RawURLEncoding.EncodeToString(text)
}

func parseToken(text string) (token, error) {
	var k token
	raw, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || json.Unmarshal(raw, &k) != nil || k.Cursor <= 0 || k.Namespace == "" || k.Name == "" {
		return k, apierrors.NewBadRequest("invalid continue token: it must be one that this API returned")
	}
	return k, nil
}

// List returns one page. All pages of one list show the same state.
func (t *Table) List(ctx context.Context, options ListOptions) (Page, error) {
	version, err := parseVersion(options.ResourceVersion)
	if err != nil {
		return Page{}, err
	}
	exact := options.Exact && version != 0
	var last token
	if options.Continue != "" {
		if version != 0 {
			return Page{}, apierrors.NewBadRequest("specifying resource version is not allowed when using continue")
		}
		if last, err = parseToken(options.Continue); err != nil {
			return Page{}, err
		}
		version, exact = last.Cursor, true
	}

	var (
		at    position
		known bool
	)
	if version != 0 {
		if at, known, err = t.waitForVersion(ctx, version, options.Namespace); err != nil {
			return Page{}, err
		}
	}

	t.mu.RLock()
	defer t.mu.RUnlock()
	if !exact {
		at, version = t.history.end(), cursorVersion(t.tick, t.digestOf(options.Namespace))
	} else if !known || at < t.history.start {
		return Page{}, t.expiredList(version, last, options.Namespace)
	}
	return t.page(at, version, last, options), nil
}

// expiredList offers, as kube-apiserver does, a token that goes on in the present state.
func (t *Table) expiredList(version Version, last token, namespace string) error {
	if last.Name == "" {
		return expired(version)
	}
	err := apierrors.NewResourceExpired("the continue token is too old for a consistent list; " +
		"list again, or go on with the token in this response and accept that objects may have changed")
	last.Cursor = cursorVersion(t.tick, t.digestOf(namespace))
	err.ErrStatus.Continue = last.String()
	return err
}

func (t *Table) page(at position, version Version, last token, options ListOptions) Page {
	page := Page{ResourceVersion: version.String()}
	countable := options.Name == "" && options.Match == nil
	if countable && options.Limit <= 0 && options.Namespace == "" && last.Name == "" && at == t.history.end() {
		page.Objects = t.shareAll()
		return page
	}
	var picked []Object
namespaces:
	for namespace, objects := range t.stateAt(at, options.Namespace, last.Namespace) {
		if namespace == last.Namespace {
			i, found := searchObjects(objects, last.Name)
			if found {
				i++
			}
			objects = objects[i:]
		}
		if options.Name != "" {
			objects = named(objects, options.Name)
		}
		for i, object := range objects {
			if !options.matches(object) {
				continue
			}
			if options.Limit <= 0 || int64(len(picked)) < options.Limit {
				picked = append(picked, object)
				continue
			}
			if page.Continue == "" {
				final := picked[len(picked)-1]
				page.Continue = token{version, final.Namespace.Name, final.name}.String()
				if !countable {
					break namespaces
				}
				page.Remaining = new(int64)
			}
			*page.Remaining += int64(len(objects) - i)
			break
		}
	}
	page.Objects.add(picked)
	return page
}

func named(objects []Object, name string) []Object {
	if i, found := searchObjects(objects, name); found {
		return objects[i : i+1]
	}
	return nil
}

// stateAt yields the objects as they were at a position, namespace by namespace in order: of one
// namespace or all, and none that sorts before from.
func (t *Table) stateAt(at position, only, from string) iter.Seq2[string, []Object] {
	earlier := t.rewind(at, only, from)
	return func(yield func(string, []Object) bool) {
		current := t.sorted[t.searchBuckets(max(only, from)):]
		changed := slices.Sorted(maps.Keys(earlier))
		for len(current) > 0 || len(changed) > 0 {
			var (
				namespace string
				objects   []Object
			)
			if len(changed) > 0 && (len(current) == 0 || changed[0] <= current[0].namespace) {
				namespace, changed = changed[0], changed[1:]
				objects = earlier[namespace]
			} else {
				namespace, objects = current[0].namespace, current[0].objects
			}
			if len(current) > 0 && current[0].namespace == namespace {
				current = current[1:]
			}
			if only != "" && namespace != only || !yield(namespace, objects) {
				return
			}
		}
	}
}

// rewind undoes the records after a position, in copies of the namespaces that they touched.
func (t *Table) rewind(at position, only, from string) map[string][]Object {
	earlier := map[string][]Object{}
	for _, r := range slices.Backward(t.history.since(at)) {
		for c := range r.in(only).all() {
			namespace := c.namespace().Name
			if namespace < from {
				continue
			}
			objects, copied := earlier[namespace]
			if b := t.buckets[namespace]; !copied && b != nil {
				objects = slices.Clone(b.objects)
			}
			switch i, found := searchObjects(objects, r.name); {
			case c.before.entry == nil:
				objects = slices.Delete(objects, i, i+1)
			case found:
				objects[i] = c.before
			default:
				objects = slices.Insert(objects, i, c.before)
			}
			earlier[namespace] = objects
		}
	}
	return earlier
}
