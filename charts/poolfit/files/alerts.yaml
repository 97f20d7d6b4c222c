# Each expression drops the replica's labels, so that a change of leader does not restart an alert.
# It keeps any others, such as that of the cluster. A finding's own severity label gives way to the alert's.
- alert: PoolfitMinValuesUnsatisfied
  expr: max without (instance, pod) (poolfit_nodepool_min_values_violation) == 1
  severity: critical
  summary: A node pool no longer meets minValues.
  description: "Pool {{ $labels.nodepool }} has too few values of {{ $labels.key }}. See `kubectl describe pf {{ $labels.nodepool }}`."
  runbook: minvaluesunsatisfied
- alert: PoolfitWorkloadBreaksMinValues
  expr: sum without (instance, pod, severity) (poolfit_nodepool_findings{code="WorkloadBreaksMinValues", severity="Error"}) > 0
  severity: warning
  summary: A Pending pod gets no node because of minValues.
  description: "In pool {{ $labels.nodepool }}. See `poolfit explain --pending`."
  runbook: workloadbreaksminvalues
- alert: PoolfitNoUsableInstanceTypes
  expr: sum without (instance, pod, severity) (poolfit_nodepool_findings{code="NoUsableInstanceTypes"}) > 0
  severity: critical
  summary: A node pool has no usable instance type.
  description: "See `kubectl describe pf {{ $labels.nodepool }}`."
  runbook: nousableinstancetypes
- alert: PoolfitDaemonSetWithoutRoom
  expr: sum without (instance, pod, severity, code) (poolfit_nodepool_findings{code=~"DaemonSetPodPending|InstanceTypesUnusable", severity!="Info"}) > 0
  severity: warning
  summary: A DaemonSet has no room on nodes that run.
  description: "See `kubectl describe pf {{ $labels.nodepool }}`."
  runbook: daemonsetpodpending
- alert: PoolfitLaunchLoopRisk
  expr: sum without (instance, pod, severity) (poolfit_nodepool_findings{code="LaunchLoopRisk"}) > 0
  severity: warning
  summary: Karpenter believes in more room than a node has.
  description: "It may launch nodes in vain. See `kubectl describe pf {{ $labels.nodepool }}`."
  runbook: launchlooprisk
- alert: PoolfitLimitReached
  expr: sum without (instance, pod, severity, code) (poolfit_nodepool_findings{code=~"LimitReached|MinValuesLostToLimits", severity!="Info"}) > 0
  severity: warning
  summary: A node pool's limits keep it from launching.
  description: "See `kubectl describe pf {{ $labels.nodepool }}`."
  runbook: limitreached
- alert: PoolfitWorkloadFitsNowhere
  expr: sum without (instance, pod, severity) (poolfit_cluster_findings{code="WorkloadFitsNowhere", severity="Error"}) > 0
  severity: warning
  summary: A workload fits no pool and no node.
  description: "{{ $value }} such workloads. See `poolfit explain --pending`."
  runbook: workloadfitsnowhere
- alert: PoolfitWorkloadBlocked
  expr: sum without (instance, pod, severity) ({__name__=~"poolfit_(nodepool|cluster)_findings", code="WorkloadBlocked", severity="Error"}) > 0
  severity: warning
  summary: A Pending workload gets no node.
  description: "{{ $value }} such workloads. See `poolfit explain --pending`."
  runbook: workloadblocked
- alert: PoolfitPoolInvalid
  expr: max without (instance, pod) (poolfit_nodepool_ready) == 0
  severity: warning
  summary: A node pool cannot be analysed, so its other alerts cannot fire.
  description: "See `kubectl describe pf {{ $labels.nodepool }}`."
  runbook: invalidspec
- alert: PoolfitStale
  expr: time() - poolfit_last_sync_timestamp_seconds > 60
  severity: warning
  summary: What poolfit knows of the cluster is out of date.
  description: "{{ $labels.instance }} gives the reason at /readyz."
  runbook: the-operator-is-stale
- alert: PoolfitWatchBehind
  expr: poolfit_watch_lag_seconds > 30
  severity: warning
  summary: One of poolfit's watches has fallen behind, so its figures are old.
  description: "{{ $labels.instance }} is {{ $value | humanizeDuration }} behind on {{ $labels.kind }} events."
  runbook: the-operator-is-stale
- alert: PoolfitCannotPublish
  expr: rate(poolfit_reconcile_errors_total[2m]) > 0
  severity: warning
  summary: poolfit cannot compute or write a status.
  description: "The log of {{ $labels.instance }} says why."
  runbook: the-operator-is-stale
- alert: PoolfitAbsent
  expr: absent(poolfit_leader == 1)
  severity: critical
  summary: No replica of poolfit leads, so none of its other alerts can fire.
  description: It is down, is not being scraped, or cannot hold its Lease.
  runbook: the-operator-is-absent
