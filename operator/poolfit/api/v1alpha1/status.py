"""The NodePool status, and the report that holds one per pool. Docstrings become the CRD's descriptions."""

from enum import StrEnum
from typing import Any, Literal, Self

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from poolfit.scheduling.taints import Taint
from poolfit.schema import Labels, Model, Resources


class Output(Model):
    """A model that poolfit writes, where a field with no value is left out."""

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


class Severity(StrEnum):
    """Error: the pool cannot do what its spec asks. Warning: it is at risk. Info: no alarm."""

    ERROR = "Error"
    WARNING = "Warning"
    INFO = "Info"

    @property
    def rank(self) -> int:
        """The most severe is the lowest."""
        return ("Error", "Warning", "Info").index(self)


class Finding(Output):
    """Something that is wrong with the pool, or worth knowing about its figures."""

    code: str  # no enum, so that a new code needs no new schema
    """The kind of finding, such as MinValuesUnsatisfied."""
    severity: Severity
    subject: str
    """The object concerned, as Kind/name or Kind/namespace/name."""
    key: str | None = None
    """The label key concerned, where there is one."""
    cause: str | None = None
    """For a finding on a workload, why it gets no node, such as Limits."""
    message: str
    """The cause, the numbers and a remedy."""
    remedy: str | None = None
    """The least invasive change that was tried and clears it. `poolfit fix` gives it as a patch."""
    acknowledged: str | None = None
    """The reason with which the pool acknowledges it, which has made it an Info."""
    is_tentative: SkipJsonSchema[bool] = Field(False, exclude=True)
    """It rests on something that the input may lack, as its message says. No fix is offered for it."""


class Condition(Output):
    """One verdict on the pool."""

    type: str
    """Ready, MinValuesSatisfied, DaemonSetsFit or PredictionAccurate; also Stale, while that is so."""
    status: Literal["True", "False", "Unknown"]
    """Whether the condition holds."""
    reason: str
    """Why, in one word."""
    message: str
    """Why, in a sentence."""
    observed_generation: int | None = None
    """The generation of the spec that was judged."""
    last_transition_time: str | None = Field(None, json_schema_extra={"format": "date-time"})
    """When the status last changed."""


class Resolved(Output):
    """The settings in force, with defaults filled in."""

    profile: str
    """The node image whose rules give the reservations."""
    catalog: str
    """Where the instance types came from."""
    region: str | None = None
    """The region whose zones were counted."""
    kubernetes_version: str
    """The cluster's minor version."""


class InstanceTypeCounts(Output):
    """How many instance types the pool has."""

    matching: int
    """Types that meet the requirements and are offered in an allowed zone and capacity type."""
    usable: int
    """Matching types on which the DaemonSets fit and leave cpu, memory and a pod slot."""


class Setting(Output):
    """A value that shapes the pool's nodes."""

    name: str
    """A setting of the node, such as kubeReserved.memory, or a variable of Karpenter or of the CNI."""
    value: str
    """What is in force."""
    source: str
    """The node class, its user data, spec.node, a flag, or the object that gave it."""


class HourlyPrice(Output):
    """US dollars an hour, as decimal strings: the lowest among the pool's zones."""

    on_demand: str | None = None
    """The on-demand price."""
    spot: str | None = None
    """The spot price."""
    source: str
    """Listed in the bundled prices, Estimated from those, Imported in a catalog, or from Karpenter."""
    spot_source: str | None = None
    """That of the spot price, where it is another."""
    interruption_rate: str | None = None
    """The share of spot instances that was taken back in a month, as of May 2024."""
    overlay: str | None = None
    """The NodeOverlay that has changed the prices."""


