"""What `poolfit explain` prints."""

from poolfit.api import API_VERSION
from poolfit.api.output.errors import InputError, Skipped
from poolfit.api.v1alpha1.status import Output
from poolfit.api.verdict import Cause, Verdict
from poolfit.schema import Resources


class FunnelStep(Output):
    """One constraint, and how many of the pool's types are left after it."""

    step: str
    detail: str
    types: int


class NearestMiss(Output):
    """The type that comes closest to holding the pod."""

    instance_type: str
    short_by: Resources


class ValuesLeft(Output):
    """minValues for one key, among the types that the pod gets."""

    key: str
    required: int
    available: int
    values: tuple[str, ...]
    pinned_by: str | None = None


class PoolFit(Output):
    """Whether one pool would launch a node for the pod, and why."""

    name: str
    weight: int | None = None
    launchable: bool | None = None
    cause: Cause | None = None
    message: str
    funnel: tuple[FunnelStep, ...] = ()
    removed_by: str | None = None
    instance_types: tuple[str, ...] = ()
    min_values: tuple[ValuesLeft, ...] = ()
    nearest_miss: NearestMiss | None = None


class ExistingNodes(Output):
    """The Nodes that have room for the pod, and how many lack it for each reason."""

    total: int
    fitting: tuple[str, ...]
    reasons: dict[str, int]


class SchedulerEvent(Output):
    """A FailedScheduling Event."""

    pod: str
    time: str
    message: str


class Explanation(Output):
    """Where one workload fits."""

    subject: str
    requests: Resources
    verdict: Verdict
    cause: Cause | None = None
    unplaced: int | None = None
    """How many of its pods that wait or are missing get no node."""
    nearest_pool: str | None = None
    reason: str | None = None
    """Where it is Blocked or Unknown: why, and what to change."""
    remedy: str | None = None
    """The first option of `poolfit fix`."""
    summary: str
    pending_pods: tuple[str, ...] = ()
    node: str | None = None
    refusals: tuple[str, ...] = ()
    existing_nodes: ExistingNodes
    pools: tuple[PoolFit, ...]
    failed_scheduling: SchedulerEvent | None = None
    not_checked: tuple[str, ...]


class ExplanationList(Output):
    api_version: str = API_VERSION
    kind: str = "ExplanationList"
    items: tuple[Explanation, ...]
    errors: tuple[InputError, ...]
    skipped: tuple[Skipped, ...] = ()
