package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/rig"
)

const (
	megabyte       = 1_000_000
	annotationSize = 250_000
)

// tenant is a namespace, as a user with the role edit sees it.
type tenant struct {
	*rig.Rig
	namespace string
	// projections is how many it has. Their names are numbered.
	projections int
}

func newTenant(r *rig.Rig, namespace string) *tenant {
	r.CreateNamespace(namespace)
	return &tenant{Rig: r.User(namespace, "edit"), namespace: namespace}
}

func (t *tenantsRun) addTenant() *tenant {
	added := newTenant(t.Rig, fmt.Sprint(t.name, "-", len(t.tenants)))
	t.tenants = append(t.tenants, added)
	return added
}

// tenantsAtOnce has several new tenants do the same.
func (t *tenantsRun) tenantsAtOnce(count int, do func(*tenant)) {
	for range count {
		t.addTenant()
	}
	rig.Parallel(count, func(number int) { do(t.tenants[number]) })
}

// padded is a text of some length that differs for each prefix.
func padded(prefix any, length int) string {
	text := fmt.Sprint(prefix, "-")
	return text + strings.Repeat("x", length-len(text))
}

func numbered(number int) string { return fmt.Sprintf("item-%04d", number) }

// project creates Projections, each from its spec in YAML.
func (n *tenant) project(count int, spec func(number int) string) {
	n.projections = count
	rig.Parallel(count, func(number int) {
		definition := &v1alpha1.Projection{ObjectMeta: metav1.ObjectMeta{Name: numbered(number)}}
		rig.Check(yaml.UnmarshalStrict([]byte(spec(number)), &definition.Spec))
		rig.Must(n.Mirage.KubemirageV1alpha1().Projections(n.namespace).Create(n.Ctx, definition, metav1.CreateOptions{}))
	})
}

// largeFile is 1 MB of YAML that is quick to parse.
func (n *tenant) largeFile(stamp string) string {
	return "text: " + padded(stamp+n.namespace, megabyte) + "\n"
}

// projectDistinct puts each Projection's number into one long line, so that no two results share their text.
func (n *tenant) projectDistinct(count int) {
	n.Create(rig.ConfigMap(n.namespace, "source", n.largeFile(rig.Stamp())))
	n.project(count, func(number int) string {
		return fmt.Sprintf(`{sources: [{name: source, variable: s}], expressions: [{expression: '"%d" + s.data["app.yaml"]', into: /text}]}`, number)
	})
}

// column lists objects as a Table, which leaves their large content out, and returns one cell of each.
func (n *tenant) column(path, name string) (cells []string) {
	response := n.Request(n.Ctx, path+"?includeObject=None", asTable)
	defer response.Body.Close()
	var table metav1.Table
	rig.Check(json.NewDecoder(response.Body).Decode(&table))
	index := slices.IndexFunc(table.ColumnDefinitions, func(c metav1.TableColumnDefinition) bool { return c.Name == name })
	if index < 0 {
		rig.Check(fmt.Errorf("GET %s: %s, with no column %s", path, response.Status, name))
	}
	for _, row := range table.Rows {
		cells = append(cells, fmt.Sprint(row.Cells[index]))
	}
	return cells
}

// awaitDecided waits until every Projection is served or over a limit, and returns how many are served.
func (t *tenantsRun) awaitDecided() int {
	var counts map[string]int
	// Another reason may pass: a Projection can be seen before its source.
	defer func() { rig.Say("  Projections by reason: %v", counts) }()
	t.Until("every Projection is served or refused", 500*time.Millisecond, func() bool {
		counts = map[string]int{}
		total := 0
		for _, one := range t.tenants {
			for _, reason := range one.column("/apis/"+v1alpha1.SchemeGroupVersion.String()+"/namespaces/"+one.namespace+"/projections", "Reason") {
				counts[reason]++
			}
			total += one.projections
		}
		return counts[v1alpha1.ReasonServed]+counts[v1alpha1.ReasonLimitExceeded] == total
	})
	return counts[v1alpha1.ReasonServed]
}

// awaitServed is awaitDecided for a load that has not happened unless some are served.
func (t *tenantsRun) awaitServed() int {
	served := t.awaitDecided()
	if served == 0 {
		rig.Check(fmt.Errorf("no Projection of %s is served", t.name))
	}
	return served
}

// settles waits until an object holds a stamp, or is refused for a limit, and reports whether it is served.
func (t *tenantsRun) settles(namespace, name, stamp string) (served bool) {
	t.Until(namespace+"/"+name+" is served or refused", 50*time.Millisecond, func() bool {
		code, body := t.Read(rig.Virtual, namespace, name)
		served = code == http.StatusOK && bytes.Contains(body, []byte(stamp))
		return served || code == http.StatusNotFound && bytes.Contains(body, []byte(v1alpha1.ReasonLimitExceeded))
	})
	return served
}
