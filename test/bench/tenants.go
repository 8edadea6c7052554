package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/metadata"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/rig"
)

const tenantMemory = 512 << 20

// tenantLoad is something that ordinary users may do, and that could take much of the server's memory or time.
type tenantLoad struct {
	name, description string
	run               func(*tenantsRun)
	// isStored has the load met by a second process too, which finds it all at once.
	isStored bool
}

// Those that leave most behind in kube-apiserver come last.
var tenantLoads = []tenantLoad{
	{"fairness", "seven overrides of 1 MB, merged each second", fairness, false},
	{"many-keys", "100 Projections of 50,000 keys", manyKeys, true},
	{"list-formats", "30 lists at once of 250 large annotations", listFormats, false},
	{"watches", "1,000 watches of 1 MB", manyWatches, false},
	{"many-tenants", "ten tenants with 60 results of 1 MB", manyTenants, true},
	{"dense-yaml", "four tenants merge seven dense files of 1 MB", denseYAML, true},
	{"stalled-lists", "lists of 30 MB that nobody reads", stalledLists, false},
	{"long-tables", "eight Tables at once of 150,000 objects", longTables, false},
	{"constant-edits", "sources of 1 MB edited without pause", constantEdits, false},
	{"labels", "1,000 ConfigMaps with 1,000 long labels", manyLabels, true},
	{"annotations", "1,500 ConfigMaps with an annotation of 250 KB", largeAnnotations, true},
	{"inline", "300 Projections with 1 MB inline", largeInline, true},
	{"large-sources", "904 sources of 1 MB", largeSources, true},
}

func (p plan) chosenLoads() []tenantLoad {
	return slices.DeleteFunc(slices.Clone(tenantLoads), func(l tenantLoad) bool { return !p.includes("tenants") && !p.includes(l.name) })
}

// tenantsRun is one load. Its Rig writes as an administrator, and reads as a viewer of all namespaces.
type tenantsRun struct {
	*rig.Rig
	tenantLoad
	report  *report
	replica rig.Replica
	tenants []*tenant
}

// tenants runs each load once, on a new process. The one replica leads and gets every request, so none of several would need more.
func tenants(ctx context.Context, p plan, report *report) {
	r := rig.Start(ctx)
	defer r.Stop()
	var (
		other  = newBystander(r)
		failed failures
		last   *tenantsRun
		lost   int
	)
	for _, load := range p.chosenLoads() {
		if last != nil {
			last.remove()
		}
		rig.Say("%s: %s", load.name, load.description)
		t := &tenantsRun{Rig: r, tenantLoad: load, report: report, replica: r.Restart()}
		failed.try(ctx, load.name, func() {
			t.measure("peak RSS", other, func() { p.profile(r, load.name, func() { load.run(t) }) })
			if load.isStored {
				lost += t.measureRestart(other)
			}
		})
		last = t
	}
	report.bound("Tenants: failed reads of a bystander's object", count(other.failed), 0)
	if slices.ContainsFunc(p.chosenLoads(), func(l tenantLoad) bool { return l.isStored }) {
		report.bound("Tenants: objects no longer served after a restart", count(lost), 0)
	}
	failed.check()
}

func (t *tenantsRun) measure(name string, other *bystander, run func()) {
	err := rig.Try(func() { other.readDuring(run) })
	_, peak := t.replica.Memory()
	// The peak of a load that failed is a hint, but no result.
	rig.Say("  %s: %s", name, size(peak))
	rig.Check(err)
	t.report.bound(fmt.Sprintf("`%s`, %s: %s", t.name, t.description, name), size(peak), tenantMemory)
}

// measureRestart returns how many objects the old process served and the new one does not.
func (t *tenantsRun) measureRestart(other *bystander) int {
	before := t.served()
	t.replica = t.Restart()
	var after sets.Set[string]
	t.measure("peak RSS after a restart", other, func() { after = t.served() })
	lost := before.Difference(after).Len()
	rig.Say("  objects: %d served before it, %d after it, %d lost", before.Len(), after.Len(), lost)
	return lost
}

// served names the tenants' objects that can be read once the server has no work left.
func (t *tenantsRun) served() sets.Set[string] {
	t.awaitIdle()
	names := sets.New[string]()
	for _, one := range t.tenants {
		for _, name := range one.column(rig.Virtual.In(one.namespace), "Name") {
			names.Insert(one.namespace + "/" + name)
		}
	}
	return names
}

func (t *tenantsRun) awaitIdle() {
	t.Until("the server is idle", 100*time.Millisecond, func() bool { return t.replica.Metric("kubemirage_backlog_seconds") == 0 })
}

// remove deletes the load. Its namespaces stay, empty, since deleting them takes long.
func (t *tenantsRun) remove() {
	t.Ctl("kill")
	client := rig.Must(metadata.NewForConfig(t.Config))
	// One by one, because the answer to deleting a collection holds all of it.
	removeAll := func(resource schema.GroupVersionResource, namespace string) {
		objects := client.Resource(resource).Namespace(namespace)
		items := rig.Must(objects.List(t.Ctx, metav1.ListOptions{FieldSelector: "metadata.name!=kube-root-ca.crt"})).Items
		rig.Parallel(len(items), func(number int) { rig.Check(objects.Delete(t.Ctx, items[number].Name, metav1.DeleteOptions{})) })
	}
	removeAll(v1alpha1.SchemeGroupVersion.WithResource("clusterprojections"), "")
	removeAll(corev1.SchemeGroupVersion.WithResource("configmaps"), rig.Platform)
	for _, one := range t.tenants {
		removeAll(v1alpha1.SchemeGroupVersion.WithResource("projections"), one.namespace)
		removeAll(corev1.SchemeGroupVersion.WithResource("configmaps"), one.namespace)
	}
}
