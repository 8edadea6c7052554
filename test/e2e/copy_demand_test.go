package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

const gatewayCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gateways.gateway.networking.k8s.io
  annotations: {api-approved.kubernetes.io: "unapproved, for a test"}
spec:
  group: gateway.networking.k8s.io
  scope: Namespaced
  names: {kind: Gateway, plural: gateways}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

func TestEveryConsumerDemandsACopy(t *testing.T) {
	h := harness.New(t)
	team := h.Namespace("team")
	object := func(apiVersion, kind, name, body string) string {
		return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {namespace: \"${team}\", name: %s}\n%s\n", apiVersion, kind, name, body)
	}
	// Each consumer refers to the Secret NAME.
	pod := func(fields, container string) string {
		return "{" + fields + " containers: [{name: main, image: example.com/main, " + container + "}]}"
	}
	template := func(restartPolicy, fields, container string) string {
		return "template: {metadata: {labels: {app: NAME}}, spec: " + pod("restartPolicy: "+restartPolicy+", "+fields, container) + "}"
	}
	const selector, envFrom = "selector: {matchLabels: {app: NAME}}, ", "envFrom: [{secretRef: {name: NAME}}]"
	consumers := map[string]string{
		"pod":         object("v1", "Pod", "NAME", "spec: "+pod("volumes: [{name: v, secret: {secretName: NAME}}],", "")),
		"deployment":  object("apps/v1", "Deployment", "NAME", "spec: {replicas: 0, paused: true, "+selector+template("Always", "imagePullSecrets: [{name: NAME}],", "")+"}"),
		"statefulset": object("apps/v1", "StatefulSet", "NAME", "spec: {replicas: 0, "+selector+template("Always", "volumes: [{name: v, projected: {sources: [{secret: {name: NAME}}]}}],", "")+"}"),
		"daemonset":   object("apps/v1", "DaemonSet", "NAME", "spec: {"+selector+template("Always", "volumes: [{name: v, csi: {driver: example.com, nodePublishSecretRef: {name: NAME}}}],", "")+"}"),
		"replicaset":  object("apps/v1", "ReplicaSet", "NAME", "spec: {replicas: 0, "+selector+template("Always", "", "env: [{name: A, valueFrom: {secretKeyRef: {name: NAME, key: a}}}]")+"}"),
		"job":         object("batch/v1", "Job", "NAME", "spec: {suspend: true, "+template("Never", "initContainers: [{name: init, image: example.com/init, "+envFrom+"}],", "")+"}"),
		"cronjob":     object("batch/v1", "CronJob", "NAME", "spec: {schedule: '@yearly', jobTemplate: {spec: {"+template("Never", "", envFrom)+"}}}"),
		"account":     object("v1", "ServiceAccount", "NAME", "imagePullSecrets: [{name: NAME}]"),
		"ingress":     object("networking.k8s.io/v1", "Ingress", "NAME", "spec: {tls: [{secretName: NAME}], defaultBackend: {service: {name: web, port: {number: 80}}}}"),
		"gateway":     object("gateway.networking.k8s.io/v1", "Gateway", "NAME", "spec: {listeners: [{tls: {certificateRefs: [{name: NAME}, {name: unused, namespace: other}]}}]}"),
		"annotation":  `{apiVersion: v1, kind: Namespace, metadata: {name: "${team}", annotations: {kubemirage.dev/demand: "other, NAME"}}}`,
	}
	define := func(name string) {
		h.Apply(stored("Projection", "team", name, `{sources: [{inline: {a: b}}], virtual: {kind: VirtualSecret}, copy: {when: OnDemand}}`))
	}
	define("ephemeral")
	define("unused")
	for name := range consumers {
		define(name)
	}
	for name := range consumers {
		realProjection(h, team, name).awaitCopied(v1alpha1.ReasonCopied, "as soon as something refers to it")
	}
	// The API comes after the definitions, and a ConfigMap of the name is not the Secret.
	h.Apply(gatewayCRD + workloadUsing("DaemonSet", "team", "other-kind", "unused"))
	realObject{h, corev1.SchemeGroupVersion.WithResource("serviceaccounts"), team, "default"}.awaitField("default", "metadata", "name")
	for name, consumer := range consumers {
		realSecret(h, team, name).assertAbsent(t)
		h.Apply(strings.ReplaceAll(consumer, "NAME", name))
		realSecret(h, team, name).awaitData("a", "b")
	}

	const debugger = `{"spec": {"ephemeralContainers": [{"name": "debug", "image": "example.com/debug", "envFrom": [{"secretRef": {"name": "ephemeral"}}]}]}}`
	_, err := h.Kube.CoreV1().Pods(team).Patch(t.Context(), "pod", types.StrategicMergePatchType, []byte(debugger), metav1.PatchOptions{}, "ephemeralcontainers")
	require.NoError(t, err)
	realSecret(h, team, "ephemeral").awaitData("a", "b")
	realSecret(h, team, "unused").assertAbsent(t)
}

func TestCopyExampleOnDemand(t *testing.T) {
	h := harness.New(t)
	h.ApplyFile("artifacts/examples/copies/on-demand.yaml")
	realSecret(h, "demand-team-a", "regcred").awaitField("kubernetes.io/dockerconfigjson", "type")
	realClusterProjection(h, "regcred").awaitCopied(v1alpha1.ReasonCopied, "in 1 namespace")
	realSecret(h, "demand-team-b", "regcred").assertAbsent(t)
}

// It runs alone, since any other definition that is OnDemand would keep consumers watched.
func TestACopyOfAnEarlierKindGoesWithItsLastReference(t *testing.T) {
	h := harness.Alone(t).Test
	team := h.Namespace("team")
	grantServer(h, "limits", copyVerbs, "", "limitranges")
	h.Apply(workloadUsing("DaemonSet", "team", "web", "app") +
		stored("ClusterProjection", "", "${app}", `{namespaces: {names: [${team}]}, sources: [{inline: {a: b}}], copy: {when: OnDemand, name: app}}`))
	old, definition := realConfigMap(h, team, "app"), realClusterProjection(h, "${app}")
	before := old.awaitData("a", "b")

	definition.edit(`{"spec": {"copy": {"kind": "LimitRange"}}}`)
	definition.awaitCopied(v1alpha1.ReasonCopied, "LimitRange app is written as soon as")
	old.assertUnchanged(before)
	h.Kubectl("delete", "-n", team, "daemonset/web")
	old.awaitGone()
}
