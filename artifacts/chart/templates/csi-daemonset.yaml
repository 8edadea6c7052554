{{- if (.Values.csi).enabled }}
{{- $kubelet := trimSuffix "/" .Values.csi.kubeletDir }}
# While the driver is down on a node, no Pod with one of its volumes starts or finishes terminating there.
# So it tolerates every taint, and is the last to be evicted.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kubemirage-csi-driver
  namespace: {{ .Values.csi.namespace | quote }}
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
        {{- mergeOverwrite (dict "kubernetes.io/os" "linux") (default dict .Values.csi.nodeSelector) | toYaml | nindent 8 }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      tolerations:
      - operator: Exists
      containers:
      - name: driver
        image: {{ include "kubemirage.image" . }}
        {{- with .Values.image.pullPolicy }}
        imagePullPolicy: {{ . }}
        {{- end }}
        command: [/usr/local/bin/csi-driver]
        args:
        - --node-name=$(NODE_NAME)
        - --kubelet-dir={{ $kubelet }}
        {{- range .Values.csi.extraArgs }}
        - {{ quote . }}
        {{- end }}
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
          {{- with .Values.csi.resources }}
          {{- toYaml . | nindent 10 }}
          {{- else }}
          # No limit: the volumes' files count as the driver's memory, and killing it would not free them.
          requests:
            cpu: 10m
            memory: 64Mi
          {{- end }}
        securityContext:
          # Only a privileged container can make mounts that the node sees.
          privileged: true
          runAsUser: 0
          runAsGroup: 0
          readOnlyRootFilesystem: true
        volumeMounts:
        - {name: pods, mountPath: {{ $kubelet }}/pods, mountPropagation: Bidirectional}
        - {name: state, mountPath: {{ $kubelet }}/plugins/csi.kubemirage.dev, mountPropagation: Bidirectional}
        - {name: registry, mountPath: {{ $kubelet }}/plugins_registry}
      volumes:
      - name: pods
        hostPath: {path: {{ $kubelet }}/pods, type: Directory}
      - name: state
        hostPath: {path: {{ $kubelet }}/plugins/csi.kubemirage.dev, type: DirectoryOrCreate}
      - name: registry
        hostPath: {path: {{ $kubelet }}/plugins_registry, type: Directory}
{{- end }}
