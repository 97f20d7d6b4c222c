"""What `poolfit diff` prints."""

from typing import Literal

from poolfit.api import API_VERSION
from poolfit.api.output.check import Judged, LocatedFinding
from poolfit.api.output.errors import InputError, Skipped
from poolfit.api.output.plan import PlannedNode, Unplaced
from poolfit.api.v1alpha1.status import Output
from poolfit.schema import Resources


class Amounts(Output):
    """Resources on both sides of a change. A side that lacks them is left out."""

    before: Resources | None = None
    after: Resources | None = None


class Counts(Output):
    """A number on both sides of a change."""

    before: int | None = None
    after: int | None = None


class Summaries(Output):
    """A text on both sides of a change."""

    before: str | None = None
    after: str | None = None


class Costs(Output):
    """US dollars an hour for the Nodes, and for those that `plan` would launch."""

    before: str = "0"
    after: str = "0"
    settled_before: str | None = None
    """Once Karpenter would rest. Absent where the cluster is too large."""
    settled_after: str | None = None
    after_drift: str | None = None
    """The same as that, and only where requirements rule Nodes out."""


class RequestChange(Output):
    """Of one pod of a workload."""

    subject: str
    before: Resources
    after: Resources
    cluster: str | None = None


class DisruptionChange(Output):
    """What a pool, a PodDisruptionBudget, a workload or a Node says that Karpenter may disrupt."""

    subject: str
    field: str
    before: str | None = None
    after: str | None = None
    cluster: str | None = None


class ReplicaChange(Output):
    """How many pods a workload asks for, the most that an autoscaler allows, or a static pool's nodes."""

    subject: str
    before: int
    after: int
    cluster: str | None = None


class Preempted(Output):
    pod: str
    node: str
    cluster: str | None = None


class BlockedNode(Output):
    """A drifted Node, and one thing that forbids Karpenter to drain it."""

    node: str
    subject: str
    message: str
    cluster: str | None = None


class TypeChange(Output):
    """An instance type whose figures change, and how many of the pool's Nodes are of it."""

    instance_type: str
    nodes: int
    allocatable: Amounts
    daemon_set_overhead: Amounts
    available: Amounts


class MinValuesChange(Output):
    key: str
    required: Counts
    available: Counts
    lost: tuple[str, ...]
    gained: tuple[str, ...]


class PoolChange(Output):
    name: str
    change: Literal["Added", "Removed", "Changed"]
    summary: Summaries
    usable: Counts
    daemon_set_overhead: Amounts
    types_lost: tuple[str, ...]
    types_gained: tuple[str, ...]
    min_values: tuple[MinValuesChange, ...]
    capacity: tuple[TypeChange, ...]
    """The types that it has on both sides, and whose figures differ."""
    observations_discarded: bool
    limits: Amounts | None = None
    """Only where they change."""
    limits_used: Resources | None = None
    drifts_by: tuple[str, ...] = ()
    """The changed fields for which Karpenter replaces all its Nodes."""
    may_drift_by: tuple[str, ...] = ()
    capacity_types: Summaries | None = None
    """Only where they change."""
    cluster: str | None = None


class LostWorkload(Output):
    """A workload that some pools would no longer launch a node for."""

    subject: str
    lost_pools: tuple[str, ...]
    remaining_pools: tuple[str, ...]
    cluster: str | None = None


class CrowdedNodes(Output):
    """The existing Nodes on which a changed DaemonSet would have no room."""

    daemon_set: str
    count: int
    nodes: tuple[str, ...]
    short_by: Resources
    """The most on any of them."""
    cluster: str | None = None


class FleetChange(Output):
    """How the totals over all existing Nodes would move."""

    nodes: int
    daemon_requests: Resources
    allocatable: Resources


class Objects(Output):
    """The objects that the change touches, as `Kind/key`."""

    added: tuple[str, ...]
    replaced: tuple[str, ...]
    removed: tuple[str, ...]


class Diff(Output):
    api_version: str = API_VERSION
    kind: str = "Diff"
    objects: Objects
    pools: tuple[PoolChange, ...]
    new_findings: tuple[LocatedFinding, ...]
    cleared_findings: tuple[LocatedFinding, ...]
    workloads: tuple[LostWorkload, ...]
    nodes_without_room: tuple[CrowdedNodes, ...]
    fleet: FleetChange
    cost: Costs = Costs()
    nodes: Counts = Counts()
    """Those of the cost."""
    settled_nodes: Counts | None = None
    drift_seconds: int | None = None
    """Until the last drifted Node that can go is gone."""
    requests: tuple[RequestChange, ...] = ()
    disruption: tuple[DisruptionChange, ...] = ()
    new_nodes: tuple[PlannedNode, ...] = ()
    """Beyond those that would be launched anyway."""
    removed_nodes: tuple[str, ...] = ()
    """They go with their pool, or with its replicas."""
    drifted_nodes: tuple[str, ...] = ()
    blocked_by_budgets: tuple[BlockedNode, ...] = ()
    stuck_nodes: tuple[BlockedNode, ...] = ()
    """Drifted ones with a pod that no other node would take."""
    preempted: tuple[Preempted, ...] = ()
    replicas: tuple[ReplicaChange, ...] = ()
    unplaced: tuple[Unplaced, ...] = ()
    not_checked: tuple[str, ...] = ()
    unjudged_pools: tuple[str, ...] = ()
    """Their types are not known, so neither is what the change does to them."""
    judged: Judged = Judged()
    unread: tuple[InputError, ...] = ()
    """The changed files that were not judged, and could matter."""
    errors: tuple[InputError, ...] = ()
    skipped: tuple[Skipped, ...] = ()
