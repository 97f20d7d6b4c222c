"""One pool in a plan: the claims that its limits and reservations allow, and the nodes that they become."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import and_

from poolfit.analysis.fit.claim import Claim
from poolfit.analysis.fit.launch import Failure
from poolfit.analysis.fit.limits import charge, under_limits
from poolfit.analysis.fit.min_values import LAUNCH_CUT
from poolfit.analysis.fit.type_index import AmountIndex, IndexedOffering
from poolfit.analysis.pool.bits import members, union
from poolfit.analysis.pool.capacity import TypeFit
from poolfit.analysis.verdict.pools import UsablePool
from poolfit.cluster.totals import NODES
from poolfit.instances.prices import PriceKey
from poolfit.instances.types import Offering, price_key
from poolfit.providers.registry import ACCELERATORS
from poolfit.quantities import MILLI, ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import Clause
from poolfit.scheduling.ports import HostPort
from poolfit.scheduling.requirements import Requirement

_NOT_RESERVED = Requirement.of(labels.CAPACITY_TYPE, "NotIn", [labels.RESERVED])
_UNPRICED = 2**200  # after any price


@dataclass(frozen=True, slots=True, kw_only=True)
class Launched:
    """The node that a claim becomes."""

    fit: TypeFit
    labels: Mapping[str, str]
    room: ResourceList
    """What its daemons leave."""
    ports: tuple[HostPort, ...]
    price: int | None
    highest_price: int | None
    """For spot, that of the dearest type that the cloud may pick instead."""


class PriceOrder:
    """A pool's types by price, for each zone and capacity type. It outlasts a plan."""

    def __init__(self, pool: UsablePool) -> None:
        self._fits, self._prices = pool.model.fits, pool.model.prices
        self._by_key: dict[PriceKey, tuple[list[tuple[int, int]], AmountIndex]] = {}

    def nth(self, key: PriceKey, types: int, number: int) -> tuple[int, int]:
        """The price and position of that one, counted from 1, or of the last."""
        if key not in self._by_key:
            prices = (self._prices.of(fit.offered, key) for fit in self._fits)
            ranked = sorted((_UNPRICED if price is None else price, n) for n, price in enumerate(prices))
            self._by_key[key] = ranked, AmountIndex((n, rank) for rank, (_, n) in enumerate(ranked))
        ranked, ranks = self._by_key[key]
        return ranked[ranks.nth(types, min(number, types.bit_count()))]


