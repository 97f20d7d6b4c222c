"""Why a planned node is as large as it is."""

import re

from poolfit.instances.types import price_key
from poolfit.pools.bits import members, union
from poolfit.quantities import MILLI, PODS
from poolfit.scheduling import labels
from poolfit.simulator.launching import Launched
from poolfit.wording import counted, listed, readable

TYPES_SHOWN = 5  # as many as Karpenter's log names


def cheapest_types(launched: Launched) -> tuple[str, ...]:
    """Of its NodeClaim, each by the lowest price at which that could get it."""
    claim = launched.claim
    prices, holding = claim.pool.price_order, claim.holding
    found: list[tuple[int, int]] = []
    for offering, sold in claim.selection.offerings:
        numbers = range(1, min((types := sold & holding).bit_count(), TYPES_SHOWN) + 1)
        found += (prices.nth(price_key(offering), types, number) for number in numbers)
    return tuple(dict.fromkeys(claim.pool.fits[position].name for _, position in sorted(found)))[:TYPES_SHOWN]


def why_this_type(launched: Launched) -> str:
    why, (pattern, bound) = _why_so_large(launched), launched.claim.pool.pool.provider.ancient or ("", None)
    if not (bound and bound.lower and re.fullmatch(pattern, launched.fit.name)):
        return why
    return (
        f"{why} {launched.fit.name} is of an old generation, and Karpenter picks by price alone. "
        f"To leave such types out, add the requirement {bound.key} Gt {bound.lower - 1} to the pool."
    )


def _why_so_large(launched: Launched) -> str:
    """By what rules out the types that cost less in its zone and capacity type."""
    claim, model, key = launched.claim, launched.claim.pool, price_key(launched.labels)
    own = 1 << next(n for n in members(claim.holding) if model.fits[n] is launched.fit)
    price, _ = model.price_order.nth(key, own, 1)
    sold = union(types for offering, types in model.index.offerings if price_key(offering) == key)
    if not (cheaper := model.index.usable & sold & model.price_order.cheaper(key, price)):
        is_reserved = launched.labels.get(labels.CAPACITY_TYPE) == labels.RESERVED
        return "It is the type that is reserved." if is_reserved else "The pool has no cheaper type there."
    selection, size = claim.selection, claim.size
    if not (cheaper := cheaper & selection.types):
        on_types = (str(r) for r in claim.clause if r.key in model.pool.types.type_keys)
        return (
            f"Its pods select {listed(on_types, most=3) or 'other types'}, which rules out the cheaper types."
        )
    pods = counted(size.amount(PODS) // MILLI, "pod")
    if not (holding := cheaper & selection.free.holding(size, claim.ports)):
        if cheaper & selection.free.holding(size):
            return "On the cheaper types a DaemonSet has a host port that its pods need."
        # The one resource that is enough to rule them out, or else those that do so together.
        left = {name: cheaper & selection.free.holding({name: size[name]}) for name in sorted(size)}
        names = [name for name in left if not left[name]] or [name for name in left if left[name] != cheaper]
        amounts = " and ".join(f"{readable(name, size[name])} of {name}" for name in names if name != PODS)
        request = f" with {amounts}" * bool(amounts)
        lead = "Beside the DaemonSets, no" if launched.fit.placement.daemons else "No"
        return f"{lead} cheaper type has room for its {pods}{request}."
    name = next(model.index.names(model.price_order.cheapest(holding, 1)))
    if not holding & model.fitter.believed_to_hold(size):
        return f"A {name} would hold its {pods}, but Karpenter believes that it has less room."
    if holding & claim.types:
        return f"A {name} would hold its {pods}, but a launch avoids metal and accelerators."
    return f"A {name} would hold its {pods}, but the pool's limits leave no room for one."
