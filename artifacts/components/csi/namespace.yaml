# The driver's Pods are privileged, so they stay out of the server's restricted namespace.
apiVersion: v1
kind: Namespace
metadata:
  name: kubemirage-csi
  labels:
    app.kubernetes.io/name: kubemirage
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/warn: privileged
---
# Some clusters, such as GKE, admit a Pod of a system priority class only where a quota covers that class.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: kubemirage-csi-critical-pods
  namespace: kubemirage-csi
  labels:
    app.kubernetes.io/name: kubemirage
spec:
  hard:
    pods: 1M
  scopeSelector:
    matchExpressions:
    - {scopeName: PriorityClass, operator: In, values: [system-node-critical]}
