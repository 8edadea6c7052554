package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubemirage/kubemirage/internal/model/mount"
	"github.com/kubemirage/kubemirage/test/rig"
)

const (
	plainVolume = "a ConfigMap volume"
	// syncPeriod is the mean time between the kubelet's syncs of a Pod, which are 60 to 90 seconds apart.
	syncPeriod = 75 * time.Second
	// The driver is measured with so many Pods, each in a namespace of its own and with so many objects. No two volumes share a watch.
	loadPods, loadObjects = 20, 5
)

type nodeRun struct {
	*rig.Rig
	report *report
}

// node measures what real Pods see. It needs root.
func node(ctx context.Context, p plan, report *report) {
	n := nodeRun{rig.Start(ctx, "-node"), report}
	defer n.Stop()
	n.CreateTeams(p.namespaces)

	n.define("mounted", "mount: {serviceAccounts: [default]}")
	n.define("copied", "copy: {when: OnDemand, refreshPods: true}")
	mounted := rig.ContainerOf(n.RunPod(rig.Team(0), "mounted", virtualVolume("mounted")))
	copied := rig.ContainerOf(n.RunPod(rig.Team(1), "copied", configMapVolume("copied")))
	plain := make([]rig.Container, 15)
	for i := range plain {
		name := fmt.Sprint("plain-", i)
		n.Create(rig.ConfigMap(rig.Team(2), name, rig.Document(rig.Stamp())))
		plain[i] = rig.ContainerOf(n.RunPod(rig.Team(2), name, configMapVolume(name)))
	}

	for range p.rounds {
		baseline := n.timePlainEdits(plain)
		taken, writes := n.timeEdits("mounted", mounted)
		report.compare("Edit until the file changes, by a volume", taken, 1.0/100, plainVolume, baseline)
		report.bound("Writes per change by a volume, the source's included", writes, 1)
		report.bound("Objects stored in the namespace of a volume", count(n.storedIn(rig.Team(0))), 0)
		taken, writes = n.timeEdits("copied", copied)
		report.compare("Edit until the file changes, by refreshPods", taken, 1.0/30, plainVolume, baseline)
		report.bound("Writes per change by refreshPods, with one copy and one Pod", writes, noTarget)
		n.measureStarts()
	}
	n.measureDriver()
}

// define makes a source, and a definition of the same name for all teams.
func (n nodeRun) define(name, field string) {
	stamp := rig.Stamp()
	n.Create(rig.ConfigMap(rig.Platform, name, rig.Document(stamp)))
	n.Define(name, fmt.Sprintf("{namespaces: %s, sources: [{namespace: %s, name: %s}], %s}", rig.Teams, rig.Platform, name, field))
	n.Await(rig.Virtual, rig.Team(0), name, stamp)
}

func virtualVolume(name string) corev1.VolumeSource {
	return corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{Driver: mount.DriverName, ReadOnly: new(true), VolumeAttributes: map[string]string{mount.AttributeName: name}}}
}

func configMapVolume(name string) corev1.VolumeSource {
	return corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}
}

func (n nodeRun) edit(namespace, name string) (stamp string) {
	stamp = rig.Stamp()
	n.Update(rig.ConfigMap(namespace, name, rig.Document(stamp)))
	return stamp
}

func (n nodeRun) awaitFile(in rig.Container, volume int, stamp string, pause time.Duration) {
	n.Until("the file changes", pause, func() bool { return in.Has(fmt.Sprintf("/%d/app.yaml", volume), stamp) })
}

// timePlainEdits edits each Pod's ConfigMap once. The edits are spread over a sync period, since that is what they wait for.
func (n nodeRun) timePlainEdits(pods []rig.Container) amount {
	rig.Say("Timing edits of plain ConfigMaps, which takes up to three minutes")
	// In the order of the Pods' starts, all edits would come at about the same point of the period.
	taken, turns := make(samples, len(pods)), rand.Perm(len(pods))
	rig.Parallel(len(pods), func(i int) {
		n.Pause(syncPeriod * time.Duration(turns[i]) / time.Duration(len(pods)))
		start := time.Now()
		n.awaitFile(pods[i], 0, n.edit(rig.Team(2), fmt.Sprint("plain-", i)), 50*time.Millisecond)
		taken[i] = time.Since(start)
	})
	return taken.median()
}

