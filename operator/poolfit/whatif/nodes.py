"""A cluster → why each of its Nodes is there."""

from collections.abc import Iterator, Mapping
from typing import Any

from poolfit.api.output.nodes import NodeList
from poolfit.cluster.view import ClusterView, PoolView
from poolfit.pools.cost import price_nodes
from poolfit.pools.model import PoolModel
from poolfit.verdicts.nodes.fates import fates_of
from poolfit.verdicts.nodes.settlement import Settlement
from poolfit.whatif.plan.result import prices_as_of
from poolfit.wording import counted, listed


def node_list(settlement: Settlement, pool: str | None = None) -> NodeList:
    view = settlement.verdicts.cluster
    members = {usage.state.name for usage in view.usage or () if pool is None or pool in usage.pools}
    items = tuple(fate for fate in fates_of(settlement) if fate.name in members)
    notes = list(settlement.not_checked())
    if names := sorted(members.intersection(settlement.unproved)):
        notes.append(
            f"Whether all of {counted(len(names), 'held Node')} ({listed(names, most=3)}) would go. "
            "Each could alone, but a cluster of this size is not settled again without their causes."
        )
    return NodeList(
        items=items,
        **price_basis(view, settlement.verdicts.models),
        not_checked=(*notes, *input_notes(settlement)),
    )


def input_notes(settlement: Settlement) -> Iterator[str]:
    if not settlement.verdicts.cluster.is_complete:
        yield "Whatever the cluster holds beside these files, such as PodDisruptionBudgets and other pods."


def price_basis(view: ClusterView, models: Mapping[str, PoolModel]) -> dict[str, Any]:
    """The fields that say where the prices of its Nodes come from."""
    pools = {name: each for name, each in view.pools.items() if isinstance(each, PoolView) and each.nodes}
    priced = filter(None, (price_nodes(models[name].matching, each.nodes) for name, each in pools.items()))
    return {
        "price_sources": tuple(sorted({source for each in priced for source in each.cost.price_sources})),
        "prices_as_of": prices_as_of(models[name] for name in pools),
    }
