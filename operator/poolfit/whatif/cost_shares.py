"""Each Node's price, shared out by what its pods request."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from poolfit.api.output.cost_shares import CostShare, CostShares, Part
from poolfit.cluster.records.labels import unseen_namespace
from poolfit.cluster.records.nodes import is_unready
from poolfit.cluster.records.pods import PodShape
from poolfit.cluster.view import ClusterView
from poolfit.instances.prices import as_dollars
from poolfit.pools.cost import node_prices
from poolfit.pools.model import PoolModel
from poolfit.pools.prices import worth
from poolfit.quantities import CPU, MEMORY, PODS, ResourceList
from poolfit.whatif.nodes import price_basis
from poolfit.wording import unpriced_note

NAMESPACE = "namespace"

_Key = tuple[Part, str | None]


@dataclass(slots=True)
class _Line:
    pods: int = 0
    requests: list[ResourceList] = field(default_factory=list)
    cost: int = 0


def cost_shares(view: ClusterView, models: Mapping[str, PoolModel], by: str, pool: str | None) -> CostShares:
    prices, lines, unpriced = node_prices(view, models), defaultdict[_Key, _Line](_Line), []
    daemons, free = lines[Part.DAEMON_SETS, None], lines[Part.UNUSED, None]
    for usage in view.usage or ():
        if usage.state.node.virtual or (pool and pool not in usage.pools):
            continue
        left = price = prices.get(usage.state.name, 0)
        unpriced += [usage.state.name] * (not price)
        sizes = {shape: shape.footprint * count for shape, count in usage.shapes.items()}
        # Pods that request more than a Node has share its price, and no more.
        whole = max(worth(usage.state.node.allocatable), sum(map(worth, sizes.values())), 1)
        for shape, size in sizes.items():
            line, share = (
                lines[_key_of(view, shape, by)] if shape.workload else daemons,
                price * worth(size) // whole,
            )
            line.pods += usage.shapes[shape]
            line.requests.append(size)
            line.cost += share
            left -= share
        unused = lines[Part.NOT_READY, None] if is_unready(usage.state.node) else free
        unused.requests.append(
            ResourceList({name: max(usage.free.amount(name), 0) for name in (CPU, MEMORY)})
        )
        unused.cost += left
    ranked = sorted(lines.items(), key=lambda e: (list(Part).index(e[0][0]), -e[1].cost, e[0][1] or ""))
    return CostShares(
        by=by,
        hourly_cost=as_dollars(sum(line.cost for line in lines.values())),
        items=tuple(_item(*entry) for entry in ranked),
        **price_basis(view, models),
        not_checked=tuple(_not_checked(view, by, sorted(unpriced), is_unknown=(Part.UNKNOWN, None) in lines)),
    )


def _key_of(view: ClusterView, shape: PodShape, by: str) -> _Key:
    """A pod that lacks the label has that of its namespace."""
    own = shape.role.labels
    if by.lower() == NAMESPACE:
        return Part.WORKLOADS, own.namespace
    of_namespace = view.namespaces.get(own.namespace)
    if of_namespace is None and view.is_complete:
        of_namespace = unseen_namespace(own.namespace)
    for given in filter(None, (own, of_namespace)):
        if not given.shows(by):
            return Part.UNKNOWN, None
        if (value := given.get(by)) is not None:
            return Part.WORKLOADS, value
    return Part.UNLABELLED, None


def _item(key: _Key, line: _Line) -> CostShare:
    requests = ResourceList({CPU: 0, MEMORY: 0}) + ResourceList.total(line.requests).without_zeros()
    return CostShare(
        part=key[0],
        name=key[1],
        pods=line.pods,
        requests=requests.only(lambda name: name != PODS),
        hourly_cost=as_dollars(line.cost),
    )


def _not_checked(view: ClusterView, by: str, unpriced: list[str], *, is_unknown: bool) -> Iterator[str]:
    if unpriced:
        yield unpriced_note(unpriced)
    if is_unknown:
        yield f"The label {by} of some pods. A snapshot keeps only the labels that selectors read."
    if not view.is_complete:
        yield "Whatever pods the cluster holds beside these files. Their room counts as unused."
