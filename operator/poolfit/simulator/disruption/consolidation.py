"""Whether Karpenter would take the replacement of a move: by its price, minValues, spot and the policy."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from poolfit.cluster.records.karpenter import SPOT_TO_SPOT
from poolfit.instances.types import price_key
from poolfit.pools.bits import union
from poolfit.pools.min_values import SPOT_TO_SPOT_TYPES
from poolfit.pools.price_order import UNPRICED
from poolfit.pools.type_index import IndexedOffering
from poolfit.pools.usable import UsablePool
from poolfit.scheduling import labels
from poolfit.scheduling.requirements import Requirement
from poolfit.simulator.disruption.blockers import Blocker, Rule
from poolfit.simulator.disruption.candidates import RESERVED_DISCOUNT, Candidate, policy_of
from poolfit.simulator.disruption.moves import Move
from poolfit.simulator.launch import failure_of
from poolfit.simulator.launching import Launchers
from poolfit.simulator.node_claim import NodeClaim
from poolfit.simulator.provisioner import OpenClaim

_ONLY_SPOT = Requirement.of(labels.CAPACITY_TYPE, "In", [labels.SPOT])
_BALANCED_THRESHOLD = Fraction(1, 2)


class PriceLimit:
    """A claim only grows, so a pass may stop once its claims cost as much as the Nodes that they replace."""

    def __init__(self, candidates: Sequence[Candidate], most_claims: int) -> None:
        self._price, self._most_claims = sum(each.price for each in candidates), most_claims
        self._cheaper: dict[UsablePool, int] = {}

    def __call__(self, claims: Sequence[OpenClaim]) -> bool:
        pool = claims[-1].launcher.pool
        if pool not in self._cheaper:
            self._cheaper[pool] = union(
                sold
                if _kind(offering) == labels.RESERVED
                else sold & _below(claims[-1].claim, offering, self._price)
                for offering, sold in ((entry, entry[1]) for entry in pool.model.index.offerings)
            )
        return len(claims) > self._most_claims or not claims[-1].claim.types & self._cheaper[pool]


def judge(move: Move, launchers: Launchers, fleet: Sequence[Candidate]) -> Move:
    """Narrows its claim to what would be launched, and notes what forbids that. `fleet` has every Node."""
    if not (move.unplaced or move.doubt):
        move.doubt = _unknown_price(move)
    if move.is_possible and len(move.claims) > 1:
        move.price = sum(_lowest_price(each.claim) for each in move.claims)
        move.is_dearer = move.price >= sum(each.price for each in move.candidates)
        pools = sorted(each.launcher.pool.name for each in move.claims)
        heaviest = max(
            (each.launcher.pool.model for each in move.claims), key=lambda m: m.inputs.launch.weight or 0
        )
        move.blockers.append(Blocker(Rule.SEVERAL_REPLACEMENTS, heaviest.subject, facts=pools))
    elif move.is_possible and move.claims:
        _replace_by(move, move.claims[0], launchers)
    if move.is_possible:
        move.blockers += _too_little_saved(move, fleet)
    return move


def _unknown_price(move: Move) -> str | None:
    for claim in move.claims:
        model = claim.launcher.pool.model
        for candidate in move.candidates:
            if not candidate.price or candidate.pool.model.prices.are_real != model.prices.are_real:
                return f"the price of {candidate.name} beside those of {claim.launcher.pool.name}"
        if model.pool.types.assumes_reservations and _offerings(claim.claim, labels.RESERVED):
            return f"the capacity reservations of {claim.launcher.pool.name}, which the input does not show"
    return None


def _replace_by(move: Move, opened: OpenClaim, launchers: Launchers) -> None:
    claim, price = opened.claim, sum(each.price for each in move.candidates)
    if reserved := launchers[opened.launcher.pool].free_unit(claim):
        move.price = reserved.price // RESERVED_DISCOUNT
        move.is_dearer = move.price >= price
        return
    may_be_spot = bool(_offerings(claim, labels.SPOT))
    is_spot_to_spot = may_be_spot and all(_is_spot(each) for each in move.candidates)
    types = _cheaper(claim, price, may_be_spot=may_be_spot)
    if len(move.candidates) > 1:  # to keep one of them would do as well
        names = {each.node.labels.get(labels.INSTANCE_TYPE): each for each in _dearest_first(move.candidates)}
        kept = [names[name].price for name in claim.pool.index.names(types) if name in names]
        types &= _cheaper(claim, min(kept, default=price), may_be_spot=may_be_spot)
    if not types:
        move.is_dearer = True
        return
    subject = claim.pool.subject
    claim = replace(claim, types=types, clause=(*claim.clause, *[_ONLY_SPOT] * may_be_spot))
    move.blockers += _lacking_values(claim)
    if is_spot_to_spot and claim.pool.inputs.karpenter.is_off(SPOT_TO_SPOT):
        move.blockers.append(Blocker(Rule.SPOT_GATE, subject, facts=types.bit_count()))
    if is_spot_to_spot and len(move.candidates) == 1 and types.bit_count() < SPOT_TO_SPOT_TYPES:
        move.blockers.append(Blocker(Rule.SPOT_TYPES, subject, facts=types.bit_count()))
    opened.claim, move.price = claim, _lowest_price(claim)


def _lacking_values(claim: NodeClaim) -> Iterator[Blocker]:
    """A claim has no minValues only where they are supposed to be lifted, and those are still named."""
    pool, required = claim.pool, claim.min_values or claim.pool.fitter.required
    lacking: dict[str, int | None] = dict(pool.index.lacking(required, claim.types))
    if not lacking and (failure := failure_of(replace(claim, min_values=required))) and failure.key:
        lacking[failure.key] = None
    for key, found in lacking.items():
        yield Blocker(Rule.MIN_VALUES, pool.subject, key, (claim.types.bit_count(), found, required[key]))


def _cheaper(claim: NodeClaim, price: int, *, may_be_spot: bool) -> int:
    """The types whose dearest offering costs less. Where spot is allowed, the replacement must be spot."""
    offerings = _offerings(claim, labels.SPOT if may_be_spot else labels.ON_DEMAND)
    dearer = union(offering[1] & ~_below(claim, offering, price) for offering in offerings)
    return claim.holding & union(sold for _, sold in offerings) & ~dearer


def _lowest_price(claim: NodeClaim) -> int:
    offerings, types = _offerings(claim, labels.SPOT) or claim.selection.offerings, claim.types
    prices = (
        claim.pool.price_order.nth(price_key(o), sold & types, 1)[0] for o, sold in offerings if sold & types
    )
    return min(prices, default=UNPRICED)


def _too_little_saved(move: Move, fleet: Sequence[Candidate]) -> Iterator[Blocker]:
    """Balanced weighs the share of a pool's bill that is saved against the share of its pods that move."""
    by_pool = defaultdict(list)
    for candidate in (each for each in move.candidates if policy_of(each.pool) == "Balanced"):
        by_pool[candidate.pool].append(candidate)
    price = sum(each.price for each in move.candidates)
    for pool, own in by_pool.items():
        every = [each for each in fleet if each.pool is pool]
        if not (bill := sum(each.price for each in every)) or not price:
            move.doubt = f"the prices of the Nodes of {pool.name}"
            return
        saved = Fraction((price - move.price) * sum(each.price for each in own), price * bill)
        disrupted = Fraction(sum(each.cost for each in own), sum(each.cost for each in every))
        if saved < (needed := _BALANCED_THRESHOLD * disrupted):
            yield Blocker(Rule.BALANCED, pool.model.subject, facts=(saved, needed))


def _offerings(claim: NodeClaim, kind: str) -> list[IndexedOffering]:
    return [entry for entry in claim.selection.offerings if _kind(entry) == kind and entry[1] & claim.types]


def _below(claim: NodeClaim, offering: IndexedOffering, price: int) -> int:
    return claim.pool.price_order.cheaper(price_key(offering[0]), price)


def _kind(offering: IndexedOffering) -> str:
    return offering[0].get(labels.CAPACITY_TYPE, labels.ON_DEMAND)


def _is_spot(candidate: Candidate) -> bool:
    return candidate.node.labels.get(labels.CAPACITY_TYPE) == labels.SPOT


def _dearest_first(candidates: Sequence[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda each: -each.price)
