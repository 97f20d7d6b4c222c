"""A node, new or not, as a plan lists it."""

from poolfit.api.output.plan import PlannedNode
from poolfit.cluster.node_index import NodeUsage
from poolfit.instances.prices import as_dollars
from poolfit.scheduling import labels
from poolfit.simulator.launching import Launched
from poolfit.simulator.run import NewNode
from poolfit.verdicts.nodes.fates import by_subject, workloads_on
from poolfit.whatif.plan.node_sizes import TYPES_SHOWN, cheapest_types, why_this_type


def new_node(node: NewNode, usage: NodeUsage) -> PlannedNode:
    launched = node.launched
    return existing_node(usage, launched.price).model_copy(
        update={
            "instance_type": launched.fit.name,
            "instance_types": cheapest_types(launched),
            "other_instance_types": max(launched.claim.holding.bit_count() - TYPES_SHOWN, 0),
            "size_reason": why_this_type(launched),
            "price_source": price_source(launched),
            "highest_hourly_price": None
            if launched.highest_price is None
            else as_dollars(launched.highest_price),
        }
    )


def existing_node(usage: NodeUsage, price: int | None) -> PlannedNode:
    node = usage.state.node
    return PlannedNode.model_construct(
        name=usage.state.name,
        pool=min(usage.pools, default=""),
        instance_type=node.labels.get(labels.INSTANCE_TYPE, ""),
        zone=node.labels.get(labels.ZONE),
        capacity_type=node.labels.get(labels.CAPACITY_TYPE, labels.ON_DEMAND),
        hourly_price=None if price is None else as_dollars(price),
        allocatable=node.allocatable,
        requested=(node.allocatable - usage.free).without_zeros(),
        pods=by_subject(workloads_on(usage)),
    )


def price_source(launched: Launched) -> str | None:
    prices, capacity_type = (
        launched.fit.offered.prices,
        launched.labels.get(labels.CAPACITY_TYPE, labels.ON_DEMAND),
    )
    return prices.source_of(capacity_type) if prices and launched.price is not None else None
