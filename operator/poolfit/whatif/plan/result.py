"""A cluster and a scenario → the plan, as it is printed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from poolfit.api.output.plan import Packing, Plan, PlannedNode, Repack, Unplaced
from poolfit.api.verdict import Cause
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.records.pods import new_pod
from poolfit.cluster.totals import NODES
from poolfit.cluster.view import ClusterView
from poolfit.instances.prices import as_dollars
from poolfit.pools.cost import node_prices
from poolfit.pools.model import PoolModel
from poolfit.pools.usable import Pools
from poolfit.simulator.demand import Demand
from poolfit.simulator.disruption.moves import preferences_of
from poolfit.simulator.run import Progress, Run, unreported
from poolfit.simulator.scenario import Scenario
from poolfit.simulator.scheduler import schedule
from poolfit.verdicts.nodes.fates import by_subject, workloads_on
from poolfit.verdicts.nodes.settlement import Settlement
from poolfit.verdicts.outcome import Outcome
from poolfit.verdicts.together import doubts_of_placed, worst
from poolfit.verdicts.verdicts import Verdicts
from poolfit.verdicts.waiting import stall_notes
from poolfit.whatif.plan.lower_bound import lower_bound
from poolfit.whatif.plan.nodes import new_node, price_source
from poolfit.whatif.plan.settled import settled_of
from poolfit.whatif.savings.narrowing import cheapest_run, cost_of, requirement_for
from poolfit.wording import counted, listed

_ALWAYS = (
    "Whether the cloud has the capacity and the quota, and whether the subnets have free addresses.",
    "Batching: all pods are assumed to arrive at once, and to land on the new nodes as Karpenter plans them.",
)


def make_plan(
    view: ClusterView,
    models: Mapping[str, PoolModel],
    scenario: Scenario,
    *,
    repack: bool = False,
    settles_with: Progress | None = None,
    units: Mapping[str, int] | None = None,
    progress: Progress = unreported,
) -> Plan:
    """It settles if it is given the progress of that. Raises PlanError."""
    if repack:
        pools = Pools(view, models)
        own = {pool.name for pool in (*pools.provisioning, *pools.others) if not pool.may_not_grow}
        names = (usage.state.name for usage in view.usage or () if usage.pools & own)
        scenario = replace(scenario, lost_nodes=frozenset(names), keeps_bare_pods=True)
    demand = Demand(view, scenario)
    verdicts = Verdicts(demand.view, models, demand, units=units, progress=progress)
    plan = plan_of(verdicts).model_copy(update={"repack": _repack(view, verdicts) if repack else None})
    if not settles_with:
        return plan
    settlement = Settlement(verdicts, progress=settles_with)
    added = (node.pool.model for step in settlement.disruption.steps for node, _ in step.added)
    more = {
        "settled": settled_of(settlement),
        "not_checked": tuple(dict.fromkeys((*settlement.not_checked(), *plan.not_checked))),
        "prices_as_of": plan.prices_as_of or prices_as_of(added),
    }
    return plan.model_copy(update=more)


def plan_of(verdicts: Verdicts) -> Plan:
    """Raises PlanError."""
    demand, run = verdicts.demand, verdicts.run
    existing: dict[int, Counter[WorkloadShape]] = defaultdict(Counter)
    for workload, position in run.placements:
        if position not in run.new_nodes:
            existing[position][workload] += 1
    launched = [node.launched for node in run.new_nodes.values()]
    by_owner: dict[str, list[Outcome]] = defaultdict(list)
    for kind in verdicts.demanded:
        by_owner[kind.owner] += verdicts.of_kind(kind)
    return Plan(
        pods=verdicts.pods.total() + sum(refused.pods for refused in demand.refused.values()),
        placed_on_existing=sum(pods.total() for pods in existing.values()),
        left_to_scheduler=run.bound_last,
        existing_nodes={run.world.nodes[p].state.name: by_subject(existing[p]) for p in sorted(existing)},
        nodes=_nodes(run),
        unplaced=_unplaced(by_owner),
        verdicts={owner: worst(*by_owner[owner]).verdict for owner in sorted(by_owner)},
        hourly_cost=as_dollars(cost_of(run)),
        highest_hourly_cost=as_dollars(sum(node.highest_price or node.price or 0 for node in launched)),
        kept_hourly_cost=as_dollars(_bill_of(demand.view, verdicts.models)),
        prices_as_of=prices_as_of(node.pool.model for node in run.new_nodes.values()),
        not_checked=tuple(dict.fromkeys(_not_checked(verdicts))),
    )


def prices_as_of(models: Iterable[PoolModel]) -> str | None:
    days = (day for model in set(models) for day in model.pool.price_basis.as_of.values())
    return min(filter(None, days), default=None)


def _unplaced(by_owner: Mapping[str, list[Outcome]]) -> tuple[Unplaced, ...]:
    """One for each workload and cause."""
    alike = defaultdict(list)
    for owner, outcomes in by_owner.items():
        for outcome in (outcome for outcome in outcomes if outcome.unplaced):
            alike[owner, outcome.verdict, outcome.cause or Cause.UNSUPPORTED].append(outcome)
    found = (
        Unplaced(
            subject=owner,
            count=sum(outcome.unplaced for outcome in outcomes),
            verdict=verdict,
            cause=cause,
            fits_alone=outcomes[0].fits_alone,
            message=outcomes[0].why,
        )
        for (owner, verdict, cause), outcomes in alike.items()
    )
    return tuple(sorted(found, key=lambda entry: (-entry.count, entry.subject)))


def _bill_of(view: ClusterView, models: Mapping[str, PoolModel]) -> int:
    return sum(node_prices(view, models).values())


def _nodes(run: Run) -> tuple[PlannedNode, ...]:
    return tuple(new_node(node, run.world.nodes[position]) for position, node in run.new_nodes.items())


def _repack(view: ClusterView, verdicts: Verdicts) -> Repack:
    best, models = cheapest_run(verdicts), verdicts.models
    narrowed = (each for each in best.launchers.values() if each.allowed != each.pool.model.index.all)
    requirements = tuple(filter(None, (requirement_for(each.pool.model, each.allowed) for each in narrowed)))
    return Repack(
        current_nodes=len(view.nodes) - len(verdicts.cluster.nodes),
        current_hourly_cost=as_dollars(_bill_of(view, models) - _bill_of(verdicts.cluster, models)),
        cheapest=Packing(
            nodes=_nodes(best), hourly_cost=as_dollars(cost_of(best)), requirements=requirements
        ),
        lower_bound=as_dollars(lower_bound(best)),
    )


def _not_checked(verdicts: Verdicts) -> Iterator[str]:
    demand, run = verdicts.demand, verdicts.run
    placed, nodes = [kind for kind in verdicts.pods if run.nodes_of[kind]], run.new_nodes.values()
    yield from (*demand.notes, *demand.view.buffer_notes)
    doubts = defaultdict(set)
    for kind in placed:
        for doubt in doubts_of_placed(run, kind, verdicts.trace(kind)):
            doubts[doubt.about].add(kind.owner)
    yield from (f"For {_some(owners)}, it depends on {about}." for about, owners in sorted(doubts.items()))
    if virtual := {w.owner for w in demand.pods} - {w.owner for w in verdicts.pods}:
        yield f"{_some(virtual)} may run on a virtual node, and is left out."
    used = {node.pool for node in nodes}
    if names := [pool.name for pool in used if run.launchers[pool].taken]:
        yield f"The units left in the reservations of {_some(names)}: one each, unless --reserved says."
    if names := [pool.name for pool in used if pool.model.pool.types.are_learnt]:
        yield f"The types of {_some(names)} that do not run, which are not known."
    if names := [pool.name for pool in used if not (pool.model.provisions or pool.model.pool.is_static)]:
        yield f"Whether {_some(names)} would grow: Karpenter does not launch it for pods."
    if names := [pool.name for pool in used if run.world.remaining[pool.name].amount(NODES) < 0]:
        yield f"How far {_some(names)} passes its limit on {NODES}: a whole batch can pass it."
    if unpriced := sum(node.launched.price is None for node in nodes):
        yield f"The cost leaves out {counted(unpriced, 'node')} with no price."
    if estimated := sum(price_source(node.launched) == "Estimated" for node in nodes):
        yield f"The real price of {counted(estimated, 'node')}, which is estimated."
    if any(node.launched.highest_price is not None for node in nodes):
        yield "Which type a spot node gets. The cheapest is shown, and the range ends at the most expensive."
    if nodes and any(kind.requirements.volumes for kind in placed):
        taken = "as many as any Node of its pool" if demand.view.attachment_limits else "any number"
        yield f"How many volumes a new node can attach. It is assumed to attach {taken}."
        yield "Whether replicas need the same free volume."
    if names := _only_for_preferences(run):
        yield (
            f"Whether {counted(len(names), 'new node')} ({_some(names)}) would be used. Karpenter launches "
            "for a preference of the pods, and the scheduler may break that and leave a node empty."
        )
    if not demand.view.is_complete:
        yield "Whatever the cluster holds beside these files, such as Nodes, DaemonSets and other pods."
    yield from (*stall_notes(demand.view), *_ALWAYS) if nodes else ()


def _only_for_preferences(run: Run) -> list[str]:
    """The new nodes whose pods the scheduler could bind on the others."""
    world, found = run.world, []
    with world.trial():
        for position, node in run.new_nodes.items():
            if not (node.pods and world.pools.respect_preferences and all(map(preferences_of, node.pods))):
                continue
            with world.trial():
                pods = workloads_on(world.nodes[position])
                world.remove_node(position)
                placements = list(schedule(world, pods))
            if not +pods:
                found.append(node.name)
                world.remove_node(position)
                for workload, other in placements:
                    world.bind(other, new_pod(workload))
    return found


def _some(names: Iterable[str]) -> str:
    return listed(sorted(names), most=3)
