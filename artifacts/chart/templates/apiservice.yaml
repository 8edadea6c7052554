{{- if not .Values.copiesOnly }}
# The reference: the APIService of each VirtualGroup is cloned from this one.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.virtual.kubemirage.dev
  labels:
    app.kubernetes.io/name: kubemirage
  {{- if or (not .Values.certificate.secretName) .Values.referenceOwnsClones.enabled }}
  annotations:
    {{- if not .Values.certificate.secretName }}
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/kubemirage-serving
    {{- end }}
    {{- if .Values.referenceOwnsClones.enabled }}
    kubemirage.dev/owns-clones: "true"
    {{- end }}
  {{- end }}
spec:
  group: virtual.kubemirage.dev
  version: v1alpha1
  groupPriorityMinimum: 1000
  versionPriority: 15
  service:
    namespace: {{ .Release.Namespace | quote }}
    name: kubemirage
    port: {{ .Values.service.port }}
  {{- if .Values.certificate.secretName }}
  caBundle: {{ b64enc .Values.certificate.caBundle }}
  {{- end }}
{{- end }}
