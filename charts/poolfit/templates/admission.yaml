{{- $admission := include "poolfit.admission" . | fromYaml }}
{{- if $admission.enabled }}
{{- $name := $admission.name }}
{{- $host := printf "%s.%s.svc" $name .Release.Namespace }}
{{- $metadata := dict "name" $name "namespace" .Release.Namespace "labels" (include "poolfit.labels" . | fromYaml) }}
{{- $bundle := "" }}
apiVersion: v1
kind: Service
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  selector: {{- include "poolfit.selectorLabels" . | nindent 4 }}
  ports:
    - {name: admission, port: 443, targetPort: admission}
{{- if ($admission.certManager).enabled }}
{{- if not $admission.certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  selfSigned: {}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  secretName: {{ $name }}
  dnsNames: [{{ $host | quote }}]
  issuerRef: {{- default (dict "kind" "Issuer" "name" $name) $admission.certManager.issuerRef | toYaml | nindent 4 }}
{{- else }}
{{- /* It lasts ten years, and an upgrade in the second half of those renews it. */}}
{{- $stored := lookup "v1" "Secret" .Release.Namespace $name }}
{{- $data := default dict $stored.data }}
{{- $renewal := dig "metadata" "annotations" "poolfit.dev/renew-after" "" $stored }}
{{- if lt $renewal (now | date "2006-01-02") }}
{{- $authority := genCA $name 3650 }}
{{- $certificate := genSignedCert $name nil (list $host) 3650 $authority }}
{{- /* Pods serve the old certificate until their volume is updated, so its authority stays trusted. */}}
{{- $earlier := get $data "ca.crt" | b64dec | regexFind "(?s)-----BEGIN.*?END CERTIFICATE-----\n" }}
{{- $data = dict "ca.crt" (print $authority.Cert $earlier | b64enc) "tls.crt" (b64enc $certificate.Cert) "tls.key" (b64enc $certificate.Key) }}
{{- $renewal = now | dateModify "43800h" | date "2006-01-02" }}
{{- end }}
{{- $bundle = get $data "ca.crt" }}
---
apiVersion: v1
kind: Secret
metadata: {{- merge (dict "annotations" (dict "poolfit.dev/renew-after" $renewal)) $metadata | toYaml | nindent 2 }}
type: kubernetes.io/tls
data: {{- toYaml $data | nindent 2 }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ include "poolfit.fullname" . }}
  labels: {{- include "poolfit.labels" . | nindent 4 }}
  {{- if not $bundle }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}
  {{- end }}
webhooks:
  - name: warnings.poolfit.dev
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: None
    clientConfig:
      service: {name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}, path: /warn}
      {{- with $bundle }}
      caBundle: {{ . }}
      {{- end }}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
    matchConditions:
      - name: not-made-by-a-controller
        expression: >-
          object == null || !has(object.metadata.ownerReferences) ||
          !object.metadata.ownerReferences.exists(owner, has(owner.controller) && owner.controller)
      - name: spec-has-changed
        expression: request.operation != "UPDATE" || object.spec != oldObject.spec
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
      - {apiGroups: [apps], apiVersions: [v1], resources: [daemonsets, deployments, replicasets, statefulsets], operations: [CREATE, UPDATE]}
      - {apiGroups: [batch], apiVersions: [v1], resources: [cronjobs, jobs], operations: [CREATE, UPDATE]}
      - {apiGroups: [karpenter.sh], apiVersions: [v1], resources: [nodepools], operations: [CREATE, UPDATE, DELETE]}
      - {apiGroups: [poolfit.dev], apiVersions: [v1alpha1], resources: [nodepools], operations: [UPDATE]}
{{- end }}
