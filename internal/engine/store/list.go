package store

import (
	"context"
	"encoding/base64"
	"encoding/json"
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
	// Abort, if set, breaks off the response; see reader. The list counts as being read until its context ends.
	Abort func()
}

// Page is one answer to LIST, sorted by namespace and name.
type Page struct {
	Objects         *Objects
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

	t.mu.Lock()
	if !exact {
		at, version = t.history.end(), cursorVersion(t.tick, t.digestOf(options.Namespace))
	} else if !known || at < t.history.start {
		defer t.mu.Unlock()
		return Page{}, t.expiredList(version, last, options.Namespace)
	}
	state, later := t.content.snapshot(options.Namespace), slices.Clone(t.history.since(at))
	if options.Abort != nil {
		r := &reader{namespace: options.Namespace, abort: options.Abort}
		r.hold(at)
		t.readers.add(r)
		context.AfterFunc(ctx, func() { t.removeReader(r) })
	}
	t.mu.Unlock()

	for _, r := range slices.Backward(later) {
		state.undo(r, options.Namespace)
	}
	return state.page(version, last, options), nil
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

func (c *content) page(version Version, last token, options ListOptions) Page {
	objects := &Objects{start: c.walkAfter(last, options.Filter)}
	page := Page{Objects: objects, ResourceVersion: version.String()}
	countable := options.Name == "" && options.Match == nil
	if countable && options.Limit <= 0 {
		objects.len = objects.start.left()
		return page
	}
	var final Object
	w := objects.start.clone()
	for object := w.next(); object.entry != nil; object = w.next() {
		if options.Limit > 0 && int64(objects.len) == options.Limit {
			page.Continue = token{version, final.Namespace.Name, final.name}.String()
			if countable {
				page.Remaining = new(int64(1 + w.left()))
			}
			break
		}
		final = object
		objects.len++
	}
	return page
}
