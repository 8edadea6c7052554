{{- /* Changes the Deployment in place. */ -}}
{{- define "kubemirage.deployment" -}}
  {{- $values := .chart.Values }}
  {{- $pod := .object.spec.template }}
  {{- $container := first $pod.spec.containers }}

  {{- with $values.replicas }}{{ $_ := set $.object.spec "replicas" . }}{{ end }}
  {{- range $field := list "imagePullSecrets" "priorityClassName" "tolerations" "affinity" "topologySpreadConstraints" }}
    {{- with get $values $field }}{{ $_ := set $pod.spec $field . }}{{ end }}
  {{- end }}
  {{- with $values.nodeSelector }}{{ $_ := mergeOverwrite $pod.spec (dict "nodeSelector" .) }}{{ end }}
  {{- with $values.podLabels }}{{ $_ := mergeOverwrite $pod.metadata (dict "labels" .) }}{{ end }}
  {{- with $values.podAnnotations }}{{ $_ := mergeOverwrite $pod.metadata (dict "annotations" .) }}{{ end }}
  {{- with $values.certificate.secretName }}{{ $_ := set (first $pod.spec.volumes).secret "secretName" . }}{{ end }}

  {{- $image := printf "%s:%s" $values.image.repository (default .chart.Chart.AppVersion $values.image.tag) }}
  {{- with $values.image.digest }}{{ $image = printf "%s@%s" $values.image.repository . }}{{ end }}
  {{- $_ := set $container "image" $image }}
  {{- with $values.image.pullPolicy }}{{ $_ := set $container "imagePullPolicy" . }}{{ end }}
  {{- with $values.resources }}{{ $_ := set $container "resources" . }}{{ end }}
  {{- $_ := set $container "args" (concat $container.args (include "kubemirage.flags" .chart | fromYamlArray)) }}

  {{- /* Server-side apply refuses a name that comes twice. */}}
  {{- $env := default list $values.extraEnv }}
  {{- $replaced := list }}
  {{- range $env }}{{ $replaced = append $replaced .name }}{{ end }}
  {{- range reverse $container.env }}
    {{- if not (has .name $replaced) }}{{ $env = prepend $env . }}{{ end }}
  {{- end }}
  {{- $_ := set $container "env" $env }}
{{- end }}

{{- /* The server's flags beyond those of the manifest, as a YAML list. */ -}}
{{- define "kubemirage.flags" -}}
{{- if ne .Release.Namespace "kubemirage-system" }}
- --namespace={{ .Release.Namespace }}
{{- end }}
{{- if .Values.copiesOnly }}
- --copies-only
{{- end }}
{{- with .Values.clusterName }}
- --cluster-name={{ . }}
{{- end }}
{{- with .Values.honorAnnotations }}
- --honor-annotations={{ join "," . }}
- --annotation-push-from={{ join "," $.Values.annotationPushFrom }}
{{- end }}
{{- with .Values.annotationExcludeNamespaces }}
- --annotation-exclude-namespaces={{ join "," . }}
{{- end }}
{{- with .Values.replicatorSkipKinds }}
- --replicator-skip-kinds={{ join "," . }}
{{- end }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}
