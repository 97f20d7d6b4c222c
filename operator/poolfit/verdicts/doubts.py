"""What could turn a yes into a no, and the input lacks or poolfit does not evaluate."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from poolfit.api.verdict import Cause
from poolfit.cluster.records.pod_requirements import PodRequirements, WorkloadShape
from poolfit.pools.bits import members
from poolfit.pools.min_values import LAUNCH_CUT
from poolfit.pools.model import PoolModel
from poolfit.scheduling import labels
from poolfit.scheduling.taints import tolerated
from poolfit.scheduling.topology import PodSelector, Relation
from poolfit.simulator.launch import Launch
from poolfit.simulator.rules import Term, selector_of
from poolfit.simulator.starting import failure_like
from poolfit.simulator.topology import Pods
from poolfit.simulator.world import World
from poolfit.verdicts.unfilled import of_new_node, unfilled_in
from poolfit.verdicts.waiting import WITHOUT_THE_ZONE, launch_doubt, zone_is_down
from poolfit.wording import counted, listed


class Unknown(NamedTuple):
    about: str
    """Worded to follow "it depends on"."""
    pool: str | None = None
    cause: Cause | None = None
    remedy: str = ""


def on_any_node(world: World, workload: WorkloadShape, terms: Sequence[Term]) -> Iterator[Unknown]:
    """`terms` are the scheduler's for it."""
    pod = workload.requirements
    yield from (Unknown(about, cause=Cause.UNSUPPORTED) for about in pod.doubts)
    yield from (Unknown(volume.doubt, cause=Cause.VOLUME) for volume in pod.volumes if volume.doubt)
    drivers = {volume.driver for volume in pod.volumes}
    for pool in world.pools.by_name.values() if drivers else ():
        for driver in sorted(drivers.intersection(pool.model.pool.provider.lacking_drivers)):
            if pool.model.fitter.may_suit(pod):
                about = f"whether it gets a node with {driver}, which does not run on those of {pool.name}"
                yield Unknown(about, cause=Cause.VOLUME)
    yield from filter(None, (of_term(world, workload, term) for term in terms))
    yield from _of_other_pods(world, workload)
    yield from (Unknown(about, cause=Cause.SIZE) for about in unfilled_in(world.view, workload.owner))


def of_term(world: World, workload: WorkloadShape, term: Term) -> Unknown | None:
    """If it is not certain which pods it counts."""
    selector, title = selector_of(term.constraint, workload), term.constraint.title
    if term.owner:
        return None
    if selector is None or term.group.is_doubtful:
        lack = "labels of pods or namespaces that it reads" if selector else "its selector"
        return Unknown(f"its {title} (the input lacks {lack})", cause=term.cause)
    if _may_be_widened(world, workload, selector):
        about = f"the namespaceSelector of its {title}, which some schedulers take to pick all"
        return Unknown(about, cause=term.cause)
    return None


def awaited_pods(world: World, workload: WorkloadShape, terms: Sequence[Term]) -> Unknown | None:
    """If those that it must be near run nowhere that the input shows, but still may."""
    near = [term for term in terms if term.constraint.relation is Relation.AFFINITY and term.now().least]
    if doubt := next(filter(None, (of_term(world, workload, term) for term in near)), None):
        return doubt
    if not near or world.topology.placed(near[0].group.pods)[0]:
        return None
    view, selects = world.view, world.topology.selects
    others = [w for w in (*view.pending, *(t.workload for t in view.templates)) if w.owner != workload.owner]
    may_come = (
        any(selects(term.constraint.selector, w.labels) is not False for w in others) for term in near
    )
    about = "where the pods that its pod affinity selects will run"
    return Unknown(about, cause=Cause.AFFINITY) if not view.is_complete or all(may_come) else None


