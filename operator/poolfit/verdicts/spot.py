"""How many ways a spot pool has of getting a node for its pods."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from poolfit.api.v1alpha1.status import SpotStatus
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.view import PoolView
from poolfit.pools.bits import members, union
from poolfit.pools.model import PoolModel
from poolfit.pools.type_index import IndexedOffering
from poolfit.scheduling import labels
from poolfit.verdicts.verdicts import Verdicts


class _Choices(NamedTuple):
    by_zone: dict[str, int]
    """The types that are sold as spot there."""
    owner: str | None = None

    @property
    def types(self) -> int:
        return union(self.by_zone.values())

    @property
    def pairs(self) -> int:
        return sum(types.bit_count() for types in self.by_zone.values())


def is_spot_pool(model: PoolModel) -> bool:
    """One that names spot, and whose types are known."""
    named = model.pool.requirements.named_values(labels.CAPACITY_TYPE)
    return labels.SPOT in named and not model.pool.types.are_learnt


def workloads_of(view: PoolView, model: PoolModel, verdicts: Verdicts) -> list[WorkloadShape]:
    """Those that run in the pool, and those that it would launch a node for."""
    running = (shape.workload for shape in view.totals.load.shapes if not shape.is_outdated)
    served = (need.trace for need in verdicts.of_workloads if need.urgency)
    waiting = (p.workload for p in served if p.served and p.served.pool.model is model)
    return [workload for workload in dict.fromkeys((*running, *waiting)) if workload]


def spot_status(view: PoolView, model: PoolModel, verdicts: Verdicts) -> SpotStatus | None:
    """For the workload that has the fewest choices, or for an empty pod."""
    index = model.index
    if not is_spot_pool(model) or not (bare := _Choices(_by_zone(index.offerings, index.usable))).types:
        return None
    every = list(_of_workloads(model, workloads_of(view, model, verdicts))) or [bare]
    fewest = min(every, key=lambda each: (each.types.bit_count(), each.pairs, each.owner))
    rates: Counter[str] = Counter()
    for position in members(fewest.types):
        price = index.fits[position].match.price
        if price and price.interruption_rate:
            rates[price.interruption_rate] += sum(types >> position & 1 for types in fewest.by_zone.values())
    return SpotStatus(
        instance_types=fewest.types.bit_count(),
        pairs=fewest.pairs,
        pairs_by_interruption_rate=dict(sorted(rates.items(), key=lambda entry: _band(entry[0]))),
        workload=fewest.owner if fewest.by_zone != bare.by_zone else None,
        most_instance_types=max(each.types.bit_count() for each in every),
    )


def _band(rate: str) -> tuple[int, str]:
    """`<5%` before `5-10%`, and `>20%` last."""
    number = re.match(r">?([0-9]{1,3})", rate)
    return int(number[1]) if number else 0, rate


def _of_workloads(model: PoolModel, workloads: Iterable[WorkloadShape]) -> Iterator[_Choices]:
    for workload in workloads:
        fit = model.fitter.fit(workload.requirements)
        if fit and (by_zone := _by_zone(fit.selection.offerings, fit.types)):
            yield _Choices(by_zone, workload.owner)


def _by_zone(offerings: Iterable[IndexedOffering], among: int) -> dict[str, int]:
    found: dict[str, int] = {}
    for offering, types in offerings:
        if offering.get(labels.CAPACITY_TYPE) == labels.SPOT and types & among:
            zone = offering.get(labels.ZONE, "")
            found[zone] = found.get(zone, 0) | types & among
    return found
