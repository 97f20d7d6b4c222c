{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "poolfit.metadata" $ | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "poolfit.selectorLabels" $ | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {port: {{ $.Values.port }}}
      {{- with .from }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- $admission := include "poolfit.admission" $ | fromYaml }}
    {{- if $admission.enabled }}
    # From anywhere, as a managed API server calls from addresses that no selector can name.
    - ports:
        - {port: {{ $admission.port }}}
    {{- end }}
  egress:
    - ports:
        {{- range .apiServer.ports }}
        - {port: {{ . }}}
        {{- end }}
      {{- with .apiServer.to }}
      to: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- if and .karpenter ($.Values.karpenter).metricsUrl }}
    - ports:
        {{- range .karpenter.ports }}
        - {port: {{ . }}}
        {{- end }}
      {{- with .karpenter.to }}
      to: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
    # Some clusters give the API server as a name.
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
{{- end }}
{{- end }}
