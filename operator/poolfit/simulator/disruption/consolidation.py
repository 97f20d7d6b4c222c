"""What Karpenter makes of one Node's pods when it tries the cluster without that Node."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.scheduling.topology import Constraint
from poolfit.simulator.launching import Launchers
from poolfit.simulator.node_claim import NodeClaim
from poolfit.simulator.provisioner import Pass
from poolfit.simulator.world import World


class Move(NamedTuple):
    is_possible: bool
    """All its pods have a place on the other Nodes and at most one new one."""
    replacement: NodeClaim | None
    has_doubts: bool


def pods_to_move(usage: NodeUsage) -> Counter[WorkloadShape]:
    pods: Counter[WorkloadShape] = Counter()
    for shape, count in usage.shapes.items():
        if shape.workload and not shape.is_terminating:
            pods[shape.workload] += count
    return pods


def move_off(world: World, position: int, waived: Collection[Constraint] = ()) -> Move:
    """As if its pods did not have the waived constraints. It counts on no Node that is still starting."""
    usage, left = world.nodes[position], Counter[WorkloadShape]()
    for workload, count in pods_to_move(usage).items():
        kept = tuple(c for c in workload.requirements.constraints if c not in waived)
        left[workload.with_requirements(constraints=kept) if waived else workload] += count
    launchers = Launchers(world, {pool.name: 0 for pool in world.pools.others})
    with world.trial():
        world.remove_node(position)
        planned = Pass(
            world, left, launchers, nodes=~world.starting, most_claims=1, near=usage.state.node.labels
        )
    replacement = planned.claims[0].claim if planned.claims else None
    return Move(not (+left or planned.has_too_many_claims), replacement, planned.has_doubts)
