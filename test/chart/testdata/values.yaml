# These values give the changes in patches.yaml, and the role in extra-kinds.yaml.
image: {repository: "example.com:5000/kubemirage", tag: "1.20", pullPolicy: Always}
certificate: {secretName: own, caBundle: "-----BEGIN CERTIFICATE-----"}
honorAnnotations: [replicator, reflector]
annotationPushFrom: ["*-platform", infra]
annotationExcludeNamespaces: ["kube-*", vault]
replicatorSkipKinds: [Role, RoleBinding]
extraKinds:
  sources: [{resources: [services]}]
  copies: [{group: rbac.authorization.k8s.io, resources: [rolebindings]}]
  rules: [{apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [view], verbs: [bind]}]
monitoring: {enabled: true, labels: {release: prometheus}}
clusterName: east
extraArgs: [-v=2, "--audit-log-path=a: b"]
extraEnv: [{name: GOGC, value: "80"}, {name: HTTPS_PROXY, value: "http://proxy.example.com"}]
service: {port: 8443}
replicas: 3
resources: {requests: {memory: 2Gi}}
imagePullSecrets: [{name: registry}]
priorityClassName: system-node-critical
tolerations: [{operator: Exists, effect: NoExecute, tolerationSeconds: 3000000}]
affinity: {nodeAffinity: {}}
topologySpreadConstraints: [{topologyKey: rack, maxSkew: 2, whenUnsatisfiable: DoNotSchedule}]
nodeSelector: {pool: system}
podLabels: {team: platform}
podAnnotations: {example.com/scrape: "true"}
global: {anything: true}
