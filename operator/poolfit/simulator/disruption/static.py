"""Which Nodes a static pool gives up when it has more than its replicas. No budget or pod stops that."""

from collections.abc import Iterable, Iterator

from poolfit.pools.usable import UsablePool
from poolfit.simulator.disruption.candidates import Candidate


def beyond_replicas(fleet: Iterable[Candidate]) -> Iterator[Candidate]:
    by_pool: dict[UsablePool, list[Candidate]] = {}
    for candidate in (each for each in fleet if each.is_static and not each.pool.model.inputs.unready):
        by_pool.setdefault(candidate.pool, []).append(candidate)
    for pool, own in by_pool.items():
        surplus = max(len(own) - (pool.model.inputs.launch.replicas or 0), 0)
        yield from sorted(own, key=_order)[:surplus]


def _order(candidate: Candidate) -> tuple[bool, bool, int, str]:
    is_protected = any(shape.do_not_disrupt for shape in candidate.usage.shapes)
    return is_protected, bool(candidate.pods), candidate.cost, candidate.name