func (n nodeRun) timeEdits(source string, in rig.Container) (median, writesPerChange amount) {
	rig.Say("Timing edits of the source that is %s", source)
	const changes = 21
	writes := n.ServerWrites()
	var taken samples
	for range changes {
		n.pauseAtRandom()
		taken.take(func() { n.awaitFile(in, 0, n.edit(rig.Platform, source), 2*time.Millisecond) })
	}
	n.Pause(2 * time.Second)
	return taken.median(), amount{Value: 1 + float64(n.ServerWrites()-writes)/changes}
}

// pauseAtRandom keeps samples out of step with the kubelet's loops, the longest of which takes a second.
func (n nodeRun) pauseAtRandom() { n.Pause(time.Second + rand.N(time.Second)) }

// storedIn counts what could hold a volume's data or grant access to it.
func (n nodeRun) storedIn(namespace string) int {
	all, notKubernetes := metav1.ListOptions{}, metav1.ListOptions{FieldSelector: "metadata.name!=kube-root-ca.crt"}
	return len(rig.Must(n.Kube.CoreV1().ConfigMaps(namespace).List(n.Ctx, notKubernetes)).Items) +
		len(rig.Must(n.Kube.CoreV1().Secrets(namespace).List(n.Ctx, all)).Items) +
		len(rig.Must(n.Kube.RbacV1().RoleBindings(namespace).List(n.Ctx, all)).Items)
}

// measureStarts starts each Pod where no other runs, so that neither the kubelet nor the driver already has its object.
func (n nodeRun) measureStarts() {
	rig.Say("Timing the start of Pods")
	const pairs = 20
	namespace, name := rig.Team(3), "plain-"+rig.Stamp()
	n.Create(rig.ConfigMap(namespace, name, rig.Document(rig.Stamp())))
	pods, volumes := n.Kube.CoreV1().Pods(namespace), []corev1.VolumeSource{virtualVolume("mounted"), configMapVolume(name)}
	var taken [2]samples
	for i := range 2 * pairs {
		// Each kind goes first in half of the pairs.
		kind := (i + i/2) % 2
		n.pauseAtRandom()
		taken[kind].take(func() { n.RunPod(namespace, "starting", volumes[kind]) })
		rig.Check(pods.Delete(n.Ctx, "starting", metav1.DeleteOptions{}))
		n.Until("the Pod is gone", 100*time.Millisecond, func() bool { return len(rig.Must(pods.List(n.Ctx, metav1.ListOptions{})).Items) == 0 })
	}
	n.report.compare("Pod created until it runs, with a volume", taken[0].median(), 1.1, plainVolume, taken[1].median())
}

func (n nodeRun) measureDriver() {
	rig.Say("Mounting %d volumes", loadPods*loadObjects)
	var volumes []corev1.VolumeSource
	for i := range loadObjects {
		n.define(fmt.Sprint("load-", i), "mount: {serviceAccounts: [default]}")
		volumes = append(volumes, virtualVolume(fmt.Sprint("load-", i)))
	}
	pods := make([]rig.Container, loadPods)
	rig.Parallel(loadPods, func(i int) { pods[i] = rig.ContainerOf(n.RunPod(rig.Team(10+i), "load", volumes...)) })
	for change := range 10 * loadObjects {
		stamp := n.edit(rig.Platform, fmt.Sprint("load-", change%loadObjects))
		for _, pod := range pods {
			n.awaitFile(pod, change%loadObjects, stamp, 10*time.Millisecond)
		}
	}
	drivers := rig.Must(n.Kube.CoreV1().Pods("").List(n.Ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=" + mount.DaemonSetName})).Items
	if len(drivers) != 1 || drivers[0].Status.ContainerStatuses[0].RestartCount > 0 {
		rig.Check(fmt.Errorf("the driver must be one Pod that has not restarted, and has %d", len(drivers)))
	}
	n.report.bound("The driver's peak RSS with 100 volumes", size(rig.ContainerOf(&drivers[0]).PeakMemory()), 64<<20)
}
