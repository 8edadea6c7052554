# One pull Secret for two registries: the platform's, which it shares, and the team's own.
apiVersion: v1
kind: Namespace
metadata:
  name: pull-platform
---
apiVersion: v1
kind: Namespace
metadata:
  name: pull-team
---
apiVersion: v1
kind: Secret
metadata:
  name: company-registry
  namespace: pull-platform
  annotations: {kubemirage.dev/share-with: "pull-*"}
type: kubernetes.io/dockerconfigjson
stringData:
  .dockerconfigjson: '{"auths": {"registry.example.com": {"username": "company", "password": "example-1"}}}'
---
apiVersion: v1
kind: Secret
metadata: {name: team-registry, namespace: pull-team}
type: kubernetes.io/dockerconfigjson
stringData:
  .dockerconfigjson: '{"auths": {"team.example.org": {"username": "team", "password": "example-2"}}}'
---
apiVersion: kubemirage.dev/v1alpha1
kind: Projection
metadata: {name: regcred, namespace: pull-team}
spec:
  sources:
  - {kind: Secret, namespace: pull-platform, name: company-registry}
  - {kind: Secret, name: team-registry}
  copy: {when: OnDemand, deletionPolicy: WhenUnused}
