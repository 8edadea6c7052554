apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: csi.kubemirage.dev
  labels:
    app.kubernetes.io/name: kubemirage
spec:
  volumeLifecycleModes: [Ephemeral]
  attachRequired: false
  podInfoOnMount: true
  fsGroupPolicy: File
  # The Pod's token for kube-apiserver. The kubelet renews it by publishing the volume again.
  tokenRequests:
  - audience: ""
  requiresRepublish: true
