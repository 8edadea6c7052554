# An unavailable APIService blocks every namespace deletion in the cluster,
# hence two replicas, spread out, of which one always stays.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kubemirage
  namespace: kubemirage-system
spec:
  replicas: 2
  # kube-apiserver reaches a Pod a moment after it is ready, and Helm does not wait for an APIService.
  # This covers one failed check, which takes 5 seconds, and keeps the old Pod of a rollout that long.
  minReadySeconds: 10
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: kubemirage
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kubemirage
    spec:
      serviceAccountName: kubemirage
      priorityClassName: system-cluster-critical
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: kubemirage
      - topologyKey: topology.kubernetes.io/zone
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: kubemirage
      containers:
      - name: apiserver
        image: localhost/kubemirage
        args:
        - --secure-port=8443
        - --tls-cert-file=/var/run/kubemirage/serving/tls.crt
        - --tls-private-key-file=/var/run/kubemirage/serving/tls.key
        # Keep answering until the Service has stopped sending requests here.
        - --shutdown-delay-duration=5s
        env:
        # The heap grows by half, not double, between collections. Nearly all of it is long-lived.
        - {name: GOGC, value: "50"}
        ports:
        - name: https
          containerPort: 8443
        startupProbe:
          httpGet: {scheme: HTTPS, port: https, path: /livez}
          periodSeconds: 2
          timeoutSeconds: 5
          failureThreshold: 150
        livenessProbe:
          httpGet: {scheme: HTTPS, port: https, path: /livez}
          periodSeconds: 10
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {scheme: HTTPS, port: https, path: /readyz}
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          requests:
            cpu: 100m
            memory: 256Mi
          limits:
            memory: 1Gi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - name: serving
          mountPath: /var/run/kubemirage/serving
          readOnly: true
      volumes:
      - name: serving
        secret:
          secretName: kubemirage-serving
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kubemirage
  namespace: kubemirage-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: kubemirage
