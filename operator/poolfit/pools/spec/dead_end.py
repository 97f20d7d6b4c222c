"""Why no type meets a pool's requirements."""

from poolfit.instances.types import values_of
from poolfit.pools.spec.resolve import ResolvedPool
from poolfit.providers.registry import LABELS
from poolfit.scheduling.requirements import Requirements
from poolfit.wording import listed


def dead_end(pool: ResolvedPool) -> str:
    """The node class if it takes the last types; else the first requirement, applied in turn, that does."""
    types = pool.types
    if by_class := types.why_ruled_out(pool.requirements):
        return f"the node class {by_class}. Change it, or allow other types"
    if withdrawn := why_withdrawn(pool, pool.requirements):
        return f"{withdrawn}. Allow more types, zones or capacity types"
    # With those that are ruled out, or a requirement would be blamed for the class's part.
    every = (*types.all, *types.excluded)
    left = list(types.matching(Requirements(), every))
    if not left:
        return "it offers none in the pool's zones. Add types or zones to it"
    for key, requirement in pool.requirements.items():
        remaining = list(types.matching(Requirements([requirement]), left))
        if not remaining:
            asked = str(requirement) if len(requirement.values) <= 10 else f"the requirement on {key}"
            if not requirement.complement and not requirement.values:
                asked += " (which is also what entries that contradict each other amount to)"
            present = listed(sorted(values_of(key, left))) or "no such label"
            unknown = requirement.values - values_of(key, every)
            is_new = key in LABELS.naming_keys and not requirement.complement
            hint = (
                "; if the catalog is out of date, see `poolfit catalog import`" if unknown and is_new else ""
            )
            note = f". {types.label_notes[key]}" if key in types.label_notes else ""
            return (
                f"{asked} matches no type that the other requirements allow. Those have {present}. "
                f"Correct or widen it{hint}{note}"
            )
        left = remaining
    raise AssertionError("some requirement removed the last type")


def why_withdrawn(pool: ResolvedPool, requirements: Requirements) -> str | None:
    """For requirements that leave no type: whether they would but for current prices and availability."""
    names = [o.instance_type.name for o in pool.types.matching(requirements, pool.price_basis.withdrawn)]
    return (
        f"just now, the offerings of {listed(names)} are unavailable or have no spot price" if names else None
    )
