# The driver reads with the token of each Pod. Its own account only reports to those Pods.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kubemirage-csi-driver
  namespace: kubemirage-csi
  labels:
    app.kubernetes.io/name: kubemirage
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubemirage-csi-driver
  labels:
    app.kubernetes.io/name: kubemirage
rules:
- apiGroups: [""]
  resources: [events]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubemirage-csi-driver
  labels:
    app.kubernetes.io/name: kubemirage
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubemirage-csi-driver}
subjects:
- kind: ServiceAccount
  name: kubemirage-csi-driver
  namespace: kubemirage-csi
