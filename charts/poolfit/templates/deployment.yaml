{{- $admission := include "poolfit.admission" . | fromYaml -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "poolfit.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  # A pod is Ready only after its first sync, which takes minutes in the largest clusters.
  progressDeadlineSeconds: 1200
  selector:
    matchLabels: {{- include "poolfit.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "poolfit.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "poolfit.serviceAccountName" . }}
      # A Service named poolfit would otherwise put POOLFIT_* variables among the settings.
      enableServiceLinks: false
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "poolfit.selectorLabels" . | nindent 14 }}
        {{- end }}
      containers:
        - name: poolfit
          {{- with .Values.image }}
          image: "{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ default $.Chart.AppVersion .tag }}{{ end }}"
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          args:
            - run
            - --listen=:{{ .Values.port }}
            - --log-format={{ .Values.logFormat }}
            - --log-level={{ .Values.logLevel }}
            - {{ ternary "--discovery" "--no-discovery" .Values.discovery }}
            # Even with one replica, because two run during a rollout.
            - --leader-elect
            - --lease-namespace={{ .Release.Namespace }}
            - --lease-name={{ include "poolfit.fullname" . }}
            {{- /* An upgrade with --reuse-values from a release without these has none. */}}
            {{- with .Values.karpenter }}
            {{- range $name, $value := .settings }}
            - {{ printf "--karpenter-setting=%s=%v" $name $value | quote }}
            {{- end }}
            {{- with .metricsUrl }}
            - {{ printf "--karpenter-metrics=%s" . | quote }}
            {{- end }}
            {{- end }}
            {{- with (.Values.status).capacityRows }}
            - --status-capacity-rows={{ . }}
            {{- end }}
            {{- if $admission.enabled }}
            - --admission-listen=:{{ $admission.port }}
            - --admission-certificates=/etc/poolfit/tls
            {{- end }}
            {{- with .Values.extraArgs }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with .Values.extraEnv }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: http, containerPort: {{ .Values.port }}}
            {{- if $admission.enabled }}
            - {name: admission, containerPort: {{ $admission.port }}}
          volumeMounts:
            - {name: tls, mountPath: /etc/poolfit/tls, readOnly: true}
            {{- end }}
          # /healthz answers during the first sync, so no sync is too slow for these two.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
      {{- if $admission.enabled }}
      volumes:
        - name: tls
          secret: {secretName: {{ $admission.name }}}
      {{- end }}
