"""A cluster and a scenario → the plan, as it is printed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from poolfit.analysis.model import PoolModel
from poolfit.analysis.pool.cost import price_nodes
from poolfit.analysis.verdict.engine import Engine
from poolfit.analysis.verdict.virtual import virtual_service
from poolfit.analysis.wording import counted, listed
from poolfit.api.output.plan import Packing, Plan, PlannedNode, Repack
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.state import ClusterState
from poolfit.cluster.view import ClusterView, PoolView
from poolfit.instances.prices import as_dollars
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.whatif.plan.cheaper import cheapest_run, cost_of, requirement_for
from poolfit.whatif.plan.demand import Demand, demand_of
from poolfit.whatif.plan.loop import PlannedHost, Planner, Progress, Run
from poolfit.whatif.plan.lower_bound import lower_bound
from poolfit.whatif.plan.scenario import Scenario
from poolfit.whatif.plan.unplaced import unplaced, without_claim

_ALWAYS = (
    "Whether the cloud has the capacity and quota, subnets the addresses, and ResourceQuotas the room.",
    "Batching: all pods are taken to arrive at once, and kube-scheduler to put each where it is planned.",
)


def planner_for(demand: Demand, models: Mapping[str, PoolModel], units: Mapping[str, int]) -> Planner:
    """Without the pods that need no pool. Pods that nothing can tell apart are one kind."""
    engine = Engine(replace(demand.view, pending={}), models)
    keys = {
        key for w in demand.pods for constraint in w.requirements.constraints for key in constraint.label_keys
    }
    alike: dict[object, WorkloadShape] = {}
    pods: Counter[WorkloadShape] = Counter()
    for workload, count in demand.pods.items():
        identity = workload.owner, engine.identity(workload), workload.labels.only(frozenset(keys))
        pods[alike.setdefault(identity, workload)] += count
    for workload in [
        w for w in pods if not engine.prospects(w).served and virtual_service(engine.prospects(w))
    ]:
        del pods[workload]
    return Planner(engine, pods, units)


def make_plan(
    state: ClusterState,
    view: ClusterView,
    models: Mapping[str, PoolModel],
    scenario: Scenario,
    *,
    repack: bool = False,
    units: Mapping[str, int] | None = None,
    progress: Progress = lambda placed, total: None,
) -> Plan:
    """Raises PlanError."""
    if repack:
        pools = Engine(view, models).pools
        own = {pool.name for pool in (*pools.provisioning, *pools.others) if not pool.may_not_grow}
        names = (usage.state.name for usage in view.usage or () if usage.pools & own)
        scenario = replace(scenario, lost_nodes=frozenset(names), keeps_bare_pods=True)
    demand = demand_of(state, view, scenario)
    planner = planner_for(demand, models, units or {})
    run = Run(planner, {}, progress)
    existing = {host.name: _by_subject(host.pods) for host in run.existing if host.pods}
    highest = sum(entry.node.highest_price or entry.node.price or 0 for entry in run.planned)
    days = {day for entry in run.planned for day in entry.pool.pool.model.pool.price_basis.as_of.values()}
    return Plan(
        pods=sum(planner.pods.values()) + demand.without_claim.total(),
        placed_on_existing=sum(sum(pods.values()) for pods in existing.values()),
        existing_nodes=existing,
        nodes=tuple(map(_node, run.planned)),
        unplaced=(*unplaced(planner, run), *without_claim(demand.without_claim)),
        hourly_cost=as_dollars(cost_of(run)),
        highest_hourly_cost=as_dollars(highest),
        kept_hourly_cost=as_dollars(_bill_of(demand.view, models)),
        prices_as_of=min(filter(None, days), default=None),
        repack=_repack(view, models, planner, run, progress) if repack else None,
        not_checked=tuple(dict.fromkeys((*demand.notes, *_not_checked(demand, planner, run, scenario)))),
    )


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


def _node(planned: PlannedHost) -> PlannedNode:
    host, node = planned.host, planned.node
    return PlannedNode.model_construct(
        name=host.name,
        pool=planned.pool.name,
        instance_type=node.fit.name,
        zone=node.labels.get(labels.ZONE),
        capacity_type=node.labels.get(labels.CAPACITY_TYPE, labels.ON_DEMAND),
        hourly_price=None if node.price is None else as_dollars(node.price),
        highest_hourly_price=None if node.highest_price is None else as_dollars(node.highest_price),
        allocatable=node.fit.node.room,
        requested=(node.fit.node.room - ResourceList(host.free)).without_zeros(),
        pods=_by_subject(host.pods),
    )


def _repack(
    view: ClusterView, models: Mapping[str, PoolModel], planner: Planner, run: Run, progress: Progress
) -> Repack:
    best = cheapest_run(planner, run, progress)
    narrowed = (pool for pool in best.pools.values() if pool.allowed != run.pools[pool.name].allowed)
    requirements = tuple(filter(None, (requirement_for(p.pool, p.allowed) for p in narrowed)))
    cheapest = Packing(
        nodes=tuple(map(_node, best.planned)),
        hourly_cost=as_dollars(cost_of(best)),
        requirements=requirements,
    )
    return Repack(
        current_nodes=len(view.nodes) - len(planner.engine.cluster.nodes),
        current_hourly_cost=as_dollars(_bill_of(view, models) - _bill_of(planner.engine.cluster, models)),
        cheapest=cheapest,
        lower_bound=as_dollars(lower_bound(planner, best)),
    )


def _not_checked(demand: Demand, planner: Planner, run: Run, scenario: Scenario) -> Iterator[str]:
    engine, placed = planner.engine, [w for w in planner.queue if run.left[w] < planner.pods[w]]
    doubts: dict[str, set[str]] = {}
    for workload in placed:
        prospects = engine.prospects(workload)
        served = prospects.served
        for doubt in filter(None, (*prospects.doubts, served and prospects.doubt_of(*served))):
            doubts.setdefault(doubt.about, set()).add(workload.owner)
    yield from (f"For {_some(owners)}, it depends on {about}." for about, owners in sorted(doubts.items()))
    if virtual := {w.owner for w in demand.pods} - {w.owner for w in planner.pods}:
        yield f"{_some(virtual)} may run on a virtual node, and is left out."
    used = {entry.pool for entry in run.planned}
    if names := [pool.name for pool in used if pool.taken]:
        yield f"The units left in the reservations of {_some(names)}: one each, unless --reserved says."
    if names := [pool.name for pool in used if pool.pool.model.pool.types.are_learnt]:
        yield f"The types of {_some(names)} that do not run, which are not known."
    if names := [
        pool.name for pool in used if not (pool.launcher.provisions or pool.pool.model.pool.is_static)
    ]:
        yield f"Whether {_some(names)} would grow: Karpenter does not launch it for pods."
    if unpriced := sum(entry.node.price is None for entry in run.planned):
        yield f"The cost leaves out {counted(unpriced, 'node')} with no price."
    if any(entry.node.highest_price is not None for entry in run.planned):
        yield "Which type a spot node gets. The cheapest is shown, and the range ends at the dearest."
    if run.planned and any(workload.requirements.volumes for workload in placed):
        yield "How many volumes a new node can attach, and whether replicas need the same free volume."
    if scenario.lost_zones and any(workload.requirements.constraints for workload in placed):
        yield "Pods with a hard zone spread get these nodes only once no Node or pool names the lost zone."
    if not demand.view.is_complete:
        yield "Whatever the cluster holds beside these files, such as Nodes, DaemonSets and other pods."
    yield from _ALWAYS if run.planned else ()


def _some(names: Iterable[str]) -> str:
    return listed(sorted(names), most=3)
