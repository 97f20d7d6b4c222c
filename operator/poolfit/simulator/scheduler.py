"""kube-scheduler's turn: it binds what it can on the nodes that exist."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from poolfit.cluster.records.buffers import is_buffer
from poolfit.cluster.records.pod_requirements import Priority, WorkloadShape
from poolfit.cluster.records.pods import new_pod
from poolfit.cluster.records.policies.priority_classes import resolved
from poolfit.pools.bits import members
from poolfit.simulator.node_filter import NodeFilter
from poolfit.simulator.preferences import queue_order
from poolfit.simulator.rules import scheduler_terms
from poolfit.simulator.scoring import Ranking
from poolfit.simulator.world import World

# In a large cluster it scores only the next so many nodes that fit, and goes round them all in turn.
_NODES_TO_SCORE = 100


def schedule(world: World, left: Counter[WorkloadShape]) -> Iterator[tuple[WorkloadShape, int]]:
    """Yields each pod that it binds with its node, and takes it off `left`.

    The highest priority goes first. A pod that fails gets another turn if any other was bound.
    """
    own = (w for w in +left if not w.requirements.undecidable and not is_buffer(w))
    queue = sorted(own, key=lambda workload: (place_in_queue(world, workload), queue_order(workload)))
    start = 0
    while queue:
        has_bound = False
        for workload in queue:
            for position in _bind_all(world, workload, left[workload], start):
                left[workload] -= 1
                has_bound = True
                yield workload, position
            start = (start + _NODES_TO_SCORE) % (len(world.nodes) or 1) * (len(world.nodes) > _NODES_TO_SCORE)
        # Only a rule on other pods can turn from no to yes.
        queue = [w for w in queue if has_bound and left[w] and w.requirements.constraints]


def place_in_queue(world: World, workload: WorkloadShape) -> tuple[bool, int]:
    """The lowest goes first. A buffer's places are no pods, so any pod takes their room."""
    return is_buffer(workload), -(priority_value(world, workload.requirements.priority) or 0)


def _bind_all(world: World, workload: WorkloadShape, count: int, start: int) -> Iterator[int]:
    node_filter, before_start = NodeFilter(world, workload.requirements), (1 << start) - 1
    unseen = chain(node_filter.fitting(among=~before_start), node_filter.fitting(among=before_start))
    if not (found := list(islice(unseen, _NODES_TO_SCORE + count))):
        return
    ranking, shape = Ranking(world, workload), new_pod(workload)
    while count:
        for position in found:
            ranking.add(position)
        if (best := ranking.pop()) is None:
            if not (found := list(islice(unseen, _NODES_TO_SCORE))):
                return
            continue
        world.bind(best, shape)
        count -= 1
        yield best
        found = [best] if node_filter.fits(best) else []


def node_by_preemption(world: World, workload: WorkloadShape) -> int | None:
    """One that would hold the pod without those of lower priority. An unknown class may outrank any."""
    pod = workload.requirements
    of_class = resolved(world.view.priority_classes, pod.priority)
    if pod.priority.never_preempts or (of_class and of_class.preemption_policy == "Never"):
        return None
    values = {priority: priority_value(world, priority) for priority in world.priorities - {pod.priority}}
    lower = {
        p for p, value in values.items() if not of_class or (value is not None and value < of_class.value)
    }
    node_filter, terms = NodeFilter(world, pod), scheduler_terms(world, workload) if lower else []
    for position in members(world.open if lower else 0):
        if world.nodes[position].state.node.allocatable.holds(pod.footprint):
            with world.trial():
                has_victims = world.evict(position, lambda shape: shape.priority in lower)
                if has_victims and node_filter.fits(position, [term.now() for term in terms]):
                    return position
    return None


def priority_value(world: World, priority: Priority) -> int | None:
    found = resolved(world.view.priority_classes, priority)
    return found.value if found else None
