"""What a check is, and what it is given to look at."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from poolfit.api.v1alpha1.status import Finding, SpotStatus
from poolfit.cluster.view import ClusterView, PoolView
from poolfit.findings.codes import Code
from poolfit.findings.fixes.base import Fixer
from poolfit.pools.limits import Headroom
from poolfit.pools.model import PoolModel
from poolfit.verdicts.nodes.held import Held
from poolfit.verdicts.verdicts import Verdicts

MIN_VALUES_SATISFIED = "MinValuesSatisfied"
DAEMON_SETS_FIT = "DaemonSetsFit"
PREDICTION_ACCURATE = "PredictionAccurate"


@dataclass(frozen=True, slots=True)
class ClusterScope:
    """For findings that belong to no pool. These checks run on every pass."""

    view: ClusterView
    models: Mapping[str, PoolModel]
    verdicts: Verdicts


@dataclass(frozen=True, slots=True)
class PoolScope:
    """For findings on a pool that depend on its Nodes and pods. These checks run on every pass."""

    view: PoolView
    model: PoolModel
    headroom: Headroom
    cluster: ClusterView
    held: Held


@dataclass(frozen=True, slots=True)
class WorkloadsScope:
    """For findings on a pool that depend on which pool a workload would get.

    They stay as they are during a pass that has postponed some pool.
    """

    view: PoolView
    model: PoolModel
    spot: SpotStatus | None
    verdicts: Verdicts


# A check whose scope is the PoolModel itself runs only when that changes.
Scope = TypeVar("Scope", PoolModel, PoolScope, WorkloadsScope, ClusterScope)


@dataclass(frozen=True, slots=True)
class Check(Generic[Scope]):
    """A function that gives findings, and what the registry knows of it."""

    run: Callable[[Scope], Iterable[Finding]]
    scope: type[Scope]
    codes: tuple[Code, ...]
    condition: str | None
    """The condition that its Errors and Warnings turn False."""
    order: int
    """Among findings of one severity, the lowest comes first."""
    fixes: Sequence[Fixer]
    """For the first of its codes, the least invasive first."""


def check(
    scope: type[Scope],
    *codes: Code,
    condition: str | None = None,
    order: int = 1000,
    fixes: Sequence[Fixer] = (),
) -> Callable[[Callable[[Scope], Iterable[Finding]]], Check[Scope]]:
    if condition not in (None, MIN_VALUES_SATISFIED, DAEMON_SETS_FIT, PREDICTION_ACCURATE):
        raise ValueError(f"no finding can turn {condition} False; see analysis/conditions.py")
    return lambda run: Check(run, scope, codes, condition, order, tuple(fixes))
