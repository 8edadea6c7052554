# A pull Secret that is served to every team, and copied only to the one whose Deployment names it.
apiVersion: v1
kind: Namespace
metadata:
  name: demand-platform
---
apiVersion: v1
kind: Namespace
metadata:
  name: demand-team-a
---
apiVersion: v1
kind: Namespace
metadata:
  name: demand-team-b
---
apiVersion: v1
kind: Secret
metadata: {name: regcred, namespace: demand-platform}
type: kubernetes.io/dockerconfigjson
stringData:
  .dockerconfigjson: '{"auths": {"registry.example.com": {"username": "company", "password": "example"}}}'
---
apiVersion: kubemirage.dev/v1alpha1
kind: ClusterProjection
metadata: {name: regcred}
spec:
  namespaces: {names: ["demand-team-*"]}
  sources:
  - {kind: Secret, namespace: demand-platform, name: regcred}
  copy: {when: OnDemand, deletionPolicy: WhenUnused}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: demand-team-a}
spec:
  replicas: 0
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      imagePullSecrets: [{name: regcred}]
      containers:
      - {name: web, image: registry.example.com/web}
