"""The costly part of a pool's report. No workload's pod has a part in it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from poolfit.api.v1alpha1.status import MinValuesRow, Overhead, Setting
from poolfit.cluster.daemons import Daemon
from poolfit.cluster.pool_inputs import PoolInputs
from poolfit.cluster.records.karpenter import PREFERENCE_POLICY
from poolfit.cluster.records.nodes import Node
from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.cluster.view import ClusterView, PoolView
from poolfit.instances.types import OfferedType
from poolfit.pools.karpenter_gap import KarpenterGaps
from poolfit.pools.memo import Memo
from poolfit.pools.min_values import count_min_values, required_values
from poolfit.pools.new_node import PodFitter
from poolfit.pools.price_order import PriceOrder
from poolfit.pools.prices import Prices
from poolfit.pools.room.capacity import (
    TypeFit,
    TypeFitter,
    fit_observed,
    summarize_daemons,
)
from poolfit.pools.room.observed import observe_nodes
from poolfit.pools.room.placement import Placer
from poolfit.pools.room.sizes import MatchingTypes, match_types, refitted
from poolfit.pools.spec.resolve import ResolvedPool, resolve_pool
from poolfit.pools.spec.sources import settings_in_force
from poolfit.pools.type_index import TypeIndex
from poolfit.scheduling import labels
from poolfit.scheduling.taints import Taint


@dataclass(frozen=True, slots=True, kw_only=True, eq=False, weakref_slot=True)
class PoolModel:
    """The nodes that a pool could launch: its types, the daemons on each, and what is left for pods."""

    inputs: PoolInputs
    pool: ResolvedPool
    matching: MatchingTypes
    settings: tuple[Setting, ...]
    fits: Sequence[TypeFit]
    """Smallest first."""
    alike: Sequence[Sequence[int]]
    """The positions of those that no daemon tells apart."""
    daemons: Sequence[Daemon]
    """Those that land on any type."""
    overhead: Overhead
    min_values: tuple[MinValuesRow, ...]
    placer: Placer
    index: TypeIndex
    fitter: PodFitter
    prices: Prices
    gaps: KarpenterGaps
    price_order: PriceOrder
    provisions: bool
    """Whether Karpenter launches its nodes for pods, as it does not for a static pool or a node group."""
    elsewhere: dict[str, "PoolModel"] = field(default_factory=dict, init=False, repr=False)
    """By region, the models that `regions.in_region` has made of it."""
    launches: WeakKeyDictionary[PodRequirements, Any] = field(
        default_factory=WeakKeyDictionary, init=False, repr=False
    )
    """What the simulator has found for each kind of pod alone."""
    _sold: dict[str, OfferedType | None] = field(default_factory=dict, init=False, repr=False)

    def type_of(self, node: Node) -> OfferedType | None:
        """Even if the requirements rule it out."""
        name = node.labels.get(labels.INSTANCE_TYPE, "")
        if name not in self._sold:
            self._sold[name] = next((o for o in self.pool.types.all if o.instance_type.name == name), None)
        return self._sold[name]

    @property
    def subject(self) -> str:
        """As a finding names the pool."""
        return f"NodePool/{self.inputs.name}"

    @property
    def in_order(self) -> list[TypeFit]:
        """As a report lists them: those that run, and then the smallest."""
        return [fit for fit in self.fits if fit.seen] + [fit for fit in self.fits if not fit.seen]

    @property
    def is_strict(self) -> bool:
        return self.inputs.min_values_policy == "Strict"

    @property
    def respects_preferences(self) -> bool:
        return self.inputs.karpenter.variables.get(PREFERENCE_POLICY) != "Ignore"

    @property
    def soft_taints(self) -> list[Taint]:
        return [taint for taint in self.pool.taints if taint.effect == "PreferNoSchedule"]


class PoolAnalyzer:
    """Keeps one pool's model current, in steps that are each redone only when their arguments change."""

    def __init__(self) -> None:
        self._memo = Memo()
        self._by_type: dict[str, Memo] = {}

    def model(self, view: PoolView) -> PoolModel:
        memo, inputs, nodes = self._memo, view.inputs, view.known_nodes
        pool = memo(resolve_pool, inputs, nodes, view.regions, view.zones, view.kubernetes_version)
        observed = memo(observe_nodes, inputs, nodes, view.daemons)
        fitter = memo(TypeFitter, memo(match_types, pool), observed.daemons, observed.statics)
        self._by_type = {name: self._by_type.get(name) or Memo() for name in observed.types}
        running = (self._by_type[name](fit_observed, fitter, seen) for name, seen in observed.types.items())
        return memo(model_pool, inputs, fitter, tuple(filter(None, running)))


def models_of(cluster: ClusterView) -> dict[str, PoolModel]:
    """From nothing, for a command that needs no report."""
    return {
        name: PoolAnalyzer().model(view) for name, view in cluster.pools.items() if isinstance(view, PoolView)
    }


def model_pool(inputs: PoolInputs, type_fitter: TypeFitter, running: tuple[TypeFit, ...]) -> PoolModel:
    pool, matching, by_name = type_fitter.pool, type_fitter.matching, {fit.name: fit for fit in running}
    fits = [by_name.get(fit.name, fit) for fit in type_fitter.modelled]
    observed = ((f.offered.instance_type, f.node.capacity) for f in running if f.node.source == "Observed")
    for position, match in refitted(matching, observed).items():
        if fits[position].node.source != "Observed":
            fits[position] = type_fitter.fit(match, fits[position].seen)
    daemons, overhead = summarize_daemons(fits)
    # The types that happen to run say nothing of those that the pool could launch.
    required = {} if pool.types.are_learnt else required_values(pool.requirements)
    index, prices = TypeIndex(fits, pool.types.well_known.offering_keys), matching.prices
    fitter = PodFitter(pool, type_fitter.placer, index, required)
    gaps = KarpenterGaps(fitter)
    return PoolModel(
        inputs=inputs,
        pool=pool,
        matching=matching,
        settings=tuple(settings_in_force(inputs, pool)),
        fits=fits,
        alike=type_fitter.alike,
        daemons=daemons,
        overhead=overhead,
        min_values=tuple(count_min_values(required, index, prices, inputs.min_values_policy)),
        placer=type_fitter.placer,
        index=index,
        fitter=fitter,
        prices=prices,
        gaps=gaps,
        price_order=PriceOrder(fits, prices),
        provisions=inputs.is_karpenters and not pool.is_static,
    )
