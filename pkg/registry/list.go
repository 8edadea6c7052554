package registry

import (
	"k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// list writes each item as it comes to it, since there can be a million.
func (h *handler) list(r *response) error {
	form, err := negotiate(r, h.kind)
	if err != nil {
		return err
	}
	page, err := h.page(r)
	if err != nil {
		return err
	}
	if err := meterFrom(r.ctx).Add(page.Bytes); err != nil {
		return err
	}
	meta := metav1.ListMeta{ResourceVersion: page.ResourceVersion, Continue: page.Continue, RemainingItemCount: page.Remaining}
	write, end := form.body(r)
	if form.isProtobuf() {
		return writeMetadataList(r, form.as, meta, page)
	}
	head, err := form.listHead(meta)
	if err != nil {
		return err
	}
	write(head)
	err = eachItem(r, page, func(i int, object *Encoded) error {
		item, err := form.item(r.ctx, object)
		if err != nil {
			return err
		}
		return holding(r.ctx, len(item.head), func() error {
			if i > 0 {
				write(",")
			}
			item.writeTo(write)
			return nil
		})
	})
	if err != nil {
		return err
	}
	write(listTail)
	end()
	return nil
}

func (h *handler) page(r *response) (Page, error) {
	options, err := listOptions(r.req, r.info.Name)
	if err != nil {
		return Page{}, err
	}
	selection, err := h.kind.selection(r.info.Namespace, options)
	if err != nil {
		return Page{}, err
	}
	specific := isSpecific(options.ResourceVersion)
	if specific && options.Continue != "" {
		return Page{}, errors.NewBadRequest("specifying resource version is not allowed when using continue")
	}
	// As in kube-apiserver, a paged list from a version is exact unless it says otherwise.
	exact := options.ResourceVersionMatch == metav1.ResourceVersionMatchExact ||
		options.ResourceVersionMatch == "" && specific && options.Limit > 0

	return h.reader.List(r.ctx, ListOptions{
		Selection:       selection,
		Limit:           max(options.Limit, 0),
		Continue:        options.Continue,
		ResourceVersion: options.ResourceVersion,
		Exact:           exact,
		Abort:           r.abort,
	})
}

// eachItem visits the objects of a page, until a visit or a write fails.
func eachItem(r *response, page Page, visit func(int, *Encoded) error) error {
	for i := 0; i < page.Len && r.err == nil; i++ {
		if r.ctx.Err() != nil {
			return ended(r.ctx)
		}
		object, err := encode(page.Item(i))
		if err != nil {
			return err
		}
		if err := visit(i, object); err != nil {
			return err
		}
	}
	return r.err
}
