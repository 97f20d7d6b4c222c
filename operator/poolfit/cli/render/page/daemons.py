"""Each DaemonSet's share of a pool's allocatable, and of its cost."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from poolfit.api.v1alpha1.status import DaemonSetRow
from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.view import PoolView
from poolfit.instances.prices import as_dollars, price_of
from poolfit.pools.cost import price_nodes
from poolfit.pools.model import PoolModel
from poolfit.pools.prices import worth
from poolfit.pools.room.capacity import TypeFit
from poolfit.quantities import CPU, MEMORY, ResourceList


@dataclass(frozen=True, slots=True)
class Share:
    """What some pods take of the nodes."""

    pods: int
    cpu: Fraction
    memory: Fraction
    hourly: str | None


class DaemonLine(NamedTuple):
    key: str
    requests: ResourceList
    row: DaemonSetRow | None
    """None for one that has pods, but would not land on a new node."""
    share: Share | None
    """None for one that has no pod on the nodes."""


@dataclass(frozen=True, slots=True)
class DaemonShares:
    lines: Sequence[DaemonLine]
    """The one that takes the most comes first."""
    total: Share
    new_node: str | None
    """The type whose one node stands in for the pool's Nodes, where those have no such pod."""
    capacity_type: str | None
    """Of that node's price."""


class _Node(NamedTuple):
    allocatable: ResourceList
    price: int | None
    pods: Sequence[tuple[str, ResourceList]]


def daemon_shares(view: PoolView, model: PoolModel, usage: Mapping[str, NodeUsage]) -> DaemonShares:
    nodes, new_node, capacity_type = _running(view, model, usage), None, None
    if model.fits and not any(node.pods for node in nodes):
        fit = min(model.fits, key=lambda fit: (not fit.node.usable, fit.seen is None))
        node, capacity_type = _new(fit)
        nodes, new_node = [node], fit.name

    footprints: defaultdict[str, list[ResourceList]] = defaultdict(list)
    costs: Counter[str] = Counter()
    for node in nodes:
        # As in the pool's cost: pods that request more than a node has share its price, and no more.
        whole = max(worth(node.allocatable), sum(worth(size) for _, size in node.pods), 1)
        for key, size in node.pods:
            footprints[key].append(size)
            if node.price is not None:
                costs[key] += node.price * worth(size) // whole
    allocatable = ResourceList.total(node.allocatable for node in nodes)

    def share_of(keys: Sequence[str]) -> Share:
        sizes = [size for key in keys for size in footprints[key]]
        priced, taken = [costs[key] for key in keys if key in costs], ResourceList.total(sizes)
        cpu, memory = (Fraction(taken.amount(n), allocatable.amount(n) or 1) for n in (CPU, MEMORY))
        return Share(len(sizes), cpu, memory, as_dollars(sum(priced)) if priced else None)

    rows = {f"{row.namespace}/{row.name}": row for row in model.overhead.daemon_sets}
    lines = [
        DaemonLine(
            key,
            rows[key].requests if key in rows else ResourceList.largest(footprints[key]),
            rows.get(key),
            share_of([key]) if key in footprints else None,
        )
        for key in sorted({*rows, *footprints})
    ]
    lines.sort(key=lambda line: (-sum(map(worth, footprints.get(line.key, ()))), -worth(line.requests)))
    return DaemonShares(lines, share_of(list(footprints)), new_node, capacity_type)


def _running(view: PoolView, model: PoolModel, usage: Mapping[str, NodeUsage]) -> list[_Node]:
    priced = price_nodes(model.matching, view.nodes) if view.nodes else None
    prices = [price or None for price, _ in priced.nodes] if priced else [None] * len(view.nodes)
    return [
        _Node(
            state.node.allocatable,
            price,
            [
                (shape.daemon_pod.key, shape.footprint)
                for shape, count in usage[state.name].shapes.items()
                if shape.daemon_pod
                for _ in range(count)
            ],
        )
        for state, price in zip(view.nodes, prices, strict=True)
    ]


def _new(fit: TypeFit) -> tuple[_Node, str | None]:
    pods, prices = [(daemon.key, daemon.footprint) for daemon in fit.placement.daemons], fit.match.price
    if not (prices and (price := prices.on_demand or prices.spot)):
        return _Node(fit.node.allocatable, None, pods), None
    return _Node(fit.node.allocatable, price_of(price), pods), "on-demand" if prices.on_demand else "spot"
