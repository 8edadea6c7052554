package rig

import (
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

const (
	// Workers is the concurrency of Replicate, and of filling the plane.
	Workers = 32
	// Platform is the namespace of the sources.
	Platform = "default"
	// Teams is a namespace match for every Team.
	Teams = `{names: ["team-*"]}`

	documentBytes = 8 << 10
)

// Team is the name of a numbered namespace. Names sort as their numbers do.
func Team(number int) string { return fmt.Sprintf("team-%05d", number) }

// Parallel calls do for each number below count, on Workers goroutines.
func Parallel(count int, do func(number int)) {
	var (
		next    atomic.Int64
		workers errgroup.Group
	)
	for range Workers {
		workers.Go(func() error {
			return Try(func() {
				for number := next.Add(1); number <= int64(count); number = next.Add(1) {
					do(int(number - 1))
				}
			})
		})
	}
	Check(workers.Wait())
}

var stamps atomic.Int64

// Stamp returns a word that no document has had. Later ones sort later.
func Stamp() string { return fmt.Sprintf("stamp-%09d", stamps.Add(1)) }

// Document is 8 KiB of YAML that starts with a stamp.
func Document(stamp string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "release: %s\nservices:\n", stamp)
	for i := 0; text.Len() < documentBytes; i++ {
		fmt.Fprintf(&text, "  service-%03d:\n    url: https://service-%03[1]d.internal.example.com/api/v2\n    replicas: 3\n    timeout: 30s\n    tracing: true\n", i)
	}
	return text.String()
}

// ConfigMap holds a text in the key app.yaml.
func ConfigMap(namespace, name, text string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: map[string]string{"app.yaml": text}}
}

// Create stores a new ConfigMap.
func (r *Rig) Create(object *corev1.ConfigMap) {
	Must(r.Kube.CoreV1().ConfigMaps(object.Namespace).Create(r.Ctx, object, metav1.CreateOptions{}))
}

// Update replaces a ConfigMap in one request.
func (r *Rig) Update(object *corev1.ConfigMap) {
	Must(r.Kube.CoreV1().ConfigMaps(object.Namespace).Update(r.Ctx, object, metav1.UpdateOptions{}))
}

// CreateNamespace does not wait for kube-controller-manager to furnish it.
func (r *Rig) CreateNamespace(name string) {
	Must(r.Kube.CoreV1().Namespaces().Create(r.Ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}))
}

// CreateTeams creates the first Teams, and waits until kube-controller-manager has furnished them.
func (r *Rig) CreateTeams(count int) {
	Say("Creating %d namespaces", count)
	Parallel(count, func(number int) { r.CreateNamespace(Team(number)) })
	core := r.Kube.CoreV1()
	Parallel(min(count, Workers), func(fromEnd int) {
		team := Team(count - 1 - fromEnd)
		r.Until("the namespaces are furnished", time.Second, func() bool {
			_, accountErr := core.ServiceAccounts(team).Get(r.Ctx, "default", metav1.GetOptions{})
			_, authorityErr := core.ConfigMaps(team).Get(r.Ctx, "kube-root-ca.crt", metav1.GetOptions{})
			return accountErr == nil && authorityErr == nil
		})
	})
}

// Define creates a ClusterProjection from its spec in YAML.
func (r *Rig) Define(name, spec string) {
	definition := &v1alpha1.ClusterProjection{ObjectMeta: metav1.ObjectMeta{Name: name}}
	Check(yaml.UnmarshalStrict([]byte(spec), &definition.Spec))
	Must(r.Mirage.KubemirageV1alpha1().ClusterProjections().Create(r.Ctx, definition, metav1.CreateOptions{}))
}

// Undefine deletes a ClusterProjection.
func (r *Rig) Undefine(name string) {
	Check(r.Mirage.KubemirageV1alpha1().ClusterProjections().Delete(r.Ctx, name, metav1.DeleteOptions{}))
}

// Replicate is the replicating client, the best that a replication tool could do: one update for each of the first Teams, and no read.
func (r *Rig) Replicate(teams int, name, text string) {
	Parallel(teams, func(number int) { r.Update(ConfigMap(Team(number), name, text)) })
}
