"""What `poolfit nodes` prints. Money is a decimal string of US dollars an hour."""

from enum import StrEnum

from poolfit.api import API_VERSION
from poolfit.api.output.errors import InputError, Skipped
from poolfit.api.v1alpha1.status import Output
from poolfit.schema import Resources


class Fate(StrEnum):
    REMOVED = "Removed"
    REPLACED = "Replaced"
    STAYS = "Stays"


class StayCause(StrEnum):
    UNMANAGED = "Unmanaged"
    STATIC = "Static"
    NOT_INITIALIZED = "NotInitialized"
    DO_NOT_DISRUPT = "DoNotDisrupt"
    POD_DISRUPTION_BUDGET = "PodDisruptionBudget"
    POLICY = "Policy"
    BUDGET = "Budget"
    LIMITS = "Limits"
    SEVERAL_REPLACEMENTS = "SeveralReplacements"
    MIN_VALUES = "MinValues"
    SPOT_TO_SPOT = "SpotToSpot"
    PREFERENCE = "Preference"
    NEEDED = "Needed"
    UNKNOWN = "Unknown"

    @property
    def is_waste(self) -> bool:
        """Karpenter would take the Node away but for this."""
        return self not in (self.UNMANAGED, self.STATIC, self.NEEDED, self.UNKNOWN)


class NodeFate(Output):
    name: str
    pool: str | None = None
    instance_type: str | None = None
    zone: str | None = None
    capacity_type: str | None = None
    hourly_price: str | None = None
    allocatable: Resources
    requested: Resources
    """Today, by its pods and its daemons."""
    pods: dict[str, int]
    """By subject, without the daemons."""
    drifted: str | None = None
    """Why Karpenter counts it as drifted."""
    fate: Fate
    cause: StayCause | None = None
    subject: str | None = None
    """The object that holds it."""
    message: str
    destinations: dict[str, dict[str, int]] | None = None
    """By node and subject, where its pods go, or would go without the cause."""

    @property
    def is_held(self) -> bool:
        return self.cause is not None and self.cause.is_waste


class NodeList(Output):
    api_version: str = API_VERSION
    kind: str = "NodeList"
    items: tuple[NodeFate, ...]
    price_sources: tuple[str, ...] = ()
    prices_as_of: str | None = None
    not_checked: tuple[str, ...] = ()
    errors: tuple[InputError, ...] = ()
    skipped: tuple[Skipped, ...] = ()
