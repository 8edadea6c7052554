apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubemirage-refresh-pods
  labels:
    app.kubernetes.io/name: kubemirage
rules:
# The policy kubemirage-server-pods limits this to one annotation.
- apiGroups: [""]
  resources: [pods]
  verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubemirage-refresh-pods
  labels:
    app.kubernetes.io/name: kubemirage
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubemirage-refresh-pods}
subjects:
- {kind: ServiceAccount, namespace: kubemirage-system, name: kubemirage}
