package kinds

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/util/jsonpath"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

func validateColumns(columns []v1alpha1.PrinterColumn, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	for _, column := range columns {
		at := path.Key(column.Name).Child("jsonPath")
		parsed, err := jsonpath.Parse(column.Name, "{"+column.JSONPath+"}")
		if err != nil {
			errs = append(errs, field.Invalid(at, column.JSONPath, err.Error()))
		} else if len(parsed.Root.Nodes) != 1 || revisitsValues(parsed.Root) {
			errs = append(errs, field.Invalid(at, column.JSONPath, "must be one path, without .., unions or range"))
		}
	}
	return errs
}

// revisitsValues reports whether a path can visit a value more than once, which has no bound on its cost.
func revisitsValues(node jsonpath.Node) bool {
	switch node := node.(type) {
	case *jsonpath.RecursiveNode, *jsonpath.UnionNode, *jsonpath.IdentifierNode:
		return true
	case *jsonpath.ListNode:
		return slices.ContainsFunc(node.Nodes, revisitsValues)
	case *jsonpath.FilterNode:
		return revisitsValues(node.Left) || revisitsValues(node.Right)
	}
	return false
}
