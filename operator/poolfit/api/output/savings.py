"""What `poolfit savings` prints. Money is a decimal string of US dollars an hour."""

from typing import Any

from poolfit.api import API_VERSION
from poolfit.api.output.errors import InputError, Skipped
from poolfit.api.output.fix import ObjectPatch, Target
from poolfit.api.v1alpha1.status import Output


class Saving(Output):
    description: str
    hourly_saving: str
    """Of this change alone, beyond what Karpenter saves by itself."""
    target: Target | None = None
    """Absent only for a setting of Karpenter's, where the input lacks its Deployment."""
    patch: tuple[dict[str, Any], ...] = ()
    together_with: tuple[ObjectPatch, ...] = ()
    karpenter_setting: str | None = None
    """As `--karpenter-setting` takes it."""
    nodes: tuple[str, ...]
    """Those that it removes or replaces, and that would otherwise stay."""
    namespaces: tuple[str, ...]
    caveats: tuple[str, ...]
    """What it gives up, and what poolfit cannot know."""
    needs_judgement: bool
    in_total: bool
    """It adds to the saving of those before it."""
    diff: str | None = None
    commands: tuple[str, ...] = ()


class Savings(Output):
    api_version: str = API_VERSION
    kind: str = "Savings"
    hourly_cost: str
    settled_hourly_cost: str
    """Once Karpenter would rest, with no change."""
    total_hourly_saving: str
    """Of the items that are `inTotal`, applied together."""
    items: tuple[Saving, ...]
    price_sources: tuple[str, ...] = ()
    prices_as_of: str | None = None
    not_checked: tuple[str, ...] = ()
    errors: tuple[InputError, ...] = ()
    skipped: tuple[Skipped, ...] = ()
