"""A cluster and a scenario → the plan, as it is printed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from poolfit.api.output.plan import Packing, Plan, PlannedNode, Repack, Unplaced
from poolfit.api.verdict import Cause
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.totals import NODES
from poolfit.cluster.view import ClusterView, PoolView
from poolfit.instances.prices import as_dollars
from poolfit.pools.cost import price_nodes
from poolfit.pools.model import PoolModel
from poolfit.pools.usable import Pools
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.simulator.demand import Demand
from poolfit.simulator.launching import Launched
from poolfit.simulator.run import NewNode, Progress, Run, unreported
from poolfit.simulator.scenario import Scenario
from poolfit.verdicts.outcome import Outcome
from poolfit.verdicts.together import doubts_of_placed, worst
from poolfit.verdicts.verdicts import Verdicts
from poolfit.whatif.plan.cheaper import cheapest_run, cost_of, requirement_for
from poolfit.whatif.plan.lower_bound import lower_bound
from poolfit.whatif.plan.node_sizes import TYPES_SHOWN, cheapest_types, why_so_large
from poolfit.wording import counted, listed

_ALWAYS = (
    "Whether the cloud has the capacity and quota, and subnets the addresses.",
    "Batching: all pods are taken to arrive at once, and to land on the new nodes as Karpenter plans them.",
)


def make_plan(
    view: ClusterView,
    models: Mapping[str, PoolModel],
    scenario: Scenario,
    *,
    repack: bool = False,
    units: Mapping[str, int] | None = None,
    progress: Progress = unreported,
) -> Plan:
    """Raises PlanError."""
    if repack:
        pools = Pools(view, models)
        own = {pool.name for pool in (*pools.provisioning, *pools.others) if not pool.may_not_grow}
        names = (usage.state.name for usage in view.usage or () if usage.pools & own)
        scenario = replace(scenario, lost_nodes=frozenset(names), keeps_bare_pods=True)
    demand = Demand(view, scenario)
    verdicts = Verdicts(demand.view, models, demand, units=units, progress=progress)
    return plan_of(verdicts).model_copy(update={"repack": _repack(view, verdicts) if repack else None})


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
        existing_nodes={run.world.nodes[p].state.name: _by_subject(existing[p]) for p in sorted(existing)},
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


def _price_source(launched: Launched) -> str | None:
    prices, capacity_type = (
        launched.fit.offered.prices,
        launched.labels.get(labels.CAPACITY_TYPE, labels.ON_DEMAND),
    )
    return prices.source_of(capacity_type) if prices and launched.price is not None else None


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


def node_prices(view: ClusterView, models: Mapping[str, PoolModel]) -> dict[str, int]:
    """By name, so that a Node in two pools counts once."""
    prices: dict[str, int] = {}
    for name, model in models.items():
        pool = view.pools[name]
        if isinstance(pool, PoolView) and (priced := price_nodes(model.matching, pool.nodes)):
            prices |= {s.name: price for s, (price, _) in zip(pool.nodes, priced.nodes, strict=True) if price}
    return prices


def _by_subject(pods: Mapping[WorkloadShape, int]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for workload, count in pods.items():
        counts[workload.owner] += count
    return dict(sorted(counts.items()))


def _nodes(run: Run) -> tuple[PlannedNode, ...]:
    return tuple(_node(node, run.world.nodes[position].free) for position, node in run.new_nodes.items())


def _node(node: NewNode, free: ResourceList) -> PlannedNode:
    launched = node.launched
    return PlannedNode.model_construct(
        name=node.name,
        pool=node.pool.name,
        instance_type=launched.fit.name,
        instance_types=cheapest_types(launched),
        other_instance_types=max(launched.claim.holding.bit_count() - TYPES_SHOWN, 0),
        size_reason=why_so_large(launched),
        zone=launched.labels.get(labels.ZONE),
        capacity_type=launched.labels.get(labels.CAPACITY_TYPE, labels.ON_DEMAND),
        hourly_price=None if launched.price is None else as_dollars(launched.price),
        price_source=_price_source(launched),
        highest_hourly_price=None if launched.highest_price is None else as_dollars(launched.highest_price),
        allocatable=launched.fit.node.room,
        requested=(launched.fit.node.room - free).without_zeros(),
        pods=_by_subject(node.pods),
    )


def _repack(view: ClusterView, verdicts: Verdicts) -> Repack:
    best, models = cheapest_run(verdicts), verdicts.models
    narrowed = (each for each in best.launchers.values() if each.allowed != each.pool.model.index.all)
    requirements = tuple(filter(None, (requirement_for(each.pool, each.allowed) for each in narrowed)))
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
    if estimated := sum(_price_source(node.launched) == "Estimated" for node in nodes):
        yield f"The real price of {counted(estimated, 'node')}, which is estimated."
    if any(node.launched.highest_price is not None for node in nodes):
        yield "Which type a spot node gets. The cheapest is shown, and the range ends at the dearest."
    if nodes and any(kind.requirements.volumes for kind in placed):
        yield "How many volumes a new node can attach, and whether replicas need the same free volume."
    if not demand.view.is_complete:
        yield "Whatever the cluster holds beside these files, such as Nodes, DaemonSets and other pods."
    yield from _ALWAYS if nodes else ()


def _some(names: Iterable[str]) -> str:
    return listed(sorted(names), most=3)
