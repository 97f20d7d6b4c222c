image:
  # No image is published. Build the Dockerfile, push it, and name it here.
  repository: poolfit
  # By default the chart's appVersion.
  tag: ""
  # Wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# All replicas keep a full picture; the one that holds the Lease writes.
replicaCount: 2
nameOverride: ""
fullnameOverride: ""

crds:
  enabled: true
  # Deleting a CRD deletes every object of its kind, so an uninstall leaves them.
  keep: true

rbac:
  create: true
  # Lets the built-in view role read NodePools and InstanceCatalogs.
  aggregateToView: true
serviceAccount:
  create: true
  name: ""
  annotations: {}

# Keep a NodePool for each Karpenter NodePool and each managed node group.
discovery: true
karpenter:
  # Variables of Karpenter's controller, such as MIN_VALUES_POLICY. They win over those of its Pods.
  settings: {}
  # Its /metrics, for current prices and availability, such as http://karpenter.kube-system:8080/metrics.
  metricsUrl: ""
status:
  # 0 keeps a status short, with rows for the instance types that run or that a finding names.
  # Up to 64 lists that many types in full, each in some 40 lines of `kubectl describe`.
  capacityRows: 0
admission:
  # Warn at `kubectl apply` of a workload, a DaemonSet or a NodePool. It never denies one.
  enabled: false
  port: 9443
  certManager:
    # Otherwise the chart makes the certificate. Use cert-manager if you render with `helm template` or Argo CD.
    enabled: false
    # By default a self-signed Issuer of the chart's own.
    issuerRef: {}
logFormat: json
logLevel: info
port: 8080
# See docs/reference/commands.md for the flags of `poolfit run`.
extraArgs: []
extraEnv: []

# Enough for 60 broad pools, or for 20,000 pods without the webhook; BENCHMARKS.md has a sizing table.
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 512Mi}

podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# By default the replicas prefer different nodes.
topologySpreadConstraints: []
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

podDisruptionBudget:
  enabled: false
  maxUnavailable: 1

networkPolicy:
  enabled: false
  # Who may scrape; by default anyone.
  from: []
  # Where the API server is; by default anywhere, on these ports.
  apiServer:
    to: []
    ports: [443, 6443]
  # Where karpenter.metricsUrl is, if that is set.
  karpenter:
    to: []
    ports: [8080]

serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
  # Keeps the namespace label of poolfit_namespace_requests from becoming exported_namespace.
  honorLabels: true
  relabelings: []
  metricRelabelings: []

prometheusRule:
  enabled: false
  labels: {}
  # How long a fault must last.
  for: 10m
  # The http(s) address of your copy of docs/findings.md. Each alert then links to its entry there.
  runbookUrl: ""
  # The share of a limit at which PoolfitLimitNear fires.
  limitNearPercent: 90
  # Added to every alert.
  alertLabels: {}
  # Names of alerts to leave out.
  disabled: []

grafanaDashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}
