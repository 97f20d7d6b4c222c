"""What a pool's status says of its Nodes that stay."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from poolfit.api.output.nodes import NodeFate, StayCause
from poolfit.cluster.records.nodes import is_starting
from poolfit.instances.prices import as_dollars
from poolfit.pools.prices import ESTIMATE_NOTE
from poolfit.simulator.run import Progress, unreported
from poolfit.verdicts.nodes.blockers import clauses_of
from poolfit.verdicts.nodes.fates import fates_of
from poolfit.verdicts.nodes.settlement import Settlement
from poolfit.verdicts.verdicts import Verdicts
from poolfit.wording import counted, listed, monthly

_MOST_EXAMPLES = 3


@dataclass(frozen=True, slots=True)
class Held:
    costs: Mapping[str, str] = field(default_factory=dict)
    """Dollars an hour, by cause."""
    message: str | None = None
    """On those that Karpenter would take away but for their cause."""


def settlement_of(verdicts: Verdicts, most_nodes: int, progress: Progress = unreported) -> Settlement | None:
    """None where there is nothing to judge."""
    if not (verdicts.cluster.usage and verdicts.models) or verdicts.why_not_simulated:
        return None
    return Settlement(verdicts, most_nodes, progress)


def held_by_pool(settlement: Settlement | None) -> dict[str, Held]:
    if not settlement:
        return {}
    by_pool = defaultdict(list)
    pools = {usage.state.name: usage.pools for usage in settlement.verdicts.cluster.usage or ()}
    for fate in (fate for fate in fates_of(settlement) if fate.cause not in (None, StayCause.NEEDED)):
        for pool in pools[fate.name]:
            by_pool[pool].append(fate)
    return {pool: Held(_costs(settlement, own), _message(settlement, own)) for pool, own in by_pool.items()}


def _costs(settlement: Settlement, fates: Sequence[NodeFate]) -> dict[str, str]:
    prices: Counter[str] = Counter()
    for fate in fates:
        prices[str(fate.cause)] += settlement.prices.get(fate.name, 0)
    return {cause: as_dollars(price) for cause, price in sorted(prices.items()) if price}


def _message(settlement: Settlement, fates: Sequence[NodeFate]) -> str | None:
    """It names the causes that hold the most dollars, each with one of its Nodes."""
    names = [fate.name for fate in fates if fate.is_held and _is_wasted(settlement, fate.name)]
    if not names:
        return None
    alike = defaultdict(list)
    for name in names:
        alike[frozenset(settlement.moves[name].blockers)].append(name)
    widest = sorted(
        alike.values(), key=lambda own: (-sum(settlement.prices.get(n, 0) for n in own), -len(own))
    )
    causes = "".join(
        f" For {name}, {clauses_of(settlement.moves[name].blockers, settlement.staying[name])}"
        for name, *_ in widest[:_MOST_EXAMPLES]
    )
    price, own = (
        sum(settlement.prices.get(name, 0) for name in names),
        [settlement.staying[name] for name in names],
    )
    action = "consolidate or replace" if any(each.drift for each in own) else "consolidate"
    cost = f", at {monthly(price)} a month" * bool(price)
    is_by_estimate = not all(each.pool.model.prices.are_real for each in own)
    nodes = f"{counted(len(names), 'node')} ({listed(names, most=3)})"
    return f"Karpenter cannot {action} {nodes}{cost}.{causes}{ESTIMATE_NOTE * is_by_estimate}"


def _is_wasted(settlement: Settlement, name: str) -> bool:
    """One that is not even Ready is most likely just starting."""
    node = settlement.staying[name].node
    return settlement.moves[name].is_possible and not (is_starting(node) and node.readiness != "True")
