"""The costly part of a pool's report, in stages that are each redone only when their input changes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from poolfit.analysis.checks import allocatable as drift
from poolfit.analysis.checks import assumptions
from poolfit.analysis.checks import daemon_sets as daemon_findings
from poolfit.analysis.checks import instance_types as findings
from poolfit.analysis.fit.karpenter_gap import KarpenterGaps
from poolfit.analysis.fit.min_values import count_min_values, lost_to_truncation, required_values
from poolfit.analysis.fit.new_node import PodFitter
from poolfit.analysis.fit.type_index import TypeIndex
from poolfit.analysis.pool.capacity import (
    Match,
    TypeFit,
    TypeFitter,
    counted_daemons,
    match_types,
    summarize_overhead,
)
from poolfit.analysis.pool.observed import ObservedNodes, observe_nodes
from poolfit.analysis.pool.prices import Prices
from poolfit.analysis.pool.resolve import ResolvedPool, resolve_view
from poolfit.api.v1alpha1.status import Finding, MinValuesRow, Overhead
from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.cluster.view import PoolView

T = TypeVar("T")


class Stage(Generic[T]):
    """Keeps the last result, and even the same object for as long as the input stays equal."""

    def __init__(self) -> None:
        self._last: tuple[tuple[object, ...], T] | None = None

    def get(self, inputs: tuple[object, ...], compute: Callable[[], T]) -> T:
        result = self._last[1] if self._last and self._last[0] == inputs else compute()
        self._last = inputs, result
        return result


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class PoolModel:
    pool: ResolvedPool
    fits: list[TypeFit]
    """Smallest first."""
    index: TypeIndex
    fitter: PodFitter
    prices: Prices
    is_strict: bool
    overhead: Overhead
    min_values: tuple[MinValuesRow, ...]
    gaps: KarpenterGaps
    findings: tuple[Finding, ...]

    def takes(self, pod: PodRequirements) -> bool:
        """Whether a new node could hold the pod, and minValues would let one be launched."""
        pod_fit = self.fitter.fit(pod)
        return pod_fit is not None and not (pod_fit.broken and self.is_strict)


class PoolAnalyzer:
    """For one pool. No workload's pod reaches any of its stages."""

    def __init__(self) -> None:
        self._pool: Stage[ResolvedPool] = Stage()
        self._observed: Stage[ObservedNodes] = Stage()
        self._matches: Stage[list[Match]] = Stage()
        self._type_fitter: Stage[TypeFitter] = Stage()
        self._model: Stage[PoolModel] = Stage()

    def model(self, view: PoolView) -> PoolModel:
        given = (view.inputs, view.pool.generated)
        place = (view.regions, view.zones, view.kubernetes_version)
        pool = self._pool.get((given, view.nodes, place), lambda: resolve_view(view))
        observed = self._observed.get(
            (given, view.nodes, view.daemons), lambda: observe_nodes(view.inputs, view.nodes, view.daemons)
        )
        matches = self._matches.get((pool,), lambda: match_types(pool))
        type_fitter = self._type_fitter.get(
            (pool, observed.daemons, observed.statics), lambda: TypeFitter(pool, observed)
        )
        return self._model.get(
            (given, pool, observed),
            lambda: _look_ahead(
                view, pool, observed, type_fitter, [type_fitter.fit(m, observed) for m in matches]
            ),
        )


def _look_ahead(
    view: PoolView, pool: ResolvedPool, observed: ObservedNodes, type_fitter: TypeFitter, fits: list[TypeFit]
) -> PoolModel:
    subject, inputs = f"NodePool/{view.pool.name}", view.inputs
    is_learnt = pool.types.are_learnt
    counted = counted_daemons(fits)
    daemons = [on_types[0] for on_types in counted]
    # The types that happen to run say nothing of those that the pool could launch.
    required = {} if is_learnt else required_values(pool.requirements)
    index, prices = TypeIndex(fits), Prices(fits)
    fitter = PodFitter(pool, observed, index, required)
    min_values = tuple(count_min_values(required, index, prices, inputs.spec.min_values_policy))
    strict = inputs.spec.min_values_policy == "Strict"
    found = (
        *(
            ()
            if fits or (is_learnt and not (inputs.spec.template and pool.types.all))
            else [findings.nothing_matches(subject, pool)]
        ),
        *findings.unusable_types(subject, fits),
        *(
            findings.min_values_unsatisfied(subject, row, pool, fits, strict=strict)
            for row in min_values
            if not row.satisfied
        ),
        *lost_to_truncation(subject, min_values, prices),
        *(daemon_findings.rejected_daemon(daemon) for daemon in daemons if daemon.refusals),
        *daemon_findings.port_clashes(fits),
        *drift.partial_kube_reserved(subject, pool, fits),
        *drift.allocatable_drift(subject, pool, fits, is_claimed=is_learnt and not view.pool.generated),
        *drift.reservation_ignores_max_pods(subject, pool, fits),
        *assumptions.on_catalog(subject, pool),
        *assumptions.on_nodes(subject, inputs, pool),
        *assumptions.on_daemons(daemons),
        *daemon_findings.undecidable_daemons(
            type_fitter.placer.undecidable(f.offered for f in fits if not f.seen)
        ),
    )
    return PoolModel(
        pool=pool,
        fits=fits,
        index=index,
        fitter=fitter,
        prices=prices,
        is_strict=strict,
        overhead=summarize_overhead(fits, counted),
        min_values=min_values,
        gaps=KarpenterGaps(fitter),
        findings=found,
    )