class CapacityRow(Output):
    """An empty node of one instance type."""

    instance_type: str
    """The type's name."""
    source: str = "Modelled"
    """Modelled from the catalog and the profile, or Observed: the lowest among the pool's current Nodes."""
    advertised: Resources | None = None
    """The memory that the cloud advertises, of which the node sees less."""
    capacity: Resources
    """What the node has."""
    allocatable: Resources
    """Capacity less the kubelet's reservations."""
    expected_allocatable: Resources | None = None
    """The best estimate of a real node, where allocatable keeps Karpenter's flat share of memory."""
    expected_from: str | None = None
    """What that rests on: Observed, the name of an observed sibling, Fit, or else Modelled."""
    daemon_set_overhead: Resources
    """What DaemonSets take: per resource, the most on any node that the pool could launch with this type."""
    available: Resources
    """Allocatable less the overhead: the room for workloads. Negative where the DaemonSets do not fit."""
    usable: bool
    """Whether, on some node of this type, the DaemonSets fit and leave cpu, memory and a pod slot."""
    drift: Resources | None = None
    """Observed minus modelled allocatable."""
    karpenter_allocatable: Resources | None = None
    """What Karpenter assumes before it has seen a node of this type. For EC2 types only."""
    karpenter_daemon_set_overhead: Resources | None = None
    """What Karpenter sets aside for DaemonSets. For pools that it launches only."""
    pod_addresses: int | None = None
    """How many pods the CNI can address, where the input shows its settings."""
    hourly_price: HourlyPrice | None = None
    daemon_sets: tuple[str, ...] | None = None
    """The DaemonSets that can land on this type, as namespace/name. Only `poolfit report` lists them."""

    def of_type(self, instance_type: str, price: HourlyPrice | None) -> Self:
        """A copy that shares all else, even pydantic's set of field names, which is most of a row's size."""
        row = self.model_copy(update={"instance_type": instance_type, "hourly_price": price})
        object.__setattr__(row, "__pydantic_fields_set__", self.model_fields_set)
        return row


class DaemonSetRow(Output):
    """A DaemonSet or static pod that runs on nodes of the pool."""

    namespace: str
    """The DaemonSet's namespace."""
    name: str
    """The DaemonSet's name."""
    requests: Resources
    """What each of its pods takes from a node; the most, where that differs by type."""
    source: str = "Template"
    """Pod: its live pods of the current template. Template: the pod template, after admission."""
    static: bool | None = None
    """True for a static pod, which no DaemonSet owns."""
    instance_types: int
    """How many matching types it can land on."""


class Overhead(Output):
    """What DaemonSets take from each node."""

    min: Resources
    """Per resource, the least among the matching types."""
    max: Resources
    """Per resource, the most among the matching types."""
    exact: bool
    """False if DaemonSets combine in too many ways to try them all; the figures are then upper bounds."""
    daemon_sets: tuple[DaemonSetRow, ...]
    """The DaemonSets that are counted."""


class MinValuesRow(Output):
    """The minValues verdict for one label key."""

    key: str
    """The label key."""
    required: int
    """The largest minValues given for the key."""
    available: int
    """Distinct values of the key among the pool's usable types."""
    satisfied: bool
    """Whether available is at least required."""
    karpenter_available: int
    """Karpenter's own count for an empty pod, which includes values that the pool does not allow."""
    policy: str
    """Strict or BestEffort."""
    values: tuple[str, ...]
    """The available values."""
    largest_pods: tuple[Resources, ...] | None = None
    """The largest requests that keep enough values: the pod with the most cpu, and with the most memory."""
    cheapest_needed: int | None = None
    """How many types it takes, cheapest first, to reach enough values. A launch keeps 60."""


class SpotStatus(Output):
    """What a pool that names spot can launch as spot, for the workload that has the fewest choices."""

    instance_types: int
    """Those that hold it beside the DaemonSets."""
    pairs: int
    """Of such a type and a zone. Each runs short by itself."""
    pairs_by_interruption_rate: dict[str, int]
    """By the share of nodes interrupted in a month, where the prices give it."""
    workload: str | None = None
    """Absent where every usable type holds every workload."""
    most_instance_types: int
    """For the workload that has the most."""


class LimitsStatus(Output):
    """What the pool can still launch within its limits. usage.remainingLimits has the amounts."""

    types_dropped: int
    """Usable types of which one more node would exceed a limit."""
    smallest_type: str
    """The smallest type that still fits under the limits, or else the smallest usable one."""
    nodes_left: int | None = None
    """How many more nodes of that type fit; absent if no limit applies to it."""
    stranded: Resources
    """What would then be left of the limits, and of no use."""


