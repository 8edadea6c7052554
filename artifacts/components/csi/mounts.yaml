# Every service account may ask for a mount. The server gives it an object only if the definition's
# mount.serviceAccounts lists the account, or RBAC lets it get that object anyway.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubemirage-mount
  labels:
    app.kubernetes.io/name: kubemirage
rules:
- apiGroups: [virtual.kubemirage.dev]
  resources: [mounts]
  verbs: [get, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubemirage-mount
  labels:
    app.kubernetes.io/name: kubemirage
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubemirage-mount}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:serviceaccounts"}
