{{- define "kubemirage.servingSecret" -}}
{{ .Values.certificate.secretName | default "kubemirage-serving" | quote }}
{{- end }}

{{- define "kubemirage.monitoringLabels" -}}
{{ mergeOverwrite (dict "app.kubernetes.io/name" "kubemirage") (default dict .Values.monitoring.labels) | toYaml }}
{{- end }}
