{{- with .Values.prometheusRule }}
{{- if .enabled }}
{{- $settings := . }}
{{- $pods := printf "-n %s -l app.kubernetes.io/instance=%s" $.Release.Namespace $.Release.Name }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "poolfit.metadataWith" (list $ .labels) | nindent 2 }}
spec:
  groups:
    - name: poolfit
      rules:
        {{- range $.Files.Get "files/alerts.yaml" | fromYamlArray }}
        {{- if not (has .alert $settings.disabled) }}
        - alert: {{ .alert }}
          expr: {{ .expr | replace "LIMIT_NEAR_PERCENT" (default 90 $settings.limitNearPercent | toString) | quote }}
          for: {{ $settings.for }}
          labels: {{- merge (dict "severity" .severity) (default (dict) .labels) $settings.alertLabels | toYaml | nindent 12 }}
          annotations:
            summary: {{ .summary | quote }}
            description: {{ .description | replace "OPERATOR_PODS" $pods | quote }}
            {{- /* A relative link leads nowhere from a pager. */}}
            {{- if regexMatch "^https?://" (default "" $settings.runbookUrl) }}
            runbook_url: {{ printf "%s#%s" $settings.runbookUrl .runbook | quote }}
            {{- end }}
        {{- end }}
        {{- end }}
{{- end }}
{{- end }}
