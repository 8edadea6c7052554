{{- if .Values.monitoring.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: kubemirage-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: kubemirage
    grafana_dashboard: "1"
data:
  # Grafana's sidecar writes all dashboards to one directory, under their keys.
  kubemirage.json: {{ .Files.Get "dashboard.json" | quote }}
{{- end }}
