package registry

import (
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	listvalidation "k8s.io/apimachinery/pkg/apis/meta/internalversion/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// These functions read a query as k8s.io/apiserver's handlers do, which do not export theirs.

func decodeQuery(req *http.Request, into runtime.Object) error {
	if err := scheme.ParameterCodec.DecodeParameters(req.URL.Query(), metav1.SchemeGroupVersion, into); err != nil {
		return errors.NewBadRequest(err.Error())
	}
	return nil
}

func getOptions(req *http.Request) (*metav1.GetOptions, error) {
	options := &metav1.GetOptions{}
	if req.URL.RawQuery == "" {
		return options, nil
	}
	values, export := req.URL.Query()["export"], false
	if err := runtime.Convert_Slice_string_To_bool(&values, &export, nil); err != nil || export {
		return nil, errors.NewBadRequest("the export parameter, deprecated since v1.14, is no longer supported")
	}
	return options, decodeQuery(req, options)
}

// listOptions is for lists and watches. name is set if the request was authorized for just one object.
func listOptions(req *http.Request, name string) (*internalversion.ListOptions, error) {
	const withWatchList = true
	options := &internalversion.ListOptions{}
	if err := decodeQuery(req, options); err != nil {
		return nil, err
	}
	internalversion.SetListOptionsDefaults(options, withWatchList)
	if errs := listvalidation.ValidateListOptions(options, withWatchList); len(errs) > 0 {
		return nil, errors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: "ListOptions"}, "", errs)
	}
	if name == "" {
		return options, nil
	}
	if options.FieldSelector == nil || options.FieldSelector.Empty() {
		options.FieldSelector = fields.OneTermEqualSelector(nameField, name)
	} else if selected, _ := options.FieldSelector.RequiresExactMatch(nameField); selected != name {
		return nil, errors.NewBadRequest("fieldSelector metadata.name doesn't match requested name")
	}
	return options, nil
}

func tableOptions(req *http.Request) (*metav1.TableOptions, error) {
	options := &metav1.TableOptions{}
	if err := decodeQuery(req, options); err != nil {
		return nil, err
	}
	if errs := validation.ValidateTableOptions(options); len(errs) > 0 {
		return nil, errors.NewBadRequest(fmt.Sprintf("Unable to convert to Table as requested: %v", errs.ToAggregate()))
	}
	return options, nil
}

// isSpecific is false for the two resource versions that mean "latest" and "any".
func isSpecific(resourceVersion string) bool {
	return resourceVersion != "" && resourceVersion != "0"
}
