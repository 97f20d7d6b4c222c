# Each expression drops the replica's labels, so that a change of leader does not restart an alert.
# It keeps any others, such as that of the cluster. A finding's own severity label gives way to the alert's.
# An acknowledged finding is an Info, and so raises none. The template fills in the words in capitals.
- alert: PoolfitMinValuesUnsatisfied
  expr: >-
    max without (instance, pod) (poolfit_nodepool_min_values_violation) == 1 and ignoring (key)
    max without (instance, pod, code, severity) (poolfit_nodepool_findings{code="MinValuesUnsatisfied", severity="Error"})
  severity: critical
  summary: A node pool no longer meets minValues.
  description: >-
    Pool {{ $labels.nodepool }} has too few values of {{ $labels.key }}, so Karpenter launches no node in it.
    Allow more types, or shrink the DaemonSets. Run `poolfit fix {{ $labels.nodepool }}`.
  runbook: minvaluesunsatisfied
- alert: PoolfitMinValuesUnsatisfied
  expr: >-
    max without (instance, pod) (poolfit_nodepool_min_values_violation) == 1 and ignoring (key)
    max without (instance, pod, code, severity) (poolfit_nodepool_findings{code="MinValuesUnsatisfied", severity="Warning"})
    unless ignoring (key)
    max without (instance, pod, code, severity) (poolfit_nodepool_findings{code="MinValuesUnsatisfied", severity="Error"})
  severity: warning
  summary: A node pool no longer meets minValues.
  description: >-
    Pool {{ $labels.nodepool }} has too few values of {{ $labels.key }}. Under BestEffort it still gets nodes, from fewer types.
    Allow more types, or shrink the DaemonSets. Run `poolfit fix {{ $labels.nodepool }}`.
  runbook: minvaluesunsatisfied
- alert: PoolfitWorkloadBreaksMinValues
  expr: sum without (instance, pod, severity) (poolfit_nodepool_findings{code="WorkloadBreaksMinValues", severity="Error"}) > 0
  severity: warning
  summary: A Pending pod gets no node because of minValues.
  description: >-
    Too few types of pool {{ $labels.nodepool }} hold a Pending pod to meet minValues.
    Allow larger types, or lower minValues. Run `poolfit fix {{ $labels.nodepool }}`.
  runbook: workloadbreaksminvalues
- alert: PoolfitNoUsableInstanceTypes
  expr: sum without (instance, pod, severity) (poolfit_nodepool_findings{code="NoUsableInstanceTypes", severity!="Info"}) > 0
  severity: critical
  summary: A node pool has no usable instance type.
  description: >-
    No type meets the requirements of pool {{ $labels.nodepool }} and has room beside the DaemonSets.
    Widen the requirements, or shrink the DaemonSets. Run `poolfit fix {{ $labels.nodepool }}`.
  runbook: nousableinstancetypes
- alert: PoolfitDaemonSetWithoutRoom
  expr: sum without (instance, pod, severity, code) (poolfit_nodepool_findings{code=~"DaemonSetPodPending|InstanceTypesUnusable", severity!="Info"}) > 0
  severity: warning
  summary: A DaemonSet has no room on nodes that run.
  description: >-
    Nodes of pool {{ $labels.nodepool }} lack the room or the host port that a DaemonSet asks for.
    Lower its requests, or give it a priority class that preempts. Run `poolfit fix {{ $labels.nodepool }}`.
  runbook: daemonsetpodpending
- alert: PoolfitLaunchLoopRisk
  expr: sum without (instance, pod, severity) (poolfit_nodepool_findings{code="LaunchLoopRisk", severity!="Info"}) > 0
  severity: warning
  summary: Karpenter believes in more room than a node has.
  description: >-
    In pool {{ $labels.nodepool }}, Karpenter would launch node after node that cannot hold a workload's pod.
    Tell it of the real DaemonSets and reservations. Run `poolfit fix {{ $labels.nodepool }}`.
  runbook: launchlooprisk
- alert: PoolfitLimitReached
  expr: sum without (instance, pod, severity, code) (poolfit_nodepool_findings{code=~"LimitReached|MinValuesLostToLimits", severity!="Info"}) > 0
  severity: warning
  summary: A node pool's limits keep it from launching.
  description: >-
    Too few types fit in what is left of the limits of pool {{ $labels.nodepool }}.
    Raise spec.limits. Run `poolfit fix {{ $labels.nodepool }}`.
  runbook: limitreached
