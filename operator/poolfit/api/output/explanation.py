"""What `poolfit explain` prints."""

from poolfit.api import API_VERSION
from poolfit.api.output.errors import InputError
from poolfit.api.v1alpha1.status import Output
from poolfit.schema import Resources


class FunnelStep(Output):
    step: str
    detail: str
    types: int


class NearestMiss(Output):
    instance_type: str
    short_by: Resources


class ValuesLeft(Output):
    key: str
    required: int
    available: int
    values: tuple[str, ...]
    pinned_by: str | None = None


class PoolFit(Output):
    name: str
    weight: int | None = None
    launchable: bool | None = None
    message: str
    funnel: tuple[FunnelStep, ...] = ()
    removed_by: str | None = None
    instance_types: tuple[str, ...] = ()
    min_values: tuple[ValuesLeft, ...] = ()
    nearest_miss: NearestMiss | None = None


class ExistingNodes(Output):
    total: int
    fitting: tuple[str, ...]
    reasons: dict[str, int]


class SchedulerEvent(Output):
    pod: str
    time: str
    message: str


class Explanation(Output):
    subject: str
    requests: Resources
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
