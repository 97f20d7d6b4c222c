"""What `poolfit fix` prints."""

from typing import Any

from poolfit.api import API_VERSION
from poolfit.api.output.check import LocatedFinding
from poolfit.api.output.diff import Costs
from poolfit.api.output.errors import InputError, Skipped
from poolfit.api.v1alpha1.status import Output


class Target(Output):
    api_version: str
    kind: str
    namespace: str | None = None
    name: str


class ObjectPatch(Output):
    target: Target
    patch: tuple[dict[str, Any], ...]
    """A JSON Patch."""


class Effects(Output):
    """What else an option does."""

    types_gained: tuple[str, ...]
    types_lost: tuple[str, ...]
    hourly_prices: tuple[str, ...]
    """The lowest and the highest of the types gained."""
    cost: Costs
    drifted_nodes: tuple[str, ...]
    drifted_pools: tuple[str, ...]
    """Those in which every Node drifts or may, also where the input has none of them."""
    also_clears: tuple[str, ...]
    """The codes of other Errors and Warnings."""
    new_warnings: tuple[LocatedFinding, ...]


class Option(ObjectPatch):
    """A change that was tried, and that clears its finding."""

    id: str
    """For --option. It stays the same as long as the change does."""
    description: str
    together_with: tuple[ObjectPatch, ...] = ()
    """Where it takes a change to another object too."""
    effects: Effects
    caveats: tuple[str, ...]
    needs_judgement: bool
    """It could change what was meant, so it is written only if --option names it."""
    is_writable: bool
    """Whether --write can edit the files for it, which it cannot in a cluster or a snapshot."""
    diff: str | None = None
    """Against the user's files, where they hold the objects as they were read."""
    commands: tuple[str, ...] = ()


class Closest(Output):
    description: str
    message: str
    """Why that is not enough."""


class Fix(LocatedFinding):
    options: tuple[Option, ...]
    """The least invasive first."""
    closest: Closest | None = None
    """Where there is no option."""
    may_lack_input: bool = False
    """It rests on something that the input may lack, so changes were not tried, or not all."""


class FixList(Output):
    api_version: str = API_VERSION
    kind: str = "FixList"
    fixes: tuple[Fix, ...]
    """With --write, those that remain."""
    applied: tuple[Fix, ...] = ()
    """With --write, each with the one option that was taken."""
    written: tuple[str, ...] = ()
    errors: tuple[InputError, ...] = ()
    skipped: tuple[Skipped, ...] = ()
