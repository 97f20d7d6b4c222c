"""The kinds that poolfit reads, one descriptor each."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from poolfit.api import API_VERSION
from poolfit.api.v1alpha1.crd import CATALOG_PLURAL, PLURAL
from poolfit.api.v1alpha1.snapshot import keep
from poolfit.cluster.karpenter_crds import overlay_refusals, pool_refusals
from poolfit.cluster.kind import Kind, ReadContext, Record
from poolfit.cluster.owner_kinds import owner_kind, well_known_owner
from poolfit.cluster.records import autoscaler
from poolfit.cluster.records import snapshot_fields as fields
from poolfit.cluster.records.buffers import BUFFER, BUFFER_FIELDS, read_buffer
from poolfit.cluster.records.catalogs import read_catalog
from poolfit.cluster.records.daemon_sets import DaemonSet, read_daemon_set
from poolfit.cluster.records.events import NO_CAPACITY_FIELDS, read_event, read_no_capacity
from poolfit.cluster.records.labels import read_namespace
from poolfit.cluster.records.node_claims import NODE_CLAIM_FIELDS, add_to_node_claim, read_node_claim
from poolfit.cluster.records.nodes import add_to_node, read_node
from poolfit.cluster.records.overlays import OVERLAY_FIELDS, read_overlay
from poolfit.cluster.records.pods import REVISION_LABEL
from poolfit.cluster.records.policies.budgets import BUDGET_FIELDS, read_budget
from poolfit.cluster.records.policies.priority_classes import PRIORITY_CLASS_FIELDS, read_priority_class
from poolfit.cluster.records.policies.quotas import QUOTA_FIELDS, read_quota
from poolfit.cluster.records.pools import KarpenterPool, read_karpenter_pool, read_pool
from poolfit.cluster.records.revisions import read_revision
from poolfit.cluster.records.scaling import SCALING_FIELDS, read_bounds
from poolfit.cluster.records.storage import claims, classes, volumes
from poolfit.cluster.records.stored_pods import read_any_pod
from poolfit.cluster.records.workloads import StoredWorkload, read_stored_workload
from poolfit.pods.limit_ranges import read_limit_range
from poolfit.pods.runtime_classes import read_runtime_class
from poolfit.pods.workloads import TEMPLATE_PATHS
from poolfit.providers.node_class import NodeClass
from poolfit.providers.protocol import NodeClassKind
from poolfit.providers.registry import NODE_CLASS_KINDS
from poolfit.providers.spec_digests import digests_of, keep_digests
from poolfit.schema import Manifest


def _alone(read: Callable[[Manifest], Record | None]) -> Callable[[Manifest, ReadContext], Record | None]:
    """For a reader that needs only the manifest."""
    return lambda manifest, _: read(manifest)


def _node_class(described: NodeClassKind) -> Kind[NodeClass]:
    return Kind(
        f"{described.group}/{described.version}",
        described.kind,
        described.plural,
        read=lambda manifest, _: replace(
            described.read(manifest), digests=digests_of(manifest, described.defaulted)
        ),
        snapshot_fields=described.snapshot_fields,
        more_in_snapshot=lambda _, record, item: keep_digests(record.digests, item),
        older_versions=described.older_versions,
        optional=True,
        dispensable=not described.is_required,
        fault_is_reported=True,
        applied_over=NodeClass.applied_over,
        refusals=described.refusals,
    )


def _template(api_version: str, kind: str, short_name: str | None = None) -> Kind[StoredWorkload]:
    return Kind(
        api_version,
        kind,
        f"{kind.lower()}s",
        read=lambda manifest, context: read_stored_workload(kind, context.namespace, manifest, context.rules),
        snapshot_fields=fields.workload_fields(kind),
        more_in_snapshot=fields.add_to_workload,
        labelled_at=TEMPLATE_PATHS[kind],
        namespaced=True,
        short_name=short_name,
    )


NODE_POOL = Kind(
    API_VERSION, "NodePool", PLURAL, read=_alone(read_pool), snapshot_fields=fields.NODE_POOL_FIELDS
)
INSTANCE_CATALOG = Kind(
    API_VERSION,
    "InstanceCatalog",
    CATALOG_PLURAL,
    read=_alone(read_catalog),
    snapshot_fields=keep("spec"),
    fault_is_reported=True,
)
KARPENTER_POOL = Kind(
    "karpenter.sh/v1",
    "NodePool",
    "nodepools",
    alias="KarpenterNodePool",
    read=_alone(read_karpenter_pool),
    snapshot_fields=fields.KARPENTER_POOL_FIELDS,
    optional=True,
    fault_is_reported=True,
    applied_over=KarpenterPool.applied_over,
    refusals=pool_refusals,
)
NODE_OVERLAY = Kind(
    "karpenter.sh/v1alpha1",
    "NodeOverlay",
    "nodeoverlays",
    read=_alone(read_overlay),
    snapshot_fields=OVERLAY_FIELDS,
    refusals=overlay_refusals,
    optional=True,
    dispensable=True,
    fault_is_reported=True,
)
# By group and kind, as a nodeClassRef names them.
NODE_CLASSES = {(described.group, described.kind): _node_class(described) for described in NODE_CLASS_KINDS}
LIMIT_RANGE = Kind(
    "v1",
    "LimitRange",
    "limitranges",
    read=_alone(read_limit_range),
    snapshot_fields=keep("spec"),
    namespaced=True,
)
RUNTIME_CLASS = Kind(
    "node.k8s.io/v1",
    "RuntimeClass",
    "runtimeclasses",
    read=_alone(read_runtime_class),
    snapshot_fields=keep("overhead", "scheduling"),
)
DAEMON_SET = Kind(
    "apps/v1",
    "DaemonSet",
    "daemonsets",
    short_name="ds",
    read=lambda manifest, context: read_daemon_set(context.namespace, manifest, context.rules),
    snapshot_fields=fields.workload_fields("DaemonSet"),
    more_in_snapshot=fields.add_to_daemon_set,
    labelled_at=TEMPLATE_PATHS["DaemonSet"],
    namespaced=True,
    fault_is_reported=True,
    applied_over=DaemonSet.applied_over,
)
REVISION = Kind(
    "apps/v1",
    "ControllerRevision",
    "controllerrevisions",
    label_selector=REVISION_LABEL,
    read=lambda manifest, context: read_revision(context.namespace, manifest, context.rules),
    snapshot_fields=fields.REVISION_FIELDS,
    namespaced=True,
    prunable=False,
    dispensable=True,
)
NODE = Kind(
    "v1",
    "Node",
    "nodes",
    read=_alone(read_node),
    snapshot_fields=fields.NODE_FIELDS,
    more_in_snapshot=add_to_node,
    prunable=False,
)
NODE_CLAIM = Kind(
    "karpenter.sh/v1",
    "NodeClaim",
    "nodeclaims",
    read=_alone(read_node_claim),
    snapshot_fields=NODE_CLAIM_FIELDS,
    more_in_snapshot=add_to_node_claim,
    optional=True,
    dispensable=True,
    prunable=False,
)
NO_CAPACITY = Kind(
    "v1",
    "Event",
    "events",
    alias="NodeClaimEvent",
    only_reason="InsufficientCapacityError",
    only_namespace="default",  # as for every object that has none
    read=_alone(read_no_capacity),
    snapshot_fields=NO_CAPACITY_FIELDS,
    namespaced=True,
    dispensable=True,
    prunable=False,
)
VOLUME = Kind(
    "v1",
    "PersistentVolume",
    "persistentvolumes",
    read=_alone(volumes.read_volume),
    snapshot_fields=volumes.VOLUME_FIELDS,
    labelled_at=(),
    prunable=False,
)
CLAIM = Kind(
    "v1",
    "PersistentVolumeClaim",
    "persistentvolumeclaims",
    read=_alone(claims.read_claim),
    snapshot_fields=claims.CLAIM_FIELDS,
    namespaced=True,
    prunable=False,
    dispensable=True,
    applied_over=claims.Claim.applied_over,
)
STORAGE_CLASS = Kind(
    "storage.k8s.io/v1",
    "StorageClass",
    "storageclasses",
    read=_alone(classes.read_storage_class),
    snapshot_fields=classes.CLASS_FIELDS,
    dispensable=True,
)
CSI_NODE = Kind(
    "storage.k8s.io/v1",
    "CSINode",
    "csinodes",
    read=_alone(classes.read_csi_node),
    snapshot_fields=classes.CSI_NODE_FIELDS,
    prunable=False,
    dispensable=True,
)
CSI_DRIVER = Kind(
    "storage.k8s.io/v1",
    "CSIDriver",
    "csidrivers",
    read=_alone(classes.read_csi_driver),
    snapshot_fields=classes.CSI_DRIVER_FIELDS,
    dispensable=True,
)
NAMESPACE = Kind(
    "v1",
    "Namespace",
    "namespaces",
    read=_alone(read_namespace),
    snapshot_fields={},
    labelled_at=(),
    prunable=False,
    dispensable=True,
)
PRIORITY_CLASS = Kind(
    "scheduling.k8s.io/v1",
    "PriorityClass",
    "priorityclasses",
    read=_alone(read_priority_class),
    snapshot_fields=PRIORITY_CLASS_FIELDS,
    dispensable=True,
)
BUDGET = Kind(
    "policy/v1",
    "PodDisruptionBudget",
    "poddisruptionbudgets",
    read=_alone(read_budget),
    snapshot_fields=BUDGET_FIELDS,
    namespaced=True,
    dispensable=True,
)
AUTOSCALER_STATUS = Kind(
    "v1",
    "ConfigMap",
    "configmaps",
    only_name=autoscaler.STATUS_NAME,
    read=_alone(autoscaler.read_groups_at_zero),
    snapshot_fields=autoscaler.STATUS_FIELDS,
    namespaced=True,
    prunable=False,
    dispensable=True,
)
POD = Kind(
    "v1",
    "Pod",
    "pods",
    short_name="po",
    read=lambda manifest, context: read_any_pod(context.namespace, manifest, context.policies, context.rules),
    snapshot_fields=fields.POD_FIELDS,
    more_in_snapshot=fields.add_karpenter_settings,
    labelled_at=(),
    namespaced=True,
    prunable=False,
)
FAILED_SCHEDULING = Kind(
    "v1",
    "Event",
    "events",
    only_reason="FailedScheduling",
    read=_alone(read_event),
    snapshot_fields={},
    namespaced=True,
)

POLICIES: tuple[Kind[Any], ...] = (LIMIT_RANGE, RUNTIME_CLASS)

# These bear on where a pod can go and whether it can be moved, and on no pool's figures.
ON_PLACEMENT: tuple[Kind[Any], ...] = (
    CLAIM,
    STORAGE_CLASS,
    CSI_NODE,
    CSI_DRIVER,
    NAMESPACE,
    PRIORITY_CLASS,
    BUDGET,
)

# What a pool's report depends on, in the order of reading: policies come before the pods that they apply to.
SHAPING_NODES: tuple[Kind[Any], ...] = (
    NODE_POOL,
    KARPENTER_POOL,
    NODE_OVERLAY,
    DAEMON_SET,
    *NODE_CLASSES.values(),
)
WATCHED: tuple[Kind[Any], ...] = (
    NODE_POOL,
    INSTANCE_CATALOG,
    KARPENTER_POOL,
    NODE_OVERLAY,
    *NODE_CLASSES.values(),
    *POLICIES,
    DAEMON_SET,
    REVISION,
    NODE,
    NODE_CLAIM,
    NO_CAPACITY,
    VOLUME,
    *ON_PLACEMENT,
    AUTOSCALER_STATUS,
    POD,
)

# Workloads that nodes are launched for. The operator sees their pods instead.
DEPLOYMENT = _template("apps/v1", "Deployment", "deploy")
TEMPLATES = (
    DEPLOYMENT,
    _template("apps/v1", "ReplicaSet", "rs"),
    _template("apps/v1", "StatefulSet", "sts"),
    _template("batch/v1", "Job"),
    _template("batch/v1", "CronJob", "cj"),
    _template("v1", "ReplicationController", "rc"),
    _template("v1", "PodTemplate"),
)

AUTOSCALERS = tuple(
    Kind(
        api_version,
        kind,
        f"{kind.lower()}s",
        read=lambda manifest, context: read_bounds(context.namespace, manifest),
        snapshot_fields=SCALING_FIELDS,
        older_versions=older,
        namespaced=True,
        optional=kind == "ScaledObject",
        dispensable=True,
    )
    for api_version, kind, older in (
        ("autoscaling/v2", "HorizontalPodAutoscaler", ("v1", "v2beta1", "v2beta2")),
        ("keda.sh/v1alpha1", "ScaledObject", ()),
    )
)

QUOTA = Kind(
    "v1",
    "ResourceQuota",
    "resourcequotas",
    read=_alone(read_quota),
    snapshot_fields=QUOTA_FIELDS,
    namespaced=True,
    dispensable=True,
)
CAPACITY_BUFFER = Kind(
    "autoscaling.x-k8s.io/v1beta1",
    BUFFER,
    "capacitybuffers",
    read=lambda manifest, context: read_buffer(context.namespace, manifest),
    snapshot_fields=BUFFER_FIELDS,
    older_versions=("v1alpha1",),
    namespaced=True,
    optional=True,
    dispensable=True,
)

# What no pool's report depends on. A snapshot keeps a cluster's apart, for the commands that ask.
ON_REQUEST: tuple[Kind[Any], ...] = (*TEMPLATES, *AUTOSCALERS, QUOTA, CAPACITY_BUFFER)

WORKLOADS: tuple[Kind[Any], ...] = (POD, DAEMON_SET, *TEMPLATES)

# By title.
KINDS: dict[str, Kind[Any]] = {kind.title: kind for kind in (*WATCHED, *ON_REQUEST, FAILED_SCHEDULING)}


def kind_titled(title: str) -> Kind[Any]:
    return KINDS.get(title) or owner_kind(title)


def object_key(name: str) -> tuple[Kind[Any], str]:
    """From `Kind/key`."""
    title, _, key = name.partition("/")
    return kind_titled(title), key


def workload_kind(word: str) -> Kind[Any] | None:
    """By any name that kubectl takes for it."""
    name, _, group = word.lower().partition(".")
    is_foreign = "." in re.sub(r"^v[0-9]\w*\.", "", group)
    built_in = (k for k in WORKLOADS if name in (k.kind.lower(), k.plural, k.short_name) and not is_foreign)
    return next(built_in, None) or well_known_owner(name, group)
