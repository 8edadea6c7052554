# A Pod mounts a Secret of another namespace, of which no copy is stored. It needs the CSI driver: see docs/volumes.md.
apiVersion: v1
kind: Namespace
metadata: {name: volume-platform}
---
apiVersion: v1
kind: Namespace
metadata:
  name: volume-team
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: Secret
metadata: {name: database, namespace: volume-platform}
stringData: {username: shop, password: example}
---
apiVersion: kubemirage.dev/v1alpha1
kind: ClusterProjection
metadata: {name: volume-database}
spec:
  namespaces: {names: [volume-team]}
  sources:
  - {kind: Secret, namespace: volume-platform, name: database}
  virtual: {name: database}
  mount: {serviceAccounts: [web, "worker-*"]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web, namespace: volume-team}
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: volume-team}
spec:
  serviceAccountName: web
  automountServiceAccountToken: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    seccompProfile: {type: RuntimeDefault}
  containers:
  - name: web
    image: docker.io/library/busybox:1
    command: [sh, -c, "trap exit TERM; while sleep 1; do cat /database/username; echo; done"]
    securityContext:
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
    volumeMounts:
    - {name: database, mountPath: /database}
  volumes:
  - name: database
    csi:
      driver: csi.kubemirage.dev
      readOnly: true
      volumeAttributes: {kind: VirtualSecret, name: database}
