package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/rig"
)

// idleClusters is many, so that what they cost stands out from the garbage collector's swings.
const idleClusters = 50

// clusters measures SourceClusters. All lead to one second cluster, each over a connection of its own.
func clusters(ctx context.Context, p plan, report *report) {
	r := rig.Start(ctx, "-clusters=2")
	defer r.Stop()
	r.CreateTeams(1)

	kubeconfig := rig.Must(os.ReadFile(filepath.Join(r.Dir, "kubeconfig-2")))
	config := rig.Must(clientcmd.RESTConfigFromKubeConfig(kubeconfig))
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
	hub := &rig.Rig{Ctx: ctx, Kube: rig.Must(kubernetes.NewForConfig(config))}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "hub"}, Data: map[string][]byte{"kubeconfig": kubeconfig}}
	rig.Must(r.Kube.CoreV1().Secrets("kubemirage-system").Create(ctx, secret, metav1.CreateOptions{}))

	stamp := rig.Stamp()
	for _, cluster := range []*rig.Rig{r, hub} {
		cluster.Create(rig.ConfigMap(rig.Platform, "app", rig.Document(stamp)))
	}
	r.Define("local", fmt.Sprintf("{namespaces: %s, sources: [{namespace: %s, name: app}]}", rig.Teams, rig.Platform))
	readRemotely(r, "remote", stamp)

	rig.Say("Timing local and remote changes in turn")
	change := func(cluster *rig.Rig, name string) samples {
		return repeat(r, 1, func() {
			stamp = rig.Stamp()
			cluster.Update(rig.ConfigMap(rig.Platform, "app", rig.Document(stamp)))
			r.Await(rig.Virtual, rig.Team(0), name, stamp)
		})
	}
	for range p.rounds {
		var local, remote samples
		for range p.perRound(41) {
			local = append(local, change(r, "local")...)
			remote = append(remote, change(hub, "remote")...)
		}
		report.compare("Change in another cluster until it is readable", remote.median(), 2, "local", local.median())
	}

	rig.Say("Adding %d idle clusters", idleClusters)
	replica := r.Replica(1)
	before, _ := replica.Memory()
	for number := range idleClusters {
		readRemotely(r, fmt.Sprint("idle-", number), stamp)
	}
	// Long enough for each to be probed several times and to renew its watch.
	r.Pause(30 * time.Second)
	after, _ := replica.Memory()
	report.bound("Resident memory per idle cluster", size((after-before)/idleClusters), 5<<20)
}

// readRemotely adds a SourceCluster and a definition that reads from it, and waits until that is served.
func readRemotely(r *rig.Rig, name, stamp string) {
	rig.Must(r.Mirage.KubemirageV1alpha1().SourceClusters().Create(r.Ctx, &v1alpha1.SourceCluster{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha1.SourceClusterSpec{KubeconfigSecretRef: v1alpha1.SecretKeyReference{Name: "hub"}},
	}, metav1.CreateOptions{}))
	r.Define(name, fmt.Sprintf("{namespaces: %s, sources: [{cluster: %s, namespace: %s, name: app}]}", rig.Teams, name, rig.Platform))
	r.Await(rig.Virtual, rig.Team(0), name, stamp)
}
