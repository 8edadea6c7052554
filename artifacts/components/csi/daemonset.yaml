# While the driver is down on a node, no Pod with one of its volumes starts or finishes terminating there.
# So it tolerates every taint, and is the last to be evicted.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kubemirage-csi-driver
  namespace: kubemirage-csi
  labels:
    app.kubernetes.io/name: kubemirage
spec:
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  selector:
    matchLabels:
      app.kubernetes.io/name: kubemirage-csi-driver
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kubemirage-csi-driver
    spec:
      serviceAccountName: kubemirage-csi-driver
      priorityClassName: system-node-critical
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - operator: Exists
      containers:
      - name: driver
        image: localhost/kubemirage
        command: [/usr/local/bin/csi-driver]
        args:
        - --node-name=$(NODE_NAME)
        - --kubelet-dir=/var/lib/kubelet
        env:
        - name: NODE_NAME
          valueFrom:
            fieldRef: {fieldPath: spec.nodeName}
        ports:
        - name: http
          containerPort: 8080
        livenessProbe:
          httpGet: {port: http, path: /livez}
          periodSeconds: 10
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {port: http, path: /readyz}
          periodSeconds: 2
          timeoutSeconds: 5
        resources:
          # No limit: the volumes' files count as the driver's memory, and killing it would not free them.
          requests:
            cpu: 10m
            memory: 64Mi
        securityContext:
          # Only a privileged container can make mounts that the node sees.
          privileged: true
          runAsUser: 0
          runAsGroup: 0
          readOnlyRootFilesystem: true
        volumeMounts:
        - {name: pods, mountPath: /var/lib/kubelet/pods, mountPropagation: Bidirectional}
        - {name: state, mountPath: /var/lib/kubelet/plugins/csi.kubemirage.dev, mountPropagation: Bidirectional}
        - {name: registry, mountPath: /var/lib/kubelet/plugins_registry}
      volumes:
      - name: pods
        hostPath: {path: /var/lib/kubelet/pods, type: Directory}
      - name: state
        hostPath: {path: /var/lib/kubelet/plugins/csi.kubemirage.dev, type: DirectoryOrCreate}
      - name: registry
        hostPath: {path: /var/lib/kubelet/plugins_registry, type: Directory}