- alert: PoolfitLimitNear
  expr: >-
    max without (instance, pod) ((poolfit_nodepool_limit - poolfit_nodepool_limit_remaining) / (poolfit_nodepool_limit > 0))
    >= LIMIT_NEAR_PERCENT / 100 unless ignoring (resource, unit)
    max without (instance, pod, code, severity) (poolfit_nodepool_findings{code="LimitReached"})
  severity: warning
  summary: A node pool is near its limit.
  description: >-
    The Nodes of pool {{ $labels.nodepool }} take {{ $value | humanizePercentage }} of its limit on {{ $labels.resource }}.
    Raise spec.limits before pods have to wait. Run `poolfit report {{ $labels.nodepool }} --only running`.
  runbook: a-pool-is-near-its-limit
- alert: PoolfitLaunchFailed
  expr: sum without (instance, pod, severity) (poolfit_nodepool_findings{code="LaunchFailed", severity!="Info"}) > 0
  severity: critical
  summary: Karpenter cannot launch a pool's nodes.
  description: >-
    NodeClaims of pool {{ $labels.nodepool }} fail to launch or to register.
    Fix what the cloud's message names. Run `poolfit report {{ $labels.nodepool }} --only running`.
  runbook: launchfailed
- alert: PoolfitNodeNotInitialized
  expr: sum without (instance, pod, severity) (poolfit_nodepool_findings{code="NodeNotInitialized", severity!="Info"}) > 0
  severity: warning
  summary: New Nodes do not start as Karpenter expects.
  description: >-
    A Node of pool {{ $labels.nodepool }} waits for a resource or a startup taint, or has a taint that startupTaints lacks.
    Fix what the finding names. Run `poolfit report {{ $labels.nodepool }} --only running`.
  runbook: nodenotinitialized
- alert: PoolfitNodesNotReady
  expr: sum without (instance, pod, severity) (poolfit_nodepool_findings{code="NodesNotReady", severity="Warning"}) > 0
  severity: warning
  summary: Nodes of a pool are not Ready.
  description: >-
    Some Nodes of pool {{ $labels.nodepool }} are not Ready, so they take no pod.
    Repair or delete them. Run `poolfit report {{ $labels.nodepool }} --only running`.
  runbook: nodesnotready
- alert: PoolfitNodesNotReady
  expr: sum without (instance, pod, severity) (poolfit_nodepool_findings{code="NodesNotReady", severity="Error"}) > 0
  severity: critical
  summary: Nodes of a pool are not Ready.
  description: >-
    Pool {{ $labels.nodepool }} has Nodes in a zone in which no Node is Ready.
    Look at the cloud's status there. Run `poolfit explain --pending`.
  runbook: nodesnotready
# These two share out the causes, so a workload raises one of them. Both can be routed by namespace.
- alert: PoolfitWorkloadFitsNowhere
  expr: sum without (instance, pod) (poolfit_workloads_blocked{cause=~"Size|Taint|Selector|HostPort"}) > 0
  severity: warning
  labels: {code: WorkloadFitsNowhere}
  summary: A workload fits no pool and no node.
  description: >-
    {{ $value }} {{ if eq $value 1.0 }}workload in namespace {{ $labels.namespace }} gets{{ else }}workloads in namespace {{ $labels.namespace }} get{{ end }}
    no node ({{ $labels.cause }}).
    {{ if eq $labels.cause "Size" }}The pods request more than any node of their pool has room for. Lower their requests, or allow larger instance types in the pool.
    {{- else if eq $labels.cause "Taint" }}The pool has a taint that the pods do not tolerate. Add the toleration, or select another pool.
    {{- else if eq $labels.cause "Selector" }}No pool has the labels that the pods select. Correct their nodeSelector or node affinity, or widen a pool.
    {{- else }}A DaemonSet holds the host port that the pods need. Change the port.
    {{- end }}
    Run `poolfit explain --pending{{ if ne $labels.namespace "_other" }} -n {{ $labels.namespace }}{{ end }}`.
  runbook: workloadfitsnowhere
