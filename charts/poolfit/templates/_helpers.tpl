{{- define "poolfit.name" -}}
{{- default .Chart.Name .Values.nameOverride | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "poolfit.fullname" -}}
{{- $name := include "poolfit.name" . -}}
{{- $usual := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) -}}
{{- default $usual .Values.fullnameOverride | trunc 53 | trimSuffix "-" -}}
{{- end -}}

{{- define "poolfit.serviceAccountName" -}}
{{- if .Values.serviceAccount.create -}}
{{- default (include "poolfit.fullname" .) .Values.serviceAccount.name -}}
{{- else -}}
{{- required "serviceAccount.name is needed when serviceAccount.create is false" .Values.serviceAccount.name -}}
{{- end -}}
{{- end -}}

{{- define "poolfit.selectorLabels" -}}
app.kubernetes.io/name: {{ include "poolfit.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "poolfit.labels" -}}
{{ include "poolfit.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end -}}

{{/* Takes the root and further labels. */}}
{{- define "poolfit.metadataWith" -}}
{{- $root := first . -}}
name: {{ include "poolfit.fullname" $root }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- merge dict (last .) (include "poolfit.labels" $root | fromYaml) | toYaml | nindent 2 }}
{{- end -}}

{{- define "poolfit.metadata" -}}
{{- include "poolfit.metadataWith" (list . dict) -}}
{{- end -}}

{{/* With its defaults, which an upgrade with --reuse-values lacks. */}}
{{- define "poolfit.admission" -}}
{{- $defaults := dict "port" 9443 "name" (printf "%s-admission" (include "poolfit.fullname" .)) -}}
{{- merge (deepCopy (default dict .Values.admission)) $defaults | toYaml -}}
{{- end -}}
