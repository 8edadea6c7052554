package main

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubemirage/kubemirage/test/rig"
)

// The loads in this file are made by writing alone.

func manyKeys(t *tenantsRun) {
	n := t.addTenant()
	source := rig.ConfigMap(n.namespace, "source", "")
	for number := range 50_000 {
		source.Data[fmt.Sprint("k", number)] = "v"
	}
	n.Create(source)
	n.project(100, func(number int) string {
		return fmt.Sprintf(`{sources: [{name: source}, {inline: {own: "%d"}}]}`, number)
	})
	t.awaitServed()
}

func largeSources(t *tenantsRun) {
	// A result may read 8 MiB.
	const sources, each = 904, 8
	n := t.addTenant()
	rig.Parallel(sources, func(number int) {
		source := rig.ConfigMap(n.namespace, numbered(number), padded(number, megabyte))
		source.Data[numbered(number)] = "small"
		n.Create(source)
	})
	n.project(sources/each, func(number int) string {
		var list []string
		for i := range each {
			list = append(list, fmt.Sprintf("{name: %s, keys: [%[1]s]}", numbered(number*each+i)))
		}
		return "{sources: [" + strings.Join(list, ", ") + "]}"
	})
	t.awaitServed()
}

func largeInline(t *tenantsRun) {
	t.addTenant().project(300, func(number int) string { return "{sources: [{inline: {text: " + padded(number, megabyte) + "}}]}" })
	t.awaitServed()
}

func largeAnnotations(t *tenantsRun) {
	t.storeUnread(1500, func(object *corev1.ConfigMap) {
		object.Annotations = map[string]string{"kubemirage.dev/note": padded(object.Name, annotationSize)}
	})
}

func manyLabels(t *tenantsRun) {
	// They are as long as labels may be. Many more short ones would keep kube-apiserver busy for minutes.
	labels := map[string]string{}
	for number := range 1000 {
		labels[padded("prefix", 253)+"/"+padded(number, 63)] = padded(number, 63)
	}
	t.storeUnread(1000, func(object *corev1.ConfigMap) { object.Labels = labels })
}

// storeUnread has a tenant create ConfigMaps that no definition reads, and waits until the server has seen them.
func (t *tenantsRun) storeUnread(count int, fill func(*corev1.ConfigMap)) {
	n := t.addTenant()
	rig.Parallel(count, func(number int) {
		object := rig.ConfigMap(n.namespace, numbered(number), "")
		fill(object)
		n.Create(object)
	})
	// One watch brings all ConfigMaps in order, so a server that has found this one has seen the others.
	n.Create(rig.ConfigMap(n.namespace, "last", ""))
	n.project(1, func(int) string { return "{sources: [{name: last}]}" })
	t.awaitDecided()
}

func manyTenants(t *tenantsRun) {
	t.tenantsAtOnce(10, func(n *tenant) { n.projectDistinct(60) })
	t.awaitServed()
}

func denseYAML(t *tenantsRun) {
	t.tenantsAtOnce(4, func(n *tenant) {
		var list []string
		for number := range 7 {
			// The comment keeps the files from being equal.
			text := fmt.Sprintf("a: [%s0] # %s %d\n", strings.Repeat("0,", megabyte/2), n.namespace, number)
			n.Create(rig.ConfigMap(n.namespace, numbered(number), text))
			list = append(list, "{name: "+numbered(number)+"}")
		}
		n.project(1, func(int) string { return "{sources: [" + strings.Join(list, ", ") + "]}" })
	})
	// All may be refused: written with spaces, the list is larger than a result may be.
	t.awaitDecided()
}
