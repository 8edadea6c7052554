package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/rig"
)

const (
	costlyTenant, quietTenant = "costly", "quiet"
	costlyProjections         = 500
	// costlyExpression takes 10,000 steps, and reads the source so that each change runs it again.
	costlyExpression = `string(lists.range(100).map(a, lists.range(100).filter(b, a + b == size(data['app.yaml']) % 100).size()).sum())`
)

func (s *soak) fill() {
	s.CreateTeams(s.teams)
	stamp := rig.Stamp()
	for _, tenant := range []string{costlyTenant, quietTenant} {
		s.CreateNamespace(tenant)
		s.Create(rig.ConfigMap(tenant, "input", rig.Document(stamp)))
	}
	s.Create(rig.ConfigMap(rig.Platform, "app", rig.Document(stamp)))
	s.Define("app", fmt.Sprintf("{namespaces: %s, sources: [{namespace: %s, name: app}, {name: overrides, optional: true}]}", rig.Teams, rig.Platform))

	rig.Say("Creating %d costly Projections", costlyProjections)
	project := func(namespace, name string, expressions ...v1alpha1.Expression) {
		rig.Must(s.Mirage.KubemirageV1alpha1().Projections(namespace).Create(s.Ctx, &v1alpha1.Projection{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       v1alpha1.ProjectionSpec{Sources: []v1alpha1.Source{{Name: "input"}}, Expressions: expressions},
		}, metav1.CreateOptions{}))
	}
	project(quietTenant, "own")
	rig.Parallel(costlyProjections, func(number int) {
		project(costlyTenant, fmt.Sprint("costly-", number), v1alpha1.Expression{Into: "/count", Expression: costlyExpression})
	})
	rig.Parallel(costlyProjections, func(number int) {
		s.Until("the costly Projections are served", time.Second, func() bool {
			return s.Has(rig.Virtual, costlyTenant, fmt.Sprint("costly-", number), stamp)
		})
	})
}

func (s *soak) changeShared() {
	s.every(2*time.Second, func(int) { s.Update(rig.ConfigMap(rig.Platform, "app", rig.Document(rig.Stamp()))) })
}

// changeCostly comes more often than the tenant's Projections can be resolved.
func (s *soak) changeCostly() {
	s.every(time.Second, func(int) { s.Update(rig.ConfigMap(costlyTenant, "input", rig.Document(rig.Stamp()))) })
}

// churnNamespaces keeps five passing namespaces, each with an override of its own.
func (s *soak) churnNamespaces() {
	name := func(round int) string { return fmt.Sprint("team-passing-", round) }
	s.every(3*time.Second, func(round int) {
		s.CreateNamespace(name(round))
		s.Create(rig.ConfigMap(name(round), "overrides", "owner: "+name(round)))
		if round >= 5 {
			rig.Check(s.Kube.CoreV1().Namespaces().Delete(s.Ctx, name(round-5), metav1.DeleteOptions{}))
		}
	})
}

// churnWatchers opens watches that read for a few seconds and leave without a word.
func (s *soak) churnWatchers() {
	client := rig.Must(rest.HTTPClientFor(s.ReaderConfig))
	s.every(0, func(round int) {
		ctx, cancel := context.WithTimeout(s.Ctx, 3*time.Second)
		defer cancel()
		rig.Parallel(rig.Workers, func(number int) {
			url := s.Config.Host + rig.Virtual.In(rig.Team((round*rig.Workers+number)%s.teams)) + "?watch=true"
			// They all end in an error: the deadline, or a kill.
			if response, err := client.Do(rig.Must(http.NewRequestWithContext(ctx, http.MethodGet, url, nil))); err == nil {
				defer response.Body.Close()
				_, _ = io.Copy(io.Discard, response.Body)
			}
		})
		<-ctx.Done()
	})
}

func (s *soak) killReplica() {
	s.every(s.killEvery, func(round int) {
		if round > 0 {
			rig.Say("  killing a replica")
			s.Ctl("kill", fmt.Sprint(killed))
			s.lastKill.Store(new(time.Now()))
			s.Ctl("start", fmt.Sprint(killed))
			s.lastStart.Store(new(time.Now()))
			rig.Say("  it serves again")
			s.kills++
		}
	})
}
