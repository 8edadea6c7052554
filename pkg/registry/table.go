package registry

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource/tableconvertor"
	metatable "k8s.io/apimachinery/pkg/api/meta/table"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apiserver/pkg/registry/rest"

	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

type columns = []metav1.TableColumnDefinition

var (
	nameColumn       = metav1.TableColumnDefinition{Name: "Name", Type: "string", Format: "name", Description: "The object's name."}
	typeColumn       = metav1.TableColumnDefinition{Name: "Type", Type: "string", Description: "The type of the secret."}
	dataColumn       = metav1.TableColumnDefinition{Name: "Data", Type: "integer", Description: "The number of keys."}
	definitionColumn = metav1.TableColumnDefinition{Name: "Definition", Type: "string", Description: "The Projection or ClusterProjection that defines the object."}
	ageColumn        = metav1.TableColumnDefinition{Name: "Age", Type: "string", Description: "The age of the definition or the namespace, whichever is newer."}
	wideColumns      = columns{
		{Name: "Sources", Type: "string", Priority: 1, Description: "The objects that were read, in order."},
		{Name: "Hash", Type: "string", Priority: 1, Description: "Changes exactly when the content does."},
	}
)

// maxSourcesShown keeps a row readable when a selector matched many objects.
const maxSourcesShown = 4

// layout is the columns of one kind's table, for one request.
type layout struct {
	kind    Kind
	headers columns
	// custom is nil for a built-in kind.
	custom rest.TableConvertor
}

func newLayout(ctx context.Context, kind Kind) (*layout, error) {
	l := &layout{kind: kind}
	switch kind.GroupVersionKind {
	case configMapKind:
		l.headers = columns{nameColumn, dataColumn, definitionColumn, ageColumn}
	case secretKind:
		l.headers = columns{nameColumn, typeColumn, dataColumn, definitionColumn, ageColumn}
	case resourceKind:
		l.headers = columns{nameColumn, definitionColumn, ageColumn}
	default:
		if err := l.setCustom(ctx); err != nil {
			return nil, err
		}
	}
	l.headers = slices.Concat(l.headers, wideColumns)
	return l, nil
}

// setCustom lays out a CRD's table, with the definition among the wide columns.
func (l *layout) setCustom(ctx context.Context) (err error) {
	var declared []apiextensionsv1.CustomResourceColumnDefinition
	for _, column := range l.kind.Columns {
		declared = append(declared, apiextensionsv1.CustomResourceColumnDefinition{
			Name: column.Name, Type: column.Type, JSONPath: column.JSONPath, Description: column.Description, Priority: column.Priority,
		})
	}
	if len(declared) == 0 {
		declared = append(declared, apiextensionsv1.CustomResourceColumnDefinition{
			Name: ageColumn.Name, Type: "date", JSONPath: ".metadata.creationTimestamp", Description: ageColumn.Description,
		})
	}
	// A convertor's paths keep state while they are evaluated, so requests cannot share one.
	if l.custom, err = tableconvertor.New(declared); err != nil {
		return err
	}
	empty, err := l.custom.ConvertToTable(ctx, &metav1.List{}, nil)
	if err != nil {
		return err
	}
	wideDefinition := definitionColumn
	wideDefinition.Priority = 1
	l.headers = empty.ColumnDefinitions
	l.headers = append(l.headers, wideDefinition)
	return nil
}

// cells returns the cells of an object's row, as JSON.
func (l *layout) cells(ctx context.Context, object *Encoded) (string, error) {
	if l.custom != nil {
		return l.customCells(ctx, object)
	}
	cells := []any{object.Name}
	switch l.kind.GroupVersionKind {
	case configMapKind:
		cells = append(cells, object.Keys)
	case secretKind:
		cells = append(cells, object.Type, object.Keys)
	}
	age := metatable.ConvertToHumanReadableDateType(object.Created)
	return marshal(append(cells, definitionCell(object.Status), age, sourcesCell(object.Status), object.Status.Hash))
}

func (l *layout) customCells(ctx context.Context, object *Encoded) (string, error) {
	read := object
	if len(l.kind.Columns) == 0 {
		read = &Encoded{Created: object.Created} // enough for the age
	}
	return convert(ctx, read.whole(typeJSON(l.kind.GroupVersionKind)), func(source []byte) (string, error) {
		var content map[string]any
		if utiljson.Unmarshal(source, &content) != nil {
			content = nil // an object with a number such as 1e999 gets empty cells, and spoils no other row
		}
		one, err := l.custom.ConvertToTable(ctx, &unstructured.Unstructured{Object: content}, nil)
		if err != nil {
			return "", err
		}
		cells := one.Rows[0].Cells
		cells[0] = object.Name
		return marshal(append(cells, definitionCell(object.Status), sourcesCell(object.Status), object.Status.Hash))
	})
}

func definitionCell(status virtual.Status) string {
	return path.Join(status.Definition.Kind, status.Definition.Name)
}

func sourcesCell(status virtual.Status) string {
	if len(status.Sources) == 0 {
		return "<none>"
	}
	var shown []string
	for _, source := range status.Sources[:min(len(status.Sources), maxSourcesShown)] {
		shown = append(shown, strings.TrimPrefix(source.Cluster+":", ":")+path.Join(source.Kind, source.Namespace, source.Name))
	}
	cell := strings.Join(shown, ",")
	if more := len(status.Sources) - len(shown); more > 0 {
		cell += fmt.Sprintf(" + %d more...", more)
	}
	if status.Stale {
		cell += " (stale)"
	}
	return cell
}
