{{- if hasPrefix "system-" (default "" .Values.priorityClassName) }}
# Some clusters, such as GKE, admit a Pod of a system priority class only where a quota covers that class.
# This one is there to exist, and is too large to hold up a rollout or more replicas.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: kubemirage-critical-pods
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: kubemirage
spec:
  hard:
    pods: 1M
  scopeSelector:
    matchExpressions:
    - {scopeName: PriorityClass, operator: In, values: [{{ quote .Values.priorityClassName }}]}
{{- end }}
