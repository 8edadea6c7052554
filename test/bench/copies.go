package main

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/metadata"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/rig"
)

const (
	copiedTeams = 2000
	demands     = 21
)

type copiesRun struct {
	*rig.Rig
	teams      int
	configMaps metadata.Getter
	// demanding is the next team that has not asked for its on-demand copy.
	demanding int
}

// copies compares real copies with the replicating client, which writes the same ConfigMaps.
func copies(ctx context.Context, p plan, result *report) {
	// Each on-demand copy that is timed uses up a team.
	c := &copiesRun{Rig: rig.Start(ctx), teams: max(min(p.namespaces, copiedTeams), 2*demands*p.rounds)}
	defer c.Stop()
	c.configMaps = rig.Must(metadata.NewForConfig(c.Config)).Resource(corev1.SchemeGroupVersion.WithResource("configmaps"))
	c.CreateTeams(c.teams)
	text := rig.Document(rig.Stamp())
	rig.Parallel(c.teams, func(number int) { c.Create(rig.ConfigMap(rig.Team(number), "native", text)) })
	c.apply(text)
	c.Create(rig.ConfigMap(rig.Platform, "probe", text))
	c.define("always", v1alpha1.CopyAlways, text)
	c.define("wanted", v1alpha1.CopyOnDemand, text)

	for round := range p.rounds {
		rig.Say("Round %d of %d", round+1, p.rounds)
		p.profile(c.Rig, "copies", func() { c.measureRollouts(result, p.perRound(3)) })
		c.measureDemands(result)
	}
}

func (c *copiesRun) measureRollouts(result *report, count int) {
	// They take turns, so that any disturbance meets all.
	rig.Say("Timing rollouts to %d namespaces", c.teams)
	var copying, replicating, applying samples
	for range count {
		replicating = append(replicating, c.rollOut("native", func(text string) { c.Replicate(c.teams, "native", text) }))
		applying = append(applying, c.rollOut("applied", c.apply))
		copying = append(copying, c.rollOut("always", c.changeSource))
	}
	rollout := fmt.Sprintf("Copies: change until all %d are up to date", c.teams)
	result.compare(rollout, copying.median(), 1.25, replicatingClient, replicating.median())
	result.compare(rollout, copying.median(), 1.25, replicatingClient+", by apply", applying.median())
}

func (c *copiesRun) measureDemands(result *report) {
	rig.Say("Timing on-demand copies")
	c.Pause(3 * time.Second)
	var quiet, busy demandSamples
	for range demands {
		c.demand(&quiet)
		c.Pause(50 * time.Millisecond)
	}
	result.compare("Copies: reference until the copy exists", quiet.copy.median(), 10, "one write", quiet.write.median())
	for len(busy.copy) < demands {
		c.demandDuringRollout(&busy)
	}
	result.compare("Copies: the same during a rollout", busy.copy.median(), 10, "one write during it", busy.write.median())
	result.compare("Copies: the same during a rollout", busy.copy.median(), 10, "one write at rest", quiet.write.median())
}

func (c *copiesRun) define(name string, when v1alpha1.CopyWhen, text string) {
	c.Create(rig.ConfigMap(rig.Platform, name, text))
	c.Define(name, fmt.Sprintf("{namespaces: %s, sources: [{namespace: %s, name: %s}], copy: {when: %s}}", rig.Teams, rig.Platform, name, when))
	c.Until(name+" is copied", 200*time.Millisecond, func() bool {
		definition := rig.Must(c.Mirage.KubemirageV1alpha1().ClusterProjections().Get(c.Ctx, name, metav1.GetOptions{}))
		return meta.IsStatusConditionTrue(definition.Status.Conditions, v1alpha1.ConditionCopied)
	})
}

// apply is the replicating client with server-side apply, which shows what that costs kube-apiserver.
func (c *copiesRun) apply(text string) {
	rig.Parallel(c.teams, func(number int) {
		object := applycorev1.ConfigMap("applied", rig.Team(number)).WithData(map[string]string{"app.yaml": text})
		rig.Must(c.Kube.CoreV1().ConfigMaps(rig.Team(number)).Apply(c.Ctx, object, metav1.ApplyOptions{FieldManager: "bench"}))
	})
}

func (c *copiesRun) changeSource(text string) { c.Update(rig.ConfigMap(rig.Platform, "always", text)) }

// watch follows the teams' ConfigMaps of one name from now on, by metadata, so that watching costs little.
func (c *copiesRun) watch(namespace, name string) watch.Interface {
	options := metav1.ListOptions{FieldSelector: "metadata.name=" + name + ",metadata.namespace!=" + rig.Platform, Limit: 1}
	options.ResourceVersion = rig.Must(c.configMaps.Namespace(namespace).List(c.Ctx, options)).ResourceVersion
	options.Limit, options.TimeoutSeconds = 0, new(int64(600))
	return rig.Must(c.configMaps.Namespace(namespace).Watch(c.Ctx, options))
}

// awaitEvents fails on any other event, such as the deletion of a copy.
func awaitEvents(events watch.Interface, want watch.EventType, count int) {
	for range count {
		if event := <-events.ResultChan(); event.Type != want {
			rig.Check(fmt.Errorf("want an event of type %s, got %q", want, event.Type))
		}
	}
}

// rollOut times a change until a watcher has seen it in every team.
func (c *copiesRun) rollOut(name string, change func(text string)) time.Duration {
	c.Pause(2 * time.Second)
	events := c.watch("", name)
	defer events.Stop()
	stamp := rig.Stamp()
	start, changed := time.Now(), make(chan error, 1)
	go func() { changed <- rig.Try(func() { change(rig.Document(stamp)) }) }()
	awaitEvents(events, watch.Modified, c.teams)
	taken := time.Since(start)
	rig.Check(<-changed)
	c.Await(rig.Native, rig.Team(c.teams-1), name, stamp)
	rig.Say("  %s: %s", name, duration(taken))
	return taken
}

type demandSamples struct{ copy, write samples }

// demand times one write, and then a copy, from the answer to the write that refers to it.
func (c *copiesRun) demand(into *demandSamples) {
	if c.demanding == c.teams {
		rig.Check(fmt.Errorf("rollouts to %d namespaces are too short to time a copy in them", c.teams))
	}
	team := rig.Team(c.demanding)
	c.demanding++
	events := c.watch(team, "wanted")
	defer events.Stop()
	probe := rig.ConfigMap(rig.Platform, "probe", rig.Document(rig.Stamp()))
	into.write.take(func() { c.Update(probe) })
	rig.Must(c.Kube.CoreV1().Pods(team).Create(c.Ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "user"},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "example.com/main", EnvFrom: []corev1.EnvFromSource{
			{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "wanted"}}},
		}}}},
	}, metav1.CreateOptions{}))
	into.copy.take(func() { awaitEvents(events, watch.Added, 1) })
}

// demandDuringRollout keeps the samples that began before the rollout was over.
func (c *copiesRun) demandDuringRollout(into *demandSamples) {
	events := c.watch("", "always")
	defer events.Stop()
	c.changeSource(rig.Document(rig.Stamp()))
	awaitEvents(events, watch.Modified, 1)
	over := make(chan error, 1)
	go func() { over <- rig.Try(func() { awaitEvents(events, watch.Modified, c.teams-1) }) }()
	for len(over) == 0 && len(into.copy) < demands {
		c.demand(into)
	}
	rig.Check(<-over)
}
