package plugin

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/kubemirage/kubemirage/internal/document"
	"github.com/kubemirage/kubemirage/internal/plugin/phrase"
	virtual "github.com/kubemirage/kubemirage/pkg/apis/virtual/v1alpha1"
)

// branch is a key of the data, with what is below it in the order of the explanation.
type branch struct {
	label    string
	origin   *virtual.FieldOrigin
	children []*branch
	byKey    map[string]*branch
}

func (b *branch) child(key string) *branch {
	if b.byKey[key] == nil {
		if b.byKey == nil {
			b.byKey = map[string]*branch{}
		}
		b.byKey[key] = &branch{label: printable(key)}
		b.children = append(b.children, b.byKey[key])
	}
	return b.byKey[key]
}

func printTree(out io.Writer, fields []virtual.FieldOrigin) error {
	root := &branch{label: "(secret keys)"}
	for i := range fields {
		path, err := document.ParsePointer(fields[i].Path)
		if err != nil {
			return err
		}
		if fields[i].Path == "/" {
			path = document.Pointer{""}
		}
		leaf := root
		for _, key := range path {
			leaf = leaf.child(key)
		}
		leaf.origin = &fields[i]
	}

	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "FIELD\tSOURCE\tOVERRODE")
	for _, top := range root.children {
		top.print(table, "", "")
	}
	// Keys that came out of a secret value have no names of their own.
	if root.origin != nil {
		root.children = nil
		root.print(table, "", "")
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for line := range strings.Lines(text.String()) {
		if _, err := fmt.Fprintln(out, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

func (b *branch) print(table io.Writer, lead, indent string) {
	var source, overrode string
	if b.origin != nil {
		source, overrode = sourceNames(b.origin.Source), sourceNames(b.origin.Overrode...)
	}
	fmt.Fprintf(table, "%s%s\t%s\t%s\n", lead, b.label, source, overrode)
	for i, child := range b.children {
		if i < len(b.children)-1 {
			child.print(table, indent+"├─ ", indent+"│  ")
		} else {
			child.print(table, indent+"└─ ", indent+"   ")
		}
	}
}

func sourceNames(sources ...virtual.SourceReference) string {
	names := make([]string, len(sources))
	for i, source := range sources {
		name := phrase.Object(source.Kind, source.Namespace, source.Name)
		if source.Cluster != "" {
			name += " in cluster " + source.Cluster
		}
		names[i] = printable(name)
	}
	return strings.Join(names, ", ")
}
