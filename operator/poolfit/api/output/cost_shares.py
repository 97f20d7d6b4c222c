"""What `poolfit report --by` prints. Money is a decimal string of US dollars an hour."""

from enum import StrEnum

from poolfit.api import API_VERSION
from poolfit.api.output.errors import InputError, Skipped
from poolfit.api.v1alpha1.status import Output
from poolfit.schema import Resources


class Part(StrEnum):
    WORKLOADS = "Workloads"
    UNLABELLED = "Unlabelled"
    UNKNOWN = "Unknown"
    """The input does not show the label."""
    DAEMON_SETS = "DaemonSets"
    UNUSED = "Unused"
    NOT_READY = "NotReady"
    """The room on Nodes that are not Ready."""


class CostShare(Output):
    part: Part
    name: str | None = None
    """For workloads, the namespace or the label's value."""
    pods: int
    requests: Resources
    """For unused room, what is free."""
    hourly_cost: str


class CostShares(Output):
    api_version: str = API_VERSION
    kind: str = "CostShares"
    by: str
    hourly_cost: str
    """The sum of the items."""
    items: tuple[CostShare, ...]
    price_sources: tuple[str, ...] = ()
    prices_as_of: str | None = None
    not_checked: tuple[str, ...] = ()
    errors: tuple[InputError, ...] = ()
    skipped: tuple[Skipped, ...] = ()
