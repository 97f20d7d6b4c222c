"""What `poolfit plan` and `poolfit size` print. Money is a decimal string of US dollars an hour."""

from poolfit.api import API_VERSION
from poolfit.api.output.errors import InputError, Skipped
from poolfit.api.v1alpha1.status import Output
from poolfit.api.verdict import Cause, Verdict
from poolfit.schema import Resources


class PlannedNode(Output):
    name: str
    pool: str
    instance_type: str
    instance_types: tuple[str, ...] = ()
    """The cheapest of its NodeClaim's."""
    other_instance_types: int = 0
    size_reason: str = ""
    """Why it is of no cheaper type."""
    zone: str | None = None
    capacity_type: str
    hourly_price: str | None = None
    price_source: str | None = None
    highest_hourly_price: str | None = None
    """For spot, where the cloud may pick a dearer type."""
    allocatable: Resources
    requested: Resources
    """By its pods and its daemons."""
    pods: dict[str, int]
    """By subject."""
    cluster: str | None = None


class Unplaced(Output):
    subject: str
    count: int
    verdict: Verdict
    """Blocked or Unknown."""
    cause: Cause
    message: str
    fits_alone: bool = False
    """One such pod would get a node, and the others of the plan are in the way."""
    cluster: str | None = None


class PoolRequirement(Output):
    """An entry to add to a pool's requirements."""

    pool: str
    key: str
    operator: str
    values: tuple[str, ...]


class Packing(Output):
    nodes: tuple[PlannedNode, ...]
    hourly_cost: str
    requirements: tuple[PoolRequirement, ...]
    """With these, Karpenter's own loop gives it."""


class Repack(Output):
    current_nodes: int
    """Those whose pods are packed afresh."""
    current_hourly_cost: str
    cheapest: Packing
    lower_bound: str


class SettleStep(Output):
    reason: str
    """Empty, Drifted, Underutilized, or Replicas for a static pool that has too many Nodes."""
    removes: tuple[str, ...]
    adds: tuple[PlannedNode, ...]
    hourly_cost: str
    """Of the whole cluster, after it."""


class Settled(Output):
    """The cluster once Karpenter would do nothing more."""

    nodes: tuple[PlannedNode, ...]
    hourly_cost: str
    steps: tuple[SettleStep, ...]
    unplaced: dict[str, int]
    """By subject, the pods that are then left with no node."""


class Plan(Output):
    api_version: str = API_VERSION
    kind: str = "Plan"
    pods: int
    """How many it is for."""
    placed_on_existing: int
    left_to_scheduler: int
    """How many Karpenter finds no place for, and the scheduler binds once the new nodes are there."""
    existing_nodes: dict[str, dict[str, int]]
    """By Node and subject, those pods."""
    nodes: tuple[PlannedNode, ...]
    unplaced: tuple[Unplaced, ...]
    verdicts: dict[str, Verdict]
    """By subject, the worst that any of its pods gets."""
    hourly_cost: str
    """Of the new nodes."""
    highest_hourly_cost: str
    kept_hourly_cost: str
    """Of the Nodes that stay."""
    prices_as_of: str | None = None
    repack: Repack | None = None
    settled: Settled | None = None
    not_checked: tuple[str, ...]
    errors: tuple[InputError, ...] = ()
    skipped: tuple[Skipped, ...] = ()


class Size(Output):
    """One workload on an empty node of one type."""

    pool: str
    instance_type: str
    pods_per_node: int
    limited_by: str
    """A resource, hostPort, podAntiAffinity, topologySpread or volumes."""
    hourly_cost_per_pod: str | None = None
    price_source: str | None = None
    largest_requests: Resources | None = None
    """With --per-node. None where the type cannot hold so many, whatever they request."""


class SizeList(Output):
    api_version: str = API_VERSION
    kind: str = "SizeList"
    subject: str
    requests: Resources
    verdict: Verdict
    """As `explain` gives it."""
    reason: str | None = None
    items: tuple[Size, ...]
    prices_as_of: str | None = None
    not_checked: tuple[str, ...] = ()
    errors: tuple[InputError, ...] = ()
    skipped: tuple[Skipped, ...] = ()