def of_launch(world: World, model: PoolModel, pod: PodRequirements, launch: Launch) -> Iterator[Unknown]:
    pool, index = model.pool, model.index
    if failure := failure_like(world.view, model, launch.clause, launch.holding):
        yield Unknown(launch_doubt(world.view, failure), cause=Cause.LAUNCH_FAILED)
    if zone := _unready_zone(world, launch):
        about, cause = f"whether a node can start in {zone_is_down(world.view, zone)}", _tie_to_zone(launch)
        yield Unknown(about, cause=cause, remedy=WITHOUT_THE_ZONE[cause])
    if launch.may_be_truncated:
        about = f"which {LAUNCH_CUT} types are the cheapest, and the catalog has no prices"
        yield Unknown(about, cause=Cause.MIN_VALUES)
    if needed := model.fitter.doubt(pod):
        yield Unknown(f"whether {needed}, which the input does not show", cause=Cause.SIZE)
    unmodelled = pool.types.well_known.unmodelled_keys - pool.types.keys - pool.types.reservation_keys
    for key in (r.key for r in launch.clause if r.key in unmodelled and not r.is_negative):
        yield Unknown(f"the label {key}, of which the catalog holds nothing", cause=Cause.SELECTOR)
    taint = model.inputs.node_class and model.inputs.node_class.device_taint
    if taint and not tolerated([taint], pod.tolerations):
        first = index.fits[next(members(model.price_order.cheapest(launch.fit.types, 1)))]
        if first.node.capacity.amount(taint.key):
            yield Unknown(
                f"whether its node gets the taint {taint}, which it does not tolerate", cause=Cause.TAINT
            )
    if (doubted := pool.types.doubted) and all(map(doubted.__contains__, index.names(launch.fit.types))):
        names = list(index.names(launch.fit.types))
        yield Unknown(
            f"whether {listed(names, most=3)} can be launched: {doubted[names[0]]}", cause=Cause.SELECTOR
        )
    for volume in (volume for volume in pod.volumes if not volume.can_be_made):
        yield Unknown(f"whether a new node gets a free volume of {volume.source}", cause=Cause.VOLUME)
    for driver, most in world.attachment_limits[model.inputs.name].items() if pod.volumes else ():
        if (needed_volumes := sum(volume.driver == driver for volume in pod.volumes)) > most:
            about = f"whether a new node can attach {counted(needed_volumes, 'volume')} of {driver}"
            yield Unknown(
                f"{about}, where the Nodes that run attach at most {most}", cause=Cause.VOLUME_LIMIT
            )
    if pool.is_static and _is_narrower_than_pool(model, launch):
        yield Unknown("which zone and labels the static pool's next node gets", cause=Cause.SELECTOR)
    yield from (Unknown(about, cause=Cause.SIZE) for about in of_new_node(world.view, model))


def _unready_zone(world: World, launch: Launch) -> str | None:
    """If the node can only be in such zones."""
    offerings = launch.fit.selection.offerings if world.view.unready_zones else ()
    zones = {offering.get(labels.ZONE, "") for offering, types in offerings if types & launch.holding}
    return min(zones) if zones and zones <= world.view.unready_zones.keys() else None


def _tie_to_zone(launch: Launch) -> Cause:
    of_terms = (rule.term.cause for rule, _ in launch.pins if rule.term.key != labels.HOSTNAME)
    return Cause.VOLUME if launch.fit.of_volumes else next(of_terms, Cause.SELECTOR)


def _is_narrower_than_pool(model: PoolModel, launch: Launch) -> bool:
    """A static pool's nodes are launched without a look at any pod."""
    sold = [entry for entry in model.index.offerings if entry[1] & launch.fit.types]
    open_labels = (r for asked in launch.clause for r in model.fitter.label_requirements(asked.key))
    return any(entry not in launch.fit.selection.offerings for entry in sold) or any(
        r.key not in model.pool.types.keys and (r.complement or len(r.values) > 1) for r in open_labels
    )


def _may_be_widened(world: World, workload: WorkloadShape, selector: PodSelector) -> bool:
    """Whether the scheduler's patch release decides which pods it picks, the new one included."""
    if world.view.rules.widens_namespace_selectors is not None or (wide := selector.widened()) == selector:
        return False
    topology = world.topology
    picked = [
        (topology.placed(Pods((s,)))[0], topology.selects(s, workload.labels)) for s in (selector, wide)
    ]
    return picked[0] != picked[1]


def _of_other_pods(world: World, workload: WorkloadShape) -> Iterator[Unknown]:
    topology, own = world.topology, workload.labels
    for term in topology.repulsions:
        if term.selector and topology.selects(term.selector, own) is None:
            about = "other pods' anti-affinity (the input lacks its own labels, or its namespace's)"
            yield Unknown(about, cause=Cause.AFFINITY)
        elif term.selector is None and term.key != labels.HOSTNAME:
            owners = topology.placed(Pods(term=term, with_terminating=True))[0]
            if any(shape.role.labels.namespace == own.namespace for shape in owners):
                yield Unknown(
                    "other pods' anti-affinity (the input lacks its selector)", cause=Cause.AFFINITY
                )
