{{- if .Values.monitoring.enabled }}
# The label job, by which the rules and the dashboard select, is the Service's name.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: kubemirage
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "kubemirage.monitoringLabels" . | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: kubemirage
  endpoints:
  - port: https
    scheme: https
    path: /metrics
    interval: 30s
    authorization:
      credentials: {name: kubemirage-metrics, key: token}
    tlsConfig:
      # Pods are scraped by address, and the certificate names the Service.
      serverName: kubemirage.{{ .Release.Namespace }}.svc
      ca:
        secret:
          name: {{ include "kubemirage.servingSecret" . }}
          key: ca.crt
{{- end }}
