"""A settlement → what `plan --settle` prints, and what its new nodes ask of the workloads."""

from collections import defaultdict
from collections.abc import Iterator

from poolfit.api.output.plan import Settled, SettleStep
from poolfit.instances.prices import as_dollars
from poolfit.pools.bits import members
from poolfit.scheduling import labels
from poolfit.simulator.disruption.candidates import pool_of
from poolfit.verdicts.nodes.fates import by_subject, workloads_on
from poolfit.verdicts.nodes.settlement import Settlement
from poolfit.whatif.plan.nodes import existing_node, new_node
from poolfit.wording import counted, listed


def settled_of(settlement: Settlement) -> Settled:
    disruption, world, prices = settlement.disruption, settlement.world, settlement.prices
    nodes = []
    for position in (p for p in members(world.present) if not world.nodes[p].state.node.virtual):
        usage, new = world.nodes[position], disruption.new_nodes.get(position)
        nodes.append(new_node(new, usage) if new else existing_node(usage, prices.get(usage.state.name)))
    steps, cost = [], settlement.cost
    for step in reversed(disruption.steps):
        removes, adds = (
            tuple(each.name for each in step.removed),
            tuple(new_node(*each) for each in step.added),
        )
        steps.append(SettleStep(reason=step.reason, removes=removes, adds=adds, hourly_cost=as_dollars(cost)))
        cost += sum(prices.get(name, 0) for name in removes) - sum(prices[node.name] for node in adds)
    return Settled(
        nodes=tuple(nodes),
        hourly_cost=as_dollars(settlement.cost),
        steps=tuple(reversed(steps)),
        unplaced=by_subject(+disruption.left),
    )


def untried_nodes(before: Settlement, after: Settlement) -> Iterator[str]:
    """What only the owners of workloads know, where those come onto a kind of node that they were not on."""
    was, now = _owners_by_label(before), _owners_by_label(after)
    for key, value in sorted(now):
        owners = sorted(now[key, value] - was[key, value])
        # Of a new workload, or a Node that does not say, nothing is known to change.
        owners = [o for o in owners if any(o in was[other] for other in list(was) if other[0] == key)]
        some = f"{counted(len(owners), 'workload')} ({listed(owners, most=3)})"
        if owners and key == labels.ARCH:
            yield f"Whether every image of {some} and of the DaemonSets exists for {value}."
        elif owners and value == labels.SPOT:
            yield f"Whether {some} can bear the interruption of spot nodes."


def _owners_by_label(settlement: Settlement) -> dict[tuple[str, str], set[str]]:
    found: dict[tuple[str, str], set[str]] = defaultdict(set)
    world = settlement.world
    for usage in (world.nodes[position] for position in members(world.present)):
        node, pool = usage.state.node, pool_of(world, usage)
        offered = pool and pool.model.type_of(node)
        given = {**offered.instance_type.labels, **node.labels} if offered else node.labels
        for key in (key for key in (labels.ARCH, labels.CAPACITY_TYPE) if key in given):
            found[key, given[key]].update(workload.owner for workload in workloads_on(usage))
    return found