- alert: PoolfitWorkloadBlocked
  expr: sum without (instance, pod) (poolfit_workloads_blocked{cause!~"Size|Taint|Selector|HostPort"}) > 0
  severity: warning
  labels: {code: WorkloadBlocked}
  summary: A Pending workload gets no node.
  description: >-
    {{ $value }} {{ if eq $value 1.0 }}workload in namespace {{ $labels.namespace }} gets{{ else }}workloads in namespace {{ $labels.namespace }} get{{ end }}
    no node ({{ $labels.cause }}).
    {{ if eq $labels.cause "Limits" }}The pool is at its limits. Raise its spec.limits.
    {{- else if eq $labels.cause "MinValues" }}Too few types have room for the pods beside the DaemonSets to meet the pool's minValues. Allow more types, shrink the DaemonSets or the pods, or lower minValues.
    {{- else if eq $labels.cause "Volume" }}A claim is missing, or no node can reach its volume. Fix the claim, or let the pool launch in the volume's zone.
    {{- else if eq $labels.cause "VolumeLimit" }}The nodes can attach no more volumes. Use fewer volumes, or add nodes.
    {{- else if eq $labels.cause "Affinity" }}No node can meet the pods' required affinity or anti-affinity. Make it preferred, or give the pool more zones.
    {{- else if eq $labels.cause "TopologySpread" }}No node can keep the pods' topology spread. Raise maxSkew, use ScheduleAnyway, or give the pool the missing zone.
    {{- else if eq $labels.cause "PoolNotReady" }}Karpenter skips the pool, because it or its node class is not Ready. Fix what their conditions name.
    {{- else if eq $labels.cause "NoImage" }}The node class has no image for the types that the pods need. Add one to it.
    {{- else if eq $labels.cause "KarpenterEstimate" }}A node would hold the pods, but Karpenter believes that it would not. Lower their requests, or allow larger types.
    {{- else if eq $labels.cause "LaunchLoop" }}Karpenter launches nodes that cannot hold the pods. Lower their requests, or tell it of the real DaemonSets and reservations.
    {{- else if eq $labels.cause "LaunchFailed" }}The pool's NodeClaims fail to launch or to register. Fix what the cloud's message names.
    {{- else if eq $labels.cause "NodeNotInitialized" }}Karpenter waits for a Node that never initialized. Fix what that waits for, or delete its NodeClaim.
    {{- else }}Karpenter ignores such pods. Remove what it does not support, or run them on a node group.
    {{- end }}
    Run `poolfit explain --pending{{ if ne $labels.namespace "_other" }} -n {{ $labels.namespace }}{{ end }}`.
  runbook: workloadblocked
- alert: PoolfitPoolInvalid
  expr: max without (instance, pod) (poolfit_nodepool_ready) == 0
  severity: warning
  summary: A node pool cannot be analysed, so its other alerts cannot fire.
  description: >-
    The spec of pool {{ $labels.nodepool }} is invalid, or refers to something that is missing.
    Correct the field that its status names. Run `kubectl describe pf {{ $labels.nodepool }}`.
  runbook: invalidspec
- alert: PoolfitStale
  expr: time() - poolfit_last_sync_timestamp_seconds > 60
  severity: warning
  summary: What poolfit knows of the cluster is out of date.
  description: >-
    {{ $labels.instance }} has not been able to list and watch every kind for {{ $value | humanizeDuration }}.
    Check that it reaches the API server. Run `kubectl logs OPERATOR_PODS`.
  runbook: the-operator-is-stale
- alert: PoolfitWatchBehind
  expr: poolfit_watch_lag_seconds > 30
  severity: warning
  summary: One of poolfit's watches has fallen behind, so its figures are old.
  description: >-
    {{ $labels.instance }} is {{ $value | humanizeDuration }} behind on {{ $labels.kind }} events.
    If the API server is well, give poolfit more CPU. Run `kubectl top pods OPERATOR_PODS`.
  runbook: the-operator-is-stale
- alert: PoolfitCannotPublish
  expr: rate(poolfit_reconcile_errors_total[2m]) > 0
  severity: warning
  summary: poolfit cannot compute or write a status.
  description: >-
    {{ $labels.instance }} keeps failing to publish a pool, whose status is then old.
    Check that the API server and its webhooks accept the writes. Run `kubectl logs OPERATOR_PODS`.
  runbook: the-operator-is-stale
- alert: PoolfitAbsent
  expr: absent(poolfit_leader == 1)
  severity: critical
  summary: No replica of poolfit leads, so none of its other alerts can fire.
  description: It is down, is not being scraped, or cannot hold its Lease. Run `kubectl get pods OPERATOR_PODS`.
  runbook: the-operator-is-absent
