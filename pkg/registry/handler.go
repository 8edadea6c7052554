package registry

import (
	"net/http"

	"k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/metrics"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

// ExplanationSubresource is the subresource that every virtual kind has.
const ExplanationSubresource = "explanation"

// Kind is a virtual kind at one version.
type Kind struct {
	schema.GroupVersionKind
	Plural string
	// Columns are the printer columns of a kind that is not built in.
	Columns []v1alpha1.PrinterColumn
}

var (
	configMapKind   = virtual.SchemeGroupVersion.WithKind("VirtualConfigMap")
	secretKind      = virtual.SchemeGroupVersion.WithKind("VirtualSecret")
	resourceKind    = virtual.SchemeGroupVersion.WithKind("VirtualResource")
	explanationKind = virtual.SchemeGroupVersion.WithKind("Explanation")
)

// handler does not use k8s.io/apiserver's own handlers, which build each answer whole and for each client.
type handler struct {
	kind     Kind
	resource schema.GroupVersionResource
	reader   Reader
}

// NewHandler serves every request for one kind. It must run behind k8s.io/apiserver's handler
// chain, which parses, authenticates and authorizes the request.
func NewHandler(kind Kind, reader Reader) http.Handler {
	return &handler{kind: kind, resource: kind.GroupVersion().WithResource(kind.Plural), reader: reader}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	info, ok := request.RequestInfoFrom(req.Context())
	if !ok {
		responsewriters.InternalError(w, req, errNoRequestInfo)
		return
	}
	serve, err := h.route(info)
	if err != nil {
		responsewriters.ErrorNegotiated(err, codecs, h.resource.GroupVersion(), w, req)
		return
	}
	metrics.InstrumentHandlerFunc(metricsVerbs[info.Verb], h.resource.Group, h.resource.Version, h.resource.Resource,
		info.Subresource, metrics.CleanScope(info), metrics.APIServerComponent, false, "",
		func(w http.ResponseWriter, req *http.Request) { respond(w, req, info, serve) })(w, req)
}

var (
	errNoRequestInfo = errors.NewBadRequest("the request has not passed through the handler chain")
	metricsVerbs     = map[string]string{"get": http.MethodGet, "list": "LIST", "watch": "WATCH"}
)

// route uses the request info that was authorized. Parsing the URL again could give another verb.
func (h *handler) route(info *request.RequestInfo) (func(*response) error, error) {
	explanation := len(info.Parts) == 3 && info.Subresource == ExplanationSubresource
	switch {
	case metricsVerbs[info.Verb] == "":
		err := errors.NewMethodNotSupported(h.resource.GroupResource(), info.Verb)
		err.ErrStatus.Message += ": virtual objects are read-only; change their definition or its sources"
		return nil, err
	case len(info.Parts) > 2 && !(explanation && info.Verb == "get"), info.Verb == "get" && info.Namespace == "":
		return nil, errors.NewGenericServerResponse(http.StatusNotFound, "", schema.GroupResource{}, "", "", 0, false)
	case explanation:
		return h.explain, nil
	case info.Verb == "get":
		return h.get, nil
	case info.Verb == "list":
		return h.list, nil
	default:
		return h.watch, nil
	}
}
