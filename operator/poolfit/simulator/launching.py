"""The claims that a pool's limits and reservations allow, and the nodes that they become."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import and_
from typing import NamedTuple

from poolfit.cluster.totals import NODES
from poolfit.instances.types import Offering, price_key
from poolfit.pools.bits import members, union
from poolfit.pools.limits import under_limits
from poolfit.pools.min_values import LAUNCH_CUT
from poolfit.pools.model import PoolModel
from poolfit.pools.price_order import UNPRICED
from poolfit.pools.room.capacity import TypeFit
from poolfit.pools.type_index import IndexedOffering
from poolfit.pools.usable import UsablePool
from poolfit.providers.registry import ACCELERATORS, LABELS
from poolfit.quantities import MILLI, ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import Clause
from poolfit.scheduling.requirements import Requirement
from poolfit.simulator.launch import Failure, failure_of
from poolfit.simulator.node_claim import NodeClaim
from poolfit.simulator.world import World

_NOT_RESERVED = Requirement.of(labels.CAPACITY_TYPE, "NotIn", [labels.RESERVED])


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Launched:
    """The node that a claim becomes."""

    claim: NodeClaim
    fit: TypeFit
    labels: Mapping[str, str]
    room: ResourceList
    """What its daemons leave."""
    price: int | None
    highest_price: int | None
    """For spot, that of the dearest type that the cloud may pick instead."""


class ReservedUnit(NamedTuple):
    price: int
    key: tuple[int, tuple[str, ...]]
    """Its type's position, and the labels of its offering."""
    offering: Offering


def empty_claim(world: World, pool: UsablePool, types: int) -> NodeClaim:
    lost = world.view.lost_zones
    return NodeClaim(pool.model, types, (Requirement.of(labels.ZONE, "NotIn", lost),) if lost else ())


class Launchers(dict[UsablePool, "Launcher"]):
    """One for each pool that is asked, for one simulation."""

    def __init__(
        self,
        world: World,
        allowed: Mapping[str, int] | None = None,
        units: Mapping[str, int] | None = None,
        *,
        lowered: Collection[str] = (),
        is_trial: bool = False,
    ) -> None:
        """`allowed` narrows pools to some of their types. `units` are those of reservations, by their IDs.

        The `lowered` pools, by their subjects, are taken to have no minValues. A trial holds no reservation.
        """
        self._world, self._allowed, self._units = world, allowed or {}, units or {}
        self._lowered, self._is_trial = lowered, is_trial
        self._claims = 0

    def __missing__(self, pool: UsablePool) -> "Launcher":
        allowed = self._allowed.get(pool.name, pool.model.index.all)
        return self.setdefault(
            pool,
            Launcher(
                self._world,
                pool,
                allowed,
                None if self._is_trial else self._units,
                is_lowered=pool.model.subject in self._lowered,
            ),
        )

    def start_pass(self) -> None:
        for launcher in self.values():
            launcher.start_pass()

    def new_name(self, pool: UsablePool) -> str:
        """One that no node has, since a name is a domain for the pods' constraints."""
        self._claims += 1
        name = f"{pool.name}-{'tried' if self._is_trial else 'new'}-{self._claims}"
        return self.new_name(pool) if name in self._world.positions else name