class PlanPool:
    def __init__(self, pool: UsablePool, prices: PriceOrder, allowed: int, units: Mapping[str, int]) -> None:
        """`units` are those of reservations, by their IDs."""
        self.pool, self.name, self.launcher, self.index = (
            pool,
            pool.name,
            pool.model.launcher,
            pool.model.index,
        )
        self.remaining = pool.view.remaining_limits
        if pool.model.pool.is_static:
            self.remaining = ResourceList({NODES: pool.missing_replicas * MILLI})
            allowed &= pool.launchable
        self.allowed, self._prices, self._units = allowed, prices, units
        self._in_pass = self.remaining
        self.launchable = allowed & under_limits(self.index, self.remaining)
        self.taken: Counter[tuple[int, tuple[str, ...]]] = Counter()
        """By type and offering, the reserved units."""
        self._zones: Counter[str | None] = Counter()
        self._choices: dict[Claim, list[Launched] | Failure] = {}

    def reserve(self, claim: Claim) -> Claim | None:
        """A new claim holds a reservation if it can. It counts against the limits at its largest."""
        held = self._with_reservation(claim) if self._has_reservations else claim
        if held and self.remaining:
            most = {
                name: self.index.most_capacity(name, held.types) for name in self.remaining if name != NODES
            }
            self._in_pass -= ResourceList(most | {NODES: MILLI}).only(self.remaining.__contains__)
            self.launchable = self.allowed & under_limits(self.index, self._in_pass)
        return held

    def launch(self, claim: Claim) -> Launched | Failure:
        """Of equally cheap zones it takes the one that it has launched least in."""
        if claim not in self._choices:
            self._choices[claim] = self._cheapest(claim)
        if isinstance(choices := self._choices[claim], Failure):
            return choices
        node = min(choices, key=lambda choice: self._zones[choice.labels.get(labels.ZONE)])
        self._zones[node.labels.get(labels.ZONE)] += 1
        self.remaining -= ResourceList({name: charge(node.fit, name) for name in self.remaining})
        return node

    def end_pass(self) -> None:
        """The next sees the nodes' real sizes."""
        self._in_pass = self.remaining
        self.launchable = self.allowed & under_limits(self.index, self.remaining)

    @cached_property
    def _has_reservations(self) -> bool:
        return any(_kind(offering) == labels.RESERVED for offering, _ in self.index.offerings)

    @cached_property
    def _exotic(self) -> int:
        def is_exotic(fit: TypeFit) -> bool:
            return "metal" in fit.name or any(map(fit.node.capacity.amount, ACCELERATORS))

        return union(1 << position for position, fit in enumerate(self.index.fits) if is_exotic(fit))

    def _with_reservation(self, claim: Claim) -> Claim | None:
        types, free = self.pool.model.pool.types, []
        for offering, sold in claim.offerings:
            for position in members(sold & claim.types) if _kind(offering) == labels.RESERVED else ():
                own = (offering.get(key, "") for key in (labels.ZONE, *sorted(types.reservation_keys)))
                unit = position, tuple(own)
                units = next((self._units[value] for value in unit[1] if value in self._units), 1)
                if types.assumes_reservations or self.taken[unit] < units:
                    free.append((self._prices.nth(price_key(offering), 1 << position, 1), unit, offering))
        if not free:
            return self._narrowed(claim, (_NOT_RESERVED,), claim.types)
        _, unit, offering = min(free, key=lambda entry: entry[:2])
        self.taken[unit] += 1
        held = self._narrowed(claim, _pins(offering), 1 << unit[0])
        return held and replace(held, required={})

    def _narrowed(self, claim: Claim, more: Clause, types: int) -> Claim | None:
        clause = (*claim.clause, *more)
        selection = self.launcher.fitter.selection(clause)
        types &= selection.types & selection.free.holding(claim.size, claim.ports)
        return replace(claim, types=types, clause=clause, offerings=selection.offerings) if types else None

    def _cheapest(self, claim: Claim) -> list[Launched] | Failure:
        is_cut = claim.required and self.launcher.is_strict and self.pool.model.prices.are_real
        if is_cut and (lost := self.launcher.lost_at_launch(claim.types, 0)):
            return lost
        is_filtered = not self.launcher.fitter.required  # minValues turns Karpenter's filters off
        types = (claim.types & ~self._exotic if is_filtered else 0) or claim.types
        offers = sorted(self._offers(claim, types), key=lambda offer: offer[:2])
        by_kind = {
            kind: [o for o in offers if _kind(o[2][0]) == kind] for kind in (labels.RESERVED, labels.SPOT)
        }
        others = [offer for offer in offers if _kind(offer[2][0]) not in by_kind]
        ceiling = others[0][0] if others and is_filtered else _UNPRICED
        spot = [offer for offer in by_kind[labels.SPOT] if offer[0] <= ceiling]
        chosen = by_kind[labels.RESERVED] or spot or others or offers
        kept = self.launcher.cheapest(types, LAUNCH_CUT)
        dearest = (self._prices.nth(price_key(o), s & kept, LAUNCH_CUT)[0] for *_, (o, s) in spot if s & kept)
        highest = min(max(dearest, default=chosen[0][0]), ceiling) if chosen is spot else None
        ties = {o[2][0].get(labels.ZONE): o for o in reversed(chosen) if o[:2] == chosen[0][:2]}
        return [
            self._node(claim, *offer, highest) for _, offer in sorted(ties.items(), key=lambda e: e[0] or "")
        ]

    def _offers(self, claim: Claim, types: int) -> Iterator[tuple[int, int, IndexedOffering]]:
        """For each offering, the cheapest type that holds the claim with that offering's daemons."""
        fitter = self.launcher.fitter
        for offering, sold in claim.offerings:
            sold &= types
            if sold and fitter.has_daemons_by_offering:
                sold &= fitter.selection((*claim.clause, *_pins(offering))).free.holding(
                    claim.size, claim.ports
                )
            if sold:
                yield *self._prices.nth(price_key(offering), sold, 1), (offering, sold)

    def _node(
        self, claim: Claim, price: int, position: int, sold: IndexedOffering, highest: int | None
    ) -> Launched:
        fit, fitter, offering = self.index.fits[position], self.launcher.fitter, sold[0]
        pinned = (*claim.clause, *_pins(offering)) if fitter.has_daemons_by_offering else claim.clause
        rooms = [room for room in fitter.selection(pinned).free.of(position) if room.holds(claim.size)]
        is_real = self.pool.model.prices.are_real and price != _UNPRICED
        return Launched(
            fit=fit,
            labels={**self._custom_labels(claim), **fit.offered.instance_type.labels, **offering},
            room=ResourceList.min_present(rooms),
            ports=tuple({port for _, ports in fit.placement.burdens for port in ports}),
            price=price if is_real else None,
            highest_price=highest if is_real and highest != _UNPRICED else None,
        )

    def _custom_labels(self, claim: Claim) -> dict[str, str]:
        """Of several values that would do, the first."""
        pool, found = self.pool.model.pool, {}
        for key, known in {**pool.other_labels, **pool.requirements}.items():
            left = reduce(and_, (r for r in claim.clause if r.key == key), known)
            if key not in pool.types.keys and left.values and not left.complement:
                found[key] = min(left.values)
        return found


def _kind(offering: Offering) -> str:
    return offering.get(labels.CAPACITY_TYPE, labels.ON_DEMAND)


def _pins(offering: Offering) -> Clause:
    return tuple(Requirement.of(key, "In", [value]) for key, value in offering.items())
