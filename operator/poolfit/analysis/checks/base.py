"""What a check is, and what it is given to look at."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from poolfit.analysis.codes import Code
from poolfit.analysis.consolidation.blocked import BlockedNodes
from poolfit.analysis.consolidation.simulation import Simulator
from poolfit.analysis.fit.limits import Headroom
from poolfit.analysis.fixes.base import Fixer
from poolfit.analysis.model import PoolModel
from poolfit.analysis.verdict.engine import Engine
from poolfit.api.v1alpha1.status import Finding, SpotStatus
from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.view import ClusterView, PoolView

MIN_VALUES_SATISFIED = "MinValuesSatisfied"
DAEMON_SETS_FIT = "DaemonSetsFit"
PREDICTION_ACCURATE = "PredictionAccurate"


@dataclass(frozen=True, slots=True)
class ClusterScope:
    """For findings that belong to no pool. These checks run on every pass."""

    view: ClusterView
    models: Mapping[str, PoolModel]
    engine: Engine
    simulator: Simulator


@dataclass(frozen=True, slots=True)
class PoolScope:
    """For findings on a pool that depend on workloads or on other pools. These checks run on every pass."""

    view: PoolView
    model: PoolModel
    headroom: Headroom
    spot: SpotStatus | None
    cluster: ClusterScope


@dataclass(frozen=True, slots=True)
class NodesScope:
    """For findings that take a walk over each node's pods.

    The operator runs these on a slow period, and on every pass for as long as they find something.
    """

    model: PoolModel
    nodes: Sequence[NodeUsage]
    cluster: ClusterScope
    is_due: bool
    """False between the slow periods, when it is enough to see whether what was found still holds."""
    blocked_nodes: BlockedNodes


# A check whose scope is the PoolModel itself runs only when that changes.
Scope = TypeVar("Scope", PoolModel, PoolScope, NodesScope, ClusterScope)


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