class Launcher:
    def __init__(
        self,
        world: World,
        pool: UsablePool,
        allowed: int,
        units: Mapping[str, int] | None,
        *,
        is_lowered: bool,
    ) -> None:
        """With None for the units, its claims hold no reservation."""
        self.pool, self.allowed, self._is_lowered = pool, allowed, is_lowered
        self.taken: Counter[tuple[int, tuple[str, ...]]] = Counter()
        """By type and offering, the reserved units."""
        self._world, self._model, self._units = world, pool.model, units
        self._zones: Counter[str | None] = Counter()
        self._choices: dict[NodeClaim, list[Launched] | Failure] = {}
        self.start_pass()

    def start_pass(self) -> None:
        """It sees the real sizes of the nodes so far."""
        self._remaining = self._world.remaining[self.pool.name]
        self.empty = empty_claim(self._world, self.pool, self.allowed & self._world.launchable(self.pool))
        if self._is_lowered:
            self.empty = replace(self.empty, min_values={})

    def reserve(self, claim: NodeClaim) -> NodeClaim | None:
        """A new claim holds a reservation if it can. It counts against the limits at its largest."""
        held, index = self._with_reservation(claim) if self._has_reservations else claim, self._model.index
        if held and self._remaining:
            most = {name: index.most_capacity(name, held.types) for name in self._remaining}
            # No type has a capacity of nodes, so for Karpenter that limit does not fall within a pass.
            if NODES in most and not self._model.provisions:
                most[NODES] = MILLI
            self._remaining -= ResourceList(most)
            if (types := self.empty.types & under_limits(index, self._remaining)) != self.empty.types:
                self.empty = replace(self.empty, types=types)
        return held

    def launch(self, claim: NodeClaim) -> Launched | Failure:
        """Of equally cheap zones it takes the one that it has launched least in."""
        if claim not in self._choices:
            self._choices[claim] = failure_of(claim) or self._cheapest(claim)
        if isinstance(choices := self._choices[claim], Failure):
            return choices
        node = min(choices, key=lambda choice: self._zones[choice.labels.get(labels.ZONE)])
        self._zones[node.labels.get(labels.ZONE)] += 1
        return node

    def free_unit(self, claim: NodeClaim) -> ReservedUnit | None:
        """The cheapest that the claim could take."""
        types, prices, stated, free = self._model.pool.types, self._model.price_order, self._units or {}, []
        for offering, sold in claim.selection.offerings:
            for position in members(sold & claim.types) if _kind(offering) == labels.RESERVED else ():
                own = tuple(offering.get(key, "") for key in (labels.ZONE, *sorted(types.reservation_keys)))
                units = next((stated[value] for value in own if value in stated), 1)
                if types.assumes_reservations or self.taken[position, own] < units:
                    price, _ = prices.nth(price_key(offering), 1 << position, 1)
                    free.append(ReservedUnit(price, (position, own), offering))
        return min(free, key=lambda unit: unit[:2], default=None)

    @cached_property
    def _has_reservations(self) -> bool:
        kinds = (_kind(offering) for offering, _ in self._model.index.offerings)
        return self._units is not None and labels.RESERVED in kinds

    @cached_property
    def _exotic(self) -> int:
        return exotic_types(self._model)

    def _with_reservation(self, claim: NodeClaim) -> NodeClaim | None:
        if not (unit := self.free_unit(claim)):
            return _narrowed(claim, (_NOT_RESERVED,), claim.types)
        self.taken[unit.key] += 1
        held = _narrowed(claim, _pins(unit.offering), 1 << unit.key[0])
        return held and replace(held, min_values={})

    def _cheapest(self, claim: NodeClaim) -> list[Launched]:
        prices, holding = self._model.price_order, claim.holding
        is_filtered = not self._model.fitter.required  # minValues turns Karpenter's filters off
        types = (holding & ~self._exotic if is_filtered else 0) or holding
        offers = sorted(self._offers(claim, types), key=lambda offer: offer[:2])
        by_kind = {
            kind: [o for o in offers if _kind(o[2][0]) == kind] for kind in (labels.RESERVED, labels.SPOT)
        }
        others = [offer for offer in offers if _kind(offer[2][0]) not in by_kind]
        ceiling = others[0][0] if others and is_filtered else UNPRICED
        spot = [offer for offer in by_kind[labels.SPOT] if offer[0] <= ceiling]
        chosen = by_kind[labels.RESERVED] or spot or others or offers
        kept = prices.cheapest(types, LAUNCH_CUT)
        dearest = (prices.nth(price_key(o), s & kept, LAUNCH_CUT)[0] for *_, (o, s) in spot if s & kept)
        highest = min(max(dearest, default=chosen[0][0]), ceiling) if chosen is spot else None
        ties = {o[2][0].get(labels.ZONE): o for o in reversed(chosen) if o[:2] == chosen[0][:2]}
        return [
            self._node(claim, *offer, highest) for _, offer in sorted(ties.items(), key=lambda e: e[0] or "")
        ]

    def _offers(self, claim: NodeClaim, types: int) -> Iterator[tuple[int, int, IndexedOffering]]:
        """For each offering, the cheapest type that holds the claim with that offering's daemons."""
        fitter = self._model.fitter
        for offering, sold in claim.selection.offerings:
            sold &= types
            if sold and fitter.has_daemons_by_offering:
                free = fitter.selection((*claim.clause, *_pins(offering))).free
                sold &= free.holding(claim.size, claim.ports)
            if sold:
                yield *self._model.price_order.nth(price_key(offering), sold, 1), (offering, sold)

    def _node(
        self, claim: NodeClaim, price: int, position: int, sold: IndexedOffering, highest: int | None
    ) -> Launched:
        fit, fitter, offering = self._model.fits[position], self._model.fitter, sold[0]
        pinned = (*claim.clause, *_pins(offering)) if fitter.has_daemons_by_offering else claim.clause
        rooms = [room for room in fitter.selection(pinned).free.of(position) if room.holds(claim.size)]
        is_real = self._model.prices.are_real and price != UNPRICED
        given = {**self._custom_labels(claim), **fit.offered.instance_type.labels, **offering}
        return Launched(
            claim=claim,
            fit=fit,
            labels=given | {alias: given[key] for alias, key in LABELS.aliases.items() if key in given},
            room=ResourceList.min_present(rooms),
            price=price if is_real else None,
            highest_price=highest if is_real and highest != UNPRICED else None,
        )

    def _custom_labels(self, claim: NodeClaim) -> dict[str, str]:
        """Of several values that would do, the first."""
        pool, found = self._model.pool, {}
        for key, known in {**pool.other_labels, **pool.requirements}.items():
            left = reduce(and_, (r for r in claim.clause if r.key == key), known)
            if key not in pool.types.keys and left.values and not left.complement:
                found[key] = min(left.values)
        return found


def exotic_types(model: PoolModel) -> int:
    def is_exotic(fit: TypeFit) -> bool:
        return "metal" in fit.name or any(map(fit.node.capacity.amount, ACCELERATORS))

    return union(1 << position for position, fit in enumerate(model.fits) if is_exotic(fit))


def _narrowed(claim: NodeClaim, more: Clause, types: int) -> NodeClaim | None:
    narrower = replace(claim, clause=(*claim.clause, *more))
    types &= narrower.selection.types & narrower.holding
    return replace(narrower, types=types) if types else None


def _kind(offering: Offering) -> str:
    return offering.get(labels.CAPACITY_TYPE, labels.ON_DEMAND)


def _pins(offering: Offering) -> Clause:
    return tuple(Requirement.of(key, "In", [value]) for key, value in offering.items())
