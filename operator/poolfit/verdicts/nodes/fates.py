"""Each Node's fate, and for one that stays its cause."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from poolfit.api.output.nodes import Fate, NodeFate, StayCause
from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.buffers import is_buffer
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.instances.prices import as_dollars
from poolfit.scheduling import labels
from poolfit.simulator.disruption.budgets import Reason
from poolfit.simulator.disruption.candidates import Candidate
from poolfit.simulator.disruption.loop import BEYOND_REPLICAS, Step
from poolfit.simulator.disruption.moves import Move, Pods
from poolfit.verdicts.nodes.blockers import CAUSES, clauses_of, in_order
from poolfit.verdicts.nodes.settlement import Settlement
from poolfit.wording import counted, listed, sentence

_Fields = dict[str, Any]


def fates_of(settlement: Settlement) -> list[NodeFate]:
    """The dearest waste first. Where it has not settled, only the Nodes that were tried or need no trial."""
    found = []
    for usage in settlement.verdicts.cluster.usage or ():
        if not usage.state.node.virtual and (fields := _fate(settlement, usage)):
            found.append(NodeFate(**_facts(settlement, usage), **fields))

    def rank(fate: NodeFate) -> tuple[int, int, str]:
        order = (None, StayCause.UNKNOWN, StayCause.NEEDED, StayCause.STATIC, StayCause.UNMANAGED)
        return (
            -1 if fate.is_held else order.index(fate.cause),
            -settlement.prices.get(fate.name, 0),
            fate.name,
        )

    return sorted(found, key=rank)


def by_subject(pods: Mapping[WorkloadShape, int]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for workload, count in pods.items():
        counts[workload.owner] += count
    return dict(sorted(counts.items()))


def workloads_on(usage: NodeUsage) -> Pods:
    pods = Pods()
    for shape, count in usage.shapes.items():
        if shape.workload:
            pods[shape.workload] += count
    return pods


def _facts(settlement: Settlement, usage: NodeUsage) -> _Fields:
    name, node = usage.state.name, usage.state.node
    candidate, price = settlement.at_first.get(name), settlement.prices.get(name)
    pool = candidate.pool.name if candidate else min(usage.pools, default=node.labels.get(labels.NODEPOOL))
    model = settlement.verdicts.models.get(pool or "")
    return {
        "name": name,
        "pool": pool,
        "instance_type": node.labels.get(labels.INSTANCE_TYPE),
        "zone": node.labels.get(labels.ZONE),
        "capacity_type": model.pool.provider.capacity_type(node.labels)
        if model
        else node.labels.get(labels.CAPACITY_TYPE),
        "hourly_price": as_dollars(price) if price else None,
        "allocatable": node.allocatable,
        "requested": (node.allocatable - usage.free).without_zeros(),
        "pods": by_subject(workloads_on(usage)),
        "drifted": candidate and candidate.drift,
    }


def _fate(settlement: Settlement, usage: NodeUsage) -> _Fields | None:
    name, node = usage.state.name, usage.state.node
    if node.deleting and name not in settlement.staying:
        return {"fate": Fate.REMOVED, "message": "It is being deleted."}
    if step := settlement.steps_by_node.get(name):
        return _of_step(settlement.at_first[name], step)
    if not (candidate := settlement.staying.get(name)):
        if not (pool := node.labels.get(labels.NODEPOOL)):
            return _stays(StayCause.UNMANAGED, "Karpenter did not launch it, and so never removes it.")
        return _stays(
            StayCause.UNKNOWN, f"It depends on NodePool/{pool}, which is missing or cannot be read."
        )
    if move := settlement.moves.get(name):
        return _of_move(settlement, candidate, move)
    subject = candidate.pool.model.subject
    static = _stays(StayCause.STATIC, f"{subject} is static, so Karpenter does not consolidate it.", subject)
    return static if candidate.is_static else None


def _stays(cause: StayCause, message: str, subject: str | None = None) -> _Fields:
    return {"fate": Fate.STAYS, "cause": cause, "subject": subject, "message": message}


def _of_step(candidate: Candidate, step: Step) -> _Fields:
    others = [each.name for each in step.removed if each.name != candidate.name]
    together = f", together with {listed(others, most=3)}" * bool(others)
    new = listed(
        (f"{node.launched.fit.name} ({_capacity_type(usage)})" for node, usage in step.added), most=3
    )
    how = f"replaces it by {new}" if new else "removes it"
    if step.reason == Reason.UNDERUTILIZED:
        message = f"Karpenter {how}{together}" + ", as its pods fit on the other Nodes" * (not new)
    elif step.reason == Reason.DRIFTED:
        message = f"Karpenter {how}, as it is drifted by {candidate.drift}"
    elif step.reason == BEYOND_REPLICAS:
        message = f"Karpenter removes it, as {candidate.pool.model.subject} has more Nodes than its replicas"
    else:
        costless = ": its pods have a deletion cost or priority so low that they do not count"
        message = "Karpenter removes it as empty" + costless * any(
            e.pods for e in step.removed if e.name == candidate.name
        )
    is_replaced = step.added and step.reason in (Reason.UNDERUTILIZED, Reason.DRIFTED)
    return {
        "fate": Fate.REPLACED if is_replaced else Fate.REMOVED,
        "message": f"{message}.",
        "destinations": _in_step(step),
    }


def _in_step(step: Step) -> dict[str, dict[str, int]] | None:
    new = {node.name: f"new {node.launched.fit.name} {node.name}" for node, _ in step.added}
    return {new.get(name, name): by_subject(pods) for name, pods in sorted(step.destinations.items())} or None


def _of_move(settlement: Settlement, candidate: Candidate, move: Move) -> _Fields:
    blockers = in_order(move.blockers)
    lead = f"It is drifted by {candidate.drift}. " * bool(candidate.drift)
    if candidate.node.deleting:
        lead = "It is being deleted, but cannot be drained, and its pool has no terminationGracePeriod. "
    if not move.is_possible:
        if move.unplaced and (unready := candidate.pool.model.inputs.unready):
            message = f"{lead}{unready}, so no replacement is launched. Whether it goes depends on that."
            return _stays(StayCause.UNKNOWN, message, candidate.pool.model.subject)
        if move.doubt:
            return _stays(StayCause.UNKNOWN, f"{lead}Whether it goes depends on {move.doubt}.")
        return _stays(StayCause.NEEDED, lead + _why_needed(settlement, candidate, move))
    step = settlement.freeing_steps.get(candidate.name)
    destinations = _in_step(step) if step else dict(_destinations(settlement, move)) or None
    if not blockers:
        fate = Fate.REPLACED if move.claims or candidate.is_static else Fate.REMOVED
        return {
            "fate": fate,
            "message": f"{lead}Nothing keeps Karpenter from that.",
            "destinations": destinations,
        }
    stays = _stays(
        CAUSES[blockers[0].rule], lead + sentence(clauses_of(blockers, candidate)), blockers[0].subject
    )
    return stays | {"destinations": destinations}


def _why_needed(settlement: Settlement, candidate: Candidate, move: Move) -> str:
    gained = candidate.pods.total() - settlement.at_first[candidate.name].pods.total()
    filled = f"It takes {counted(gained, 'pod')} from Nodes that go. " * (gained > 0)
    if candidate.is_static:
        return f"{candidate.pool.model.subject} can launch no replacement."
    if move.unplaced:
        no_place = f"No other Node has a place for its pods of {move.unplaced}"
        return f"{filled}{no_place}, and none can be launched for them."
    if candidate.pods and all(map(is_buffer, candidate.pods)):
        return f"It keeps room for {listed(by_subject(candidate.pods))}."
    if candidate.name in settlement.outrun:
        return f"{filled}It would stay even if nothing held it, as other Nodes would go first and fill it."
    return f"{filled}Its pods do not all fit on the other Nodes, and no cheaper node holds the rest."


def _destinations(settlement: Settlement, move: Move) -> Iterator[tuple[str, dict[str, int]]]:
    found: dict[str, Pods] = defaultdict(Pods)
    for workload, place in move.placements if move.is_possible else ():
        if isinstance(place, int):
            name = settlement.world.nodes[place].state.name
        else:
            model = place.claim.pool
            name = f"new {next(model.index.names(model.price_order.cheapest(place.claim.types, 1)))}"
        found[name][workload] += 1
    return ((name, by_subject(pods)) for name, pods in sorted(found.items()))


def _capacity_type(usage: NodeUsage) -> str:
    return usage.state.node.labels.get(labels.CAPACITY_TYPE, labels.ON_DEMAND)
