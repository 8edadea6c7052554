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
	"k8s.io/apimachinery/pkg/runtime"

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

// cellsFunc gives the cells of one object's row. The age comes ready to print.
type cellsFunc func(object runtime.Object, name, age string) ([]any, error)

func (s *storage) ConvertToTable(ctx context.Context, object runtime.Object, options runtime.Object) (*metav1.Table, error) {
	headers, cells, err := s.layout(ctx)
	if err != nil {
		return nil, err
	}
	table := &metav1.Table{}
	if options, _ := options.(*metav1.TableOptions); options == nil || !options.NoHeaders {
		table.ColumnDefinitions = slices.Concat(headers, wideColumns)
	}
	switch object := object.(type) {
	case *list:
		table.ListMeta = object.ListMeta
	case metav1.Object:
		table.ResourceVersion = object.GetResourceVersion()
	}
	table.Rows, err = metatable.MetaToTableRow(object, func(item runtime.Object, _ metav1.Object, name, age string) ([]any, error) {
		return cells(s.withKind(item), name, age)
	})
	return table, err
}

func (s *storage) layout(ctx context.Context) (columns, cellsFunc, error) {
	switch s.kind.GroupVersionKind {
	case configMapKind:
		return columns{nameColumn, dataColumn, definitionColumn, ageColumn}, builtInCells, nil
	case secretKind:
		return columns{nameColumn, typeColumn, dataColumn, definitionColumn, ageColumn}, builtInCells, nil
	case resourceKind:
		return columns{nameColumn, definitionColumn, ageColumn}, builtInCells, nil
	default:
		return s.customLayout(ctx)
	}
}

func builtInCells(object runtime.Object, name, age string) ([]any, error) {
	var status virtual.Status
	cells := []any{name}
	switch object := object.(type) {
	case *virtual.VirtualConfigMap:
		status, cells = object.Status, append(cells, int64(len(object.Data)+len(object.BinaryData)))
	case *virtual.VirtualSecret:
		status, cells = object.Status, append(cells, string(object.Type), int64(len(object.Data)))
	case *virtual.VirtualResource:
		status = object.Status
	default:
		return nil, fmt.Errorf("%T is not a virtual object", object)
	}
	return append(cells, definitionCell(status), age, sourcesCell(status), status.Hash), nil
}

// customLayout is a CRD's table, with the definition among the wide columns.
func (s *storage) customLayout(ctx context.Context) (columns, cellsFunc, error) {
	var declared []apiextensionsv1.CustomResourceColumnDefinition
	for _, column := range s.kind.Columns {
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
	convertor, err := tableconvertor.New(declared)
	if err != nil {
		return nil, nil, err
	}
	empty, err := convertor.ConvertToTable(ctx, &list{}, nil)
	if err != nil {
		return nil, nil, err
	}
	wideDefinition := definitionColumn
	wideDefinition.Priority = 1

	return append(empty.ColumnDefinitions, wideDefinition), func(object runtime.Object, name, _ string) ([]any, error) {
		resource, ok := object.(*virtual.VirtualResource)
		if !ok {
			return nil, fmt.Errorf("%T is not a VirtualResource", object)
		}
		// An object that Go cannot decode, such as one with the number 1e999, gets empty cells and spoils no other row.
		content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(resource)
		one, err := convertor.ConvertToTable(ctx, &unstructured.Unstructured{Object: content}, nil)
		if err != nil {
			return nil, err
		}
		cells := one.Rows[0].Cells
		cells[0] = name
		return append(cells, definitionCell(resource.Status), sourcesCell(resource.Status), resource.Status.Hash), nil
	}, nil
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