class Usage(Output):
    """The pool's Nodes and the Pods on them, summed."""

    nodes: int
    """How many Nodes belong to the pool."""
    capacity: Resources
    """The capacity that they report."""
    allocatable: Resources
    """The allocatable that they report."""
    daemon_requests: Resources
    """Requests of DaemonSet pods and static pods."""
    workload_requests: Resources
    """Requests of all other pods that have not finished."""
    free: Resources
    """Allocatable less both kinds of requests, on the Nodes that are Ready or starting."""
    not_ready: Resources | None = None
    """The same on the Nodes that are not Ready."""
    stranded: Resources | None = None
    """What is free on the Nodes that have room for none of the pool's workload pods."""
    remaining_limits: Resources
    """spec.limits minus the capacity of the Nodes that are not being deleted."""


class Cost(Output):
    """What the pool's Nodes cost, in US dollars an hour, as decimal strings."""

    hourly: str
    """All of them, without disks and traffic."""
    daemon_sets: str
    """The part that DaemonSet pods and static pods request."""
    free: str
    """The part that no pod requests, on the Nodes that are Ready or starting."""
    not_ready: str | None = None
    """The same on the Nodes that are not Ready."""
    held: dict[str, str] | None = None
    """By cause, the Nodes that stay though they are not known to be needed. `poolfit nodes` lists them."""
    unpriced_nodes: int | None = None
    """How many Nodes are left out, because their type has no price."""
    price_sources: tuple[str, ...]
    """Where the prices of its Nodes and types come from, as in hourlyPrice."""
    prices_as_of: str | None = None
    """The day of the oldest of those prices; absent if that is not known."""


class Omitted(Output):
    """How many entries were left out to keep the status small. `poolfit report` prints them all."""

    capacity: int = 0
    """Rows of capacity."""
    findings: int = 0
    """Findings, the least severe first."""
    daemon_sets: int = 0
    """Rows of daemonSetOverhead.daemonSets."""
    values: int = 0
    """Entries of the values lists under minValues."""
    settings: int | None = None
    """Entries of settings."""


class NodeTemplate(Output):
    """What a node group's Nodes of one type have in common."""

    labels: Labels
    """Without the hostname and the zone."""
    zones: tuple[str, ...] = ()
    """Those in which the type has been seen."""
    taints: tuple[Taint, ...] = ()
    """Those that last."""
    capacity: Resources
    """The lowest that a Node reports."""
    allocatable: Resources
    """The lowest that a Node reports."""


class PoolStatus(Output):
    """What fits on the pool's nodes. A pool whose spec is invalid has only its summary and conditions."""

    observed_generation: int | None = None
    """The generation of the spec that this status describes; -1 until the operator has seen the pool."""
    summary: str
    """The verdict in a few words."""
    brief: tuple[str, ...] | None = None  # describe sorts the fields by name
    """The conditions and the worst findings, for the top of `kubectl describe`. Not in `poolfit report`."""
    conditions: tuple[Condition, ...] = Field(
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]}
    )
    """Ready says that the status is complete; a finding never turns it False."""
    resolved: Resolved | None = None
    settings: tuple[Setting, ...] | None = None
    """Each node setting that is not left to the image's default, and where it comes from."""
    instance_types: InstanceTypeCounts | None = None
    capacity: tuple[CapacityRow, ...] = ()
    """One row for each instance type that runs or that a finding names. The running types come first."""
    daemon_set_overhead: Overhead | None = None
    min_values: tuple[MinValuesRow, ...] = ()
    """One row per key that has minValues."""
    limits: LimitsStatus | None = None
    spot: SpotStatus | None = None
    usage: Usage | None = None
    cost: Cost | None = None
    node_templates: tuple[NodeTemplate, ...] | None = None
    """Saved descriptions of a node group's Nodes, which are used while it is scaled to zero."""
    findings: tuple[Finding, ...] = ()
    """The most severe first. A healthy pool has no Error and no Warning."""
    omitted: Omitted = Omitted()

    @property
    def ready(self) -> Condition:
        return next(condition for condition in self.conditions if condition.type == "Ready")


class PoolReport(PoolStatus):
    """A pool's status with its name, and with no row left out."""

    name: str
    types_of_note: SkipJsonSchema[tuple[str, ...]] = Field((), exclude=True)
    """Those that run or that a finding names, the most telling first. A status has rows for these."""
