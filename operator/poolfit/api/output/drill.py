"""What `poolfit drill` prints. Money is a decimal string of US dollars an hour."""

from enum import StrEnum

from poolfit.api import API_VERSION
from poolfit.api.output.diff import BlockedNode
from poolfit.api.output.errors import InputError, Skipped
from poolfit.api.output.fix import ObjectPatch
from poolfit.api.output.plan import Unplaced
from poolfit.api.v1alpha1.status import Output


class Drill(StrEnum):
    PEAK = "Peak"
    ZONE_LOSS = "ZoneLoss"
    ROLLOUT = "Rollout"
    REPLACE = "Replace"


class Result(StrEnum):
    PASS = "Pass"
    FAIL = "Fail"
    UNKNOWN = "Unknown"


class DrillFix(ObjectPatch):
    """A change with which the drill was run again."""

    description: str
    together_with: tuple[ObjectPatch, ...] = ()
    caveats: tuple[str, ...]
    result: Result
    """With it. It is also offered if it only makes a failure smaller."""
    message: str
    """What is then left."""
    diff: str | None = None
    commands: tuple[str, ...] = ()


class DrillItem(Output):
    drill: Drill
    subject: str | None = None
    """A zone, a pool or a workload."""
    result: Result
    pending: int = 0
    """How many pods get no node, beyond those that have none today."""
    seconds: int | None = None
    message: str
    summary: str | None = None
    """The message in brief, for one that fails."""
    unplaced: tuple[Unplaced, ...] = ()
    nodes: int | None = None
    """At the peak, in all."""
    hourly_cost: str | None = None
    without_pods: tuple[str, ...] = ()
    """The workloads that a lost zone leaves with none."""
    under_budget: tuple[str, ...] = ()
    """The PodDisruptionBudgets that it leaves with too few."""
    at_once: int | None = None
    """The most Nodes that are being replaced together."""
    extra_nodes: int | None = None
    held_nodes: tuple[BlockedNode, ...] = ()
    fix: DrillFix | None = None


class Drills(Output):
    api_version: str = API_VERSION
    kind: str = "Drills"
    items: tuple[DrillItem, ...]
    not_checked: tuple[str, ...] = ()
    errors: tuple[InputError, ...] = ()
    skipped: tuple[Skipped, ...] = ()
